package simulation

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// replica is a place for one pod: of the guarded workload, or of the install in the other namespace.
type replica struct {
	namespace string
	ordinal   int
	// name and uid are those of the pod that fills it.
	name string
	uid  types.UID
}

func (f fleet) workloadKind() v1alpha1.TargetKind {
	switch f.Naming {
	case ordinalNames:
		return v1alpha1.KindStatefulSet
	case nodeNames:
		return v1alpha1.KindDaemonSet
	default:
		return v1alpha1.KindDeployment
	}
}

func (f fleet) template() corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{
		Labels: map[string]string{"app": workloadName},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: container, Image: "example.com/manager:v1"}}, RestartPolicy: corev1.RestartPolicyAlways,
			HostNetwork: f.Naming == nodeNames, TerminationGracePeriodSeconds: new(int64(gracePeriod.Seconds())),
		},
	}
	if f.Stretched {
		c := &template.Spec.Containers[0]
		c.Args, c.VolumeMounts = timingFlags(f.Timings), []corev1.VolumeMount{{Name: "token", MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"}}
		template.Spec.Volumes = []corev1.Volume{{Name: "token", Projected: &corev1.ProjectedVolumeSource{
			Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}}},
		}}}
	}
	if f.Proxy {
		addProxy(&template)
	}
	if f.Naming == fixedNames {
		template.Spec.Hostname = workloadName
	}
	return template
}

// install creates the workload and its guard.
func (w *world) install() {
	meta, template, replicas := metav1.ObjectMeta{Namespace: namespace, Name: workloadName, Generation: 1}, w.fleet.template(), int32(w.fleet.Replicas)
	selector := &metav1.LabelSelector{MatchLabels: template.Labels}
	switch w.fleet.Naming {
	case ordinalNames:
		mustCreate(w.server.statefulSets.collection, &appsv1.StatefulSet{
			ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: &replicas, Selector: selector, Template: template},
		})
	case nodeNames:
		mustCreate(w.server.daemonSets.collection, &appsv1.DaemonSet{
			ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template},
			Status: appsv1.DaemonSetStatus{DesiredNumberScheduled: replicas},
		})
	default:
		mustCreate(w.server.deployments.collection, &appsv1.Deployment{
			ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector, Template: template},
		})
	}
	reference := v1alpha1.LockReference{Kind: v1alpha1.KindLease, Name: lockName}
	if w.fleet.Elector == leaderForLife {
		reference.Kind = v1alpha1.KindConfigMap
	}
	guard := &v1alpha1.LeaseGuard{ObjectMeta: meta, Spec: v1alpha1.LeaseGuardSpec{
		TargetRef: v1alpha1.TargetReference{Kind: w.fleet.workloadKind(), Name: workloadName},
		Locks:     []v1alpha1.LockReference{reference}, Mode: v1alpha1.ModeEnforce, SideEffects: w.fleet.SideEffects,
	}}
	guard.Status.Stretch.Original = w.fleet.originalTimings()
	if w.fleet.Recognised {
		guard.Status.Stretch.Basis = v1alpha1.BasisLogWording
	}
	mustCreate(w.server.guards.collection, guard)
	for ordinal := range w.fleet.Replicas {
		w.replicas = append(w.replicas, &replica{namespace: namespace, ordinal: ordinal})
	}
	if w.fleet.Namesake {
		w.replicas = append(w.replicas, &replica{namespace: otherNamespace})
	}
}

func (w *world) podOf(r *replica) *corev1.Pod {
	if object := w.server.pods.get(r.namespace, r.name); object != nil && object.UID == r.uid {
		return object
	}
	return nil
}

// reconcileWorkload replaces a Deployment's pod as soon as it is doomed, and another's only once it is gone.
func (w *world) reconcileWorkload() {
	for _, r := range w.replicas {
		switch object := w.podOf(r); {
		case w.scaledDown && r.namespace == namespace:
			if object != nil {
				w.deletePod(object, gracePeriod)
			}
		case object == nil || w.fleet.workloadKind() == v1alpha1.KindDeployment && !workload.Active(object):
			w.createPod(r)
		case workload.Terminal(object):
			w.deletePod(object, 0)
		}
	}
}

func (w *world) createPod(r *replica) {
	nodes := slices.DeleteFunc(w.server.nodes.all(), func(node *corev1.Node) bool {
		if w.fleet.Naming == nodeNames {
			return outOfService(node) || node.Name != w.nodes[r.ordinal].name
		}
		return outOfService(node) || !ready(node)
	})
	if len(nodes) == 0 {
		return
	}
	if free := slices.DeleteFunc(slices.Clone(nodes), w.hasPod); w.fleet.Spread && len(free) > 0 {
		nodes = free
	}
	template := w.fleet.template()
	object := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: corev1.PodStatus{Phase: corev1.PodPending}}
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: string(w.fleet.workloadKind()), Name: workloadName, Controller: new(true)}
	if w.fleet.workloadKind() == v1alpha1.KindDeployment {
		owner.Kind, owner.Name = "ReplicaSet", workloadName+"-5d9c7b6f4"
	}
	object.Namespace, object.GenerateName, object.OwnerReferences = r.namespace, owner.Name+"-", []metav1.OwnerReference{owner}
	object.Name = fmt.Sprintf("%sx%04d", object.GenerateName, w.server.version)
	if w.fleet.Naming == ordinalNames {
		object.Name = fmt.Sprintf("%s-%d", workloadName, r.ordinal)
		object.Spec.Hostname, object.Labels[appsv1.StatefulSetPodNameLabel] = object.Name, object.Name
	}
	if object.Spec.NodeName = oneOf(w.random, nodes...).Name; r.namespace == namespace {
		w.fleet.mutate(object)
	}
	mustCreate(w.server.pods.collection, object)
	r.name, r.uid = object.Name, object.UID
	w.tracef("%s is created as %s/%s on %s, bridged: %t", object.UID, object.Namespace, object.Name, object.Spec.NodeName, lock.Bridged(object))
}

func (w *world) hasPod(node *corev1.Node) bool {
	return slices.ContainsFunc(w.server.pods.all(), func(object *corev1.Pod) bool { return object.Spec.NodeName == node.Name })
}

// rollOut replaces one pod after another, so that the two revisions run side by side. A Deployment surges.
func (w *world) rollOut() {
	var at time.Duration
	for _, r := range w.replicas[:w.fleet.Replicas] {
		w.after(at, func() {
			old := *r
			if w.fleet.workloadKind() == v1alpha1.KindDeployment && !w.scaledDown {
				r.uid = ""
				w.sleep(upTo(w.random, 5*time.Second))
			}
			if object := w.podOf(&old); object != nil {
				w.deletePod(object, gracePeriod)
			}
		})
		at += upTo(w.random, 40*time.Second)
	}
}

// scale takes a Deployment or a StatefulSet to no replicas, or back.
func (w *world) scale(down bool) {
	replicas := int32(w.fleet.Replicas)
	if down {
		replicas = 0
	}
	for _, set := range w.server.statefulSets.all() {
		w.scaledDown = down
		w.server.statefulSets.update(set, func(set *appsv1.StatefulSet) { set.Spec.Replicas = &replicas })
	}
	for _, deployment := range w.server.deployments.all() {
		w.scaledDown = down
		w.server.deployments.update(deployment, func(deployment *appsv1.Deployment) { deployment.Spec.Replicas = &replicas })
	}
}

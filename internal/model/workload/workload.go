// Package workload gives one view of a Deployment, a StatefulSet, a DaemonSet and a static pod, and of their pods.
package workload

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// Workload is a controller's workload.
type Workload struct {
	Ref             v1alpha1.TargetReference
	Namespace       string
	UID             types.UID
	ResourceVersion string
	Generation      int64
	Deleting        bool
	Owner           Owner
	// Chart names the Helm chart whose values make the workload, if one does.
	Chart    string
	Selector *metav1.LabelSelector
	Template corev1.PodTemplateSpec
	Replicas int32
	// Unobserved means that the workload's controller has yet to see its latest spec.
	Unobserved bool
	RollingOut bool
	// Surges means that a rollout keeps every old pod until its successor is ready.
	Surges bool
	// StopsFirst means that a rollout starts no new pod until every old one has stopped.
	StopsFirst bool
	// MinReady is how long a rollout pauses after each new pod is ready.
	MinReady time.Duration
	// WaitsFor says what a change to the template would wait for before every pod is replaced.
	WaitsFor string
	// Claims are the volumes that a StatefulSet adds to its template.
	Claims       []string
	firstOrdinal int32
	partition    int32
	// manifestName is what a static pod is called before the kubelet appends its node's name.
	manifestName string
}

func newWorkload(kind v1alpha1.TargetKind, meta *metav1.ObjectMeta, selector *metav1.LabelSelector, template corev1.PodTemplateSpec) *Workload {
	return &Workload{
		Ref:             v1alpha1.TargetReference{Kind: kind, Name: meta.Name},
		Namespace:       meta.Namespace,
		UID:             meta.UID,
		ResourceVersion: meta.ResourceVersion,
		Generation:      meta.Generation,
		Deleting:        meta.DeletionTimestamp != nil,
		Owner:           ownerOf(meta),
		Chart:           chartOf(meta),
		Selector:        selector,
		Template:        template,
	}
}

// FromDeployment views a Deployment.
func FromDeployment(d *appsv1.Deployment) *Workload {
	w := newWorkload(v1alpha1.KindDeployment, &d.ObjectMeta, d.Spec.Selector, d.Spec.Template)
	w.Replicas = ptr.Deref(d.Spec.Replicas, 1)
	w.Unobserved = d.Status.ObservedGeneration < d.Generation
	w.RollingOut = w.Unobserved || d.Status.Replicas > d.Status.UpdatedReplicas
	w.MinReady = time.Duration(d.Spec.MinReadySeconds) * time.Second
	w.StopsFirst = d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	w.Surges = !w.StopsFirst && maxUnavailable(d.Spec.Strategy.RollingUpdate, w.Replicas) == 0
	if d.Spec.Paused {
		w.WaitsFor = "the Deployment to be resumed"
	}
	return w
}

func maxUnavailable(update *appsv1.RollingUpdateDeployment, replicas int32) int {
	update = cmp.Or(update, &appsv1.RollingUpdateDeployment{})
	count, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(update.MaxUnavailable, new(intstr.FromString("25%"))), int(replicas), false)
	// The Deployment controller takes one away if it may add none.
	if surge, err := intstr.GetScaledValueFromIntOrPercent(update.MaxSurge, int(replicas), true); err == nil && surge == 0 {
		return max(count, 1)
	}
	return count
}

// FromStatefulSet views a StatefulSet.
func FromStatefulSet(s *appsv1.StatefulSet) *Workload {
	w := newWorkload(v1alpha1.KindStatefulSet, &s.ObjectMeta, s.Spec.Selector, s.Spec.Template)
	w.Replicas = ptr.Deref(s.Spec.Replicas, 1)
	w.Unobserved = s.Status.ObservedGeneration < s.Generation
	w.RollingOut = w.Unobserved || s.Status.Replicas > s.Status.UpdatedReplicas
	w.MinReady = time.Duration(s.Spec.MinReadySeconds) * time.Second
	w.StopsFirst = w.Replicas <= 1 && s.Status.Replicas <= 1
	switch strategy := s.Spec.UpdateStrategy; {
	case strategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
		w.WaitsFor = waitsForDeletes
	case strategy.RollingUpdate != nil && ptr.Deref(strategy.RollingUpdate.Partition, 0) > 0:
		w.WaitsFor, w.partition = "the StatefulSet's partition to be lowered to 0", *strategy.RollingUpdate.Partition
	}
	if s.Spec.Ordinals != nil {
		w.firstOrdinal = s.Spec.Ordinals.Start
	}
	for i := range s.Spec.VolumeClaimTemplates {
		w.Claims = append(w.Claims, s.Spec.VolumeClaimTemplates[i].Name)
	}
	return w
}

// FromDaemonSet views a DaemonSet.
func FromDaemonSet(d *appsv1.DaemonSet) *Workload {
	w := newWorkload(v1alpha1.KindDaemonSet, &d.ObjectMeta, d.Spec.Selector, d.Spec.Template)
	w.Replicas = d.Status.DesiredNumberScheduled
	w.Unobserved = d.Status.ObservedGeneration < d.Generation
	w.RollingOut = w.Unobserved || d.Status.UpdatedNumberScheduled < w.Replicas
	w.MinReady = time.Duration(d.Spec.MinReadySeconds) * time.Second
	if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		w.WaitsFor = waitsForDeletes
	}
	return w
}

// Uncounted is the Replicas of static pods, which no object counts.
const Uncounted = -1

// FromPod views a static pod, together with its namesakes on other nodes. Any other pod stands for itself.
func FromPod(pod *corev1.Pod) *Workload {
	template := corev1.PodTemplateSpec{Labels: pod.Labels, Spec: pod.Spec}
	w := newWorkload(v1alpha1.KindPod, &pod.ObjectMeta, &metav1.LabelSelector{MatchLabels: pod.Labels}, template)
	w.Replicas = 1
	if w.manifestName = manifestName(pod); w.manifestName != "" {
		w.Replicas, w.Owner = Uncounted, Owner{Kubelet, w.manifestName}
	}
	return w
}

func manifestName(pod *corev1.Pod) string {
	if _, static := pod.Annotations[corev1.MirrorPodAnnotationKey]; !static {
		return ""
	}
	return strings.TrimSuffix(pod.Name, "-"+pod.Spec.NodeName)
}

const waitsForDeletes = "its pods to be deleted, since the update strategy is OnDelete"

func (w *Workload) String() string { return string(w.Ref.Kind) + "/" + w.Namespace + "/" + w.Ref.Name }

// KubectlArgs names the workload on a kubectl command line.
func (w *Workload) KubectlArgs() string {
	return "-n " + w.Namespace + " " + strings.ToLower(string(w.Ref.Kind)) + "/" + w.Ref.Name
}

// Owns tells the workload's pods from those of another workload whose labels its selector also matches.
func (w *Workload) Owns(pod *corev1.Pod) bool {
	if w.Ref.Kind == v1alpha1.KindPod {
		return pod.Name == w.Ref.Name || w.manifestName != "" && manifestName(pod) == w.manifestName
	}
	controller := metav1.GetControllerOf(pod)
	if controller == nil {
		return true
	}
	if w.Ref.Kind != v1alpha1.KindDeployment {
		return controller.Kind == string(w.Ref.Kind) && controller.Name == w.Ref.Name
	}
	hash, named := strings.CutPrefix(controller.Name, w.Ref.Name+"-")
	return controller.Kind == "ReplicaSet" && named && !strings.Contains(hash, "-")
}

// SplitOrdinal returns the StatefulSet and the ordinal that a pod of this name would have.
func SplitOrdinal(podName string) (statefulSet string, ordinal int32, ok bool) {
	dash := strings.LastIndexByte(podName, '-')
	number, err := strconv.ParseInt(podName[dash+1:], 10, 32)
	if dash <= 0 || err != nil {
		return "", 0, false
	}
	return podName[:dash], int32(number), true
}

// WantsOrdinal reports whether a StatefulSet will make a pod with this ordinal.
func (w *Workload) WantsOrdinal(ordinal int32) bool {
	return !w.Deleting && ordinal >= w.firstOrdinal && ordinal-w.firstOrdinal < w.Replicas
}

// BelowPartition reports whether a StatefulSet would recreate this pod from its earlier template.
func (w *Workload) BelowPartition(pod *corev1.Pod) bool {
	_, ordinal, _ := SplitOrdinal(pod.Name)
	return w.partition > 0 && ordinal-w.firstOrdinal < w.partition
}

package stretch

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/bridge/bridgeconfig"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const (
	leaseFlag = "--leader-elect-lease-duration"
	renewFlag = "--leader-elect-renew-deadline"
	retryFlag = "--leader-elect-retry-period"

	honouringImage = "registry.k8s.io/kube-controller-manager:v1.34.3"
	oldImage       = "registry.k8s.io/kube-controller-manager:v1.25.3"
	unknownImage   = "example.com/app:1.0.0"
)

// target stands in for the cluster around the planner: a guard, a workload, its pods and their Lease.
type target struct {
	*WithT
	t        *testing.T
	now      time.Time
	guard    *v1alpha1.LeaseGuard
	workload *workload.Workload
	pods     []*corev1.Pod
	election snapshot.Election
	others   []*snapshot.Election
	problem  *snapshot.Problem
	api      snapshot.APIHealth
	input    Input
	options  Options
	made     int
	// silent stops the leader's renewals, which otherwise keep up with the clock.
	silent bool
}

// newTarget is two replicas that honour the record, at 15/10/2s, under a guard that pins them.
func newTarget(t *testing.T, edits ...func(*target)) *target {
	now := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	deployment := &appsv1.Deployment{Namespace: "ns", Name: "app", UID: "uid"}
	deployment.Spec.Replicas = new(int32(2))
	deployment.Spec.Template.Spec.Containers = []corev1.Container{{Name: "manager", Image: honouringImage, Args: []string{"--leader-elect"}}}
	x := &target{
		WithT: NewWithT(t), t: t, now: now, workload: workload.FromDeployment(deployment), options: Options{SettleTime: 30 * time.Second},
		guard: &v1alpha1.LeaseGuard{ObjectMeta: deployment.ObjectMeta, Spec: v1alpha1.LeaseGuardSpec{Stretch: v1alpha1.StretchSpec{Pinned: true}}},
		api:   snapshot.APIHealth{WatchingSince: now.Add(-time.Hour), HealthySince: now.Add(-time.Hour)},
		election: snapshot.Election{
			Lock:      lock.Lock{Key: lock.Key{Kind: v1alpha1.KindLease, Namespace: "ns", Name: "lock"}, Shape: lock.Expiring},
			Container: "manager", Certainty: snapshot.Known, History: lock.History{Began: now, Renewing: true, Period: 2 * time.Second},
		},
	}
	x.rollOut(15 * time.Second)
	for _, edit := range edits {
		edit(x)
	}
	return x
}

func (x *target) container() *corev1.Container    { return &x.workload.Template.Spec.Containers[0] }
func (x *target) spec() *v1alpha1.StretchSpec     { return &x.guard.Spec.Stretch }
func (x *target) status() *v1alpha1.StretchStatus { return &x.guard.Status.Stretch }

func (x *target) wait(d time.Duration) {
	if x.now = x.now.Add(d); !x.silent {
		x.election.History.Changed = x.now
	}
}

func (x *target) decide() Plan {
	x.t.Helper()
	profiles, err := profile.For(x.workload, x.guard.Spec.Profile)
	x.Expect(err).NotTo(HaveOccurred())
	elections := append([]*snapshot.Election{new(x.election)}, x.others...)
	if x.problem != nil {
		elections = nil
	}
	x.input.Timeouts = slices.DeleteFunc(slices.Clone(x.input.Timeouts), func(loss v1alpha1.Loss) bool { return loss.Time.Before(&x.status().CountFrom) })
	return Decide(&snapshot.Snapshot{
		Clock: &snapshot.Clock{Now: x.now}, Guard: x.guard.DeepCopy(), Workload: x.workload, Profiles: profiles,
		Pods: x.pods, Elections: elections, API: x.api, Problem: x.problem,
	}, x.input, x.options)
}

// settle takes steps, as the controller would, until the planner waits. It returns the last plan, with the steps taken.
func (x *target) settle() outcome {
	x.t.Helper()
	var steps []Step
	for range 20 {
		plan := x.decide()
		switch plan.Step {
		case Nothing:
			quiet := plan.Status.Phase == x.status().Phase
			if *x.status() = plan.Status; quiet {
				return outcome{plan.Condition, steps}
			}
			continue
		case Label:
			plan.Done.Written = x.mark(plan.Setting.Encode())
		case Unlabel:
			plan.Done.Written = x.mark("")
		case ReplaceMissed, DeleteStuck:
			x.pods = slices.DeleteFunc(x.pods, func(pod *corev1.Pod) bool { return pod == plan.Pod })
		case Reserve, ReserveUndo:
		}
		*x.status(), steps = plan.Done, append(steps, plan.Step)
	}
	x.Expect(steps).To(BeEmpty(), "the planner never comes to rest")
	return outcome{}
}

type outcome struct {
	metav1.Condition
	Steps []Step
}

// say matches a condition that was reached without a step.
func say(reason string, phrases ...string) types.GomegaMatcher {
	return And(HaveField("Steps", BeEmpty()), endIn(reason, phrases...))
}

func endIn(reason string, phrases ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HaveField("Reason", reason)}
	for _, phrase := range phrases {
		matchers = append(matchers, HaveField("Message", ContainSubstring(phrase)))
	}
	return And(matchers...)
}

func take(steps ...Step) types.GomegaMatcher { return HaveField("Steps", Equal(steps)) }

func label() types.GomegaMatcher    { return take(Reserve, Label) }
func undo() types.GomegaMatcher     { return take(ReserveUndo, Unlabel) }
func rollBack() types.GomegaMatcher { return And(take(Unlabel), endIn(v1alpha1.StretchedRolledBack)) }

// mark changes the template, which starts a rollout.
func (x *target) mark(annotation string) *v1alpha1.WorkloadVersion {
	meta := &x.workload.Template.ObjectMeta
	if meta.Labels, meta.Annotations = nil, nil; annotation != "" {
		metav1.SetMetaDataLabel(meta, v1alpha1.StretchedLabel, "true")
		metav1.SetMetaDataAnnotation(meta, v1alpha1.StretchAnnotation, annotation)
	}
	x.workload.Generation++
	x.workload.RollingOut = true
	return &v1alpha1.WorkloadVersion{UID: x.workload.UID, Generation: x.workload.Generation}
}

// addPod starts a pod from the template, through the webhook or past it.
func (x *target) addPod(admitted bool) *corev1.Pod {
	template := x.workload.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	if annotation, labelled := AnnotationOf(&pod.ObjectMeta); labelled && admitted {
		setting, _ := Decode(annotation)
		mountToken(&pod.Spec)
		stretched, _ := setting.Apply(pod, "leaseguard")
		pod = cmp.Or(stretched, pod)
	}
	pod.Name, pod.CreationTimestamp = fmt.Sprintf("app-%d", x.made), metav1.NewTime(x.now)
	x.start(pod)
	x.pods, x.made = append(x.pods, pod), x.made+1
	return pod
}

func (x *target) start(pod *corev1.Pod) {
	pod.Spec.NodeName = "node-of-" + pod.Name
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		ContainerStatuses: []corev1.ContainerStatus{{
			Name: "manager", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(x.now)}},
		}},
	}
}

func failReadiness(pod *corev1.Pod) {
	pod.Status.Conditions[0].Status, pod.Status.ContainerStatuses[0].Ready = corev1.ConditionFalse, false
}

// loseNode does what the node controller does to the pods of a node that has gone silent.
func loseNode(pod *corev1.Pod) { pod.Status.Conditions[0].Status = corev1.ConditionFalse }

// terminate leaves a pod that stays past its grace period, once 30s have passed.
func (x *target) terminate(pod *corev1.Pod) {
	pod.DeletionTimestamp = new(metav1.NewTime(x.now.Add(30 * time.Second)))
}

func unschedulable(pod *corev1.Pod) {
	pod.Spec.NodeName = ""
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
	}}
}

func waiting(container, reason string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{
			{Name: container, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}},
		}}
	}
}

// mountToken does what the bridge needs of the ServiceAccount admission plugin.
func mountToken(spec *corev1.PodSpec) {
	spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "token", MountPath: bridgeconfig.AccountDirectory}}
	spec.Volumes = []corev1.Volume{{Name: "token", Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}},
		{ConfigMap: &corev1.ConfigMapProjection{Name: "kube-root-ca.crt"}},
	}}}}
}

// rollOut replaces every pod. The new leader records a lease of this duration.
func (x *target) rollOut(recorded time.Duration) {
	x.pods, x.workload.RollingOut = nil, false
	x.lead(x.addPod(true), recorded)
}

func (x *target) lead(leader *corev1.Pod, recorded time.Duration) {
	x.silent = false
	x.wait(5 * time.Second)
	e := &x.election
	e.History.Renewing, e.LastSeen = true, &v1alpha1.Sighting{Pod: leader.Name, RandomName: true}
	e.State, e.HolderPod, e.History.Changed = snapshot.Led, leader, x.now
	e.Record = lock.Record{Holder: leader.Name, Duration: recorded, Acquired: x.now, Renewed: x.now}
}

// crash leaves a pod in a crash loop.
func (x *target) crash(pod *corev1.Pod) {
	x.wait(15 * time.Second)
	exit := &corev1.ContainerStateTerminated{ExitCode: 2, Message: "starting\nbad flag\n", StartedAt: metav1.NewTime(x.now), FinishedAt: metav1.NewTime(x.now)}
	pod.Status.Conditions = nil
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "manager", RestartCount: 1, State: corev1.ContainerState{Terminated: exit}}}
}

// timeOut adds losses that count.
func (x *target) timeOut(times int) {
	for range times {
		x.wait(time.Minute)
		x.input.Timeouts = append(x.input.Timeouts, v1alpha1.Loss{Time: metav1.NewTime(x.now), Container: "manager"})
	}
	x.input.Losses = x.input.Timeouts
}

// stretched takes the target all the way to a stretch in force.
func (x *target) stretched() *target {
	x.t.Helper()
	x.Expect(x.settle()).To(label())
	x.rollOut(x.setting().LeaseOf("manager"))
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))
	return x
}

func (x *target) setting() Setting {
	setting, _ := Decode(x.status().Setting)
	return setting
}

func image(name string) func(*target) { return func(x *target) { x.container().Image = name } }

func args(words ...string) func(*target) { return func(x *target) { x.container().Args = words } }

// unprofiled is a controller that only its flags describe.
func unprofiled(x *target) {
	x.container().Image, x.container().Args = unknownImage, []string{leaseFlag + "=15s", renewFlag + "=10s", retryFlag + "=2s"}
}

func declared(x *target) { x.spec().Standbys = v1alpha1.StandbysHonorRecord }

func afterTimeouts(x *target) {
	x.spec().Pinned = false
	x.timeOut(3)
}

func deleteGuard(x *target) { x.guard.DeletionTimestamp = new(metav1.NewTime(x.now)) }

func daemonSet(x *target) {
	x.workload = workload.FromDaemonSet(&appsv1.DaemonSet{
		ObjectMeta: x.guard.ObjectMeta, Spec: appsv1.DaemonSetSpec{Template: x.workload.Template},
		Status: appsv1.DaemonSetStatus{DesiredNumberScheduled: 2, UpdatedNumberScheduled: 2},
	})
}

func statefulSet(strategy appsv1.StatefulSetUpdateStrategy) func(*target) {
	return func(x *target) {
		x.workload = workload.FromStatefulSet(&appsv1.StatefulSet{
			ObjectMeta: x.guard.ObjectMeta, Spec: appsv1.StatefulSetSpec{Replicas: new(int32(2)), Template: x.workload.Template, UpdateStrategy: strategy},
		})
	}
}

package lock_test

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/lock"
	"leaseguard.io/leaseguard/internal/workload"
)

func onNodeClock(seconds float64) time.Time {
	return time.Unix(1_800_000_000, 0).Add(time.Duration(seconds * float64(time.Second)))
}

// exitedHolder is a Deployment's leader that ran from 10 s to 100 s on its node's clock.
type exitedHolder struct {
	lock.Tenure
	record *lock.Record
	pod    *corev1.Pod
	status *corev1.ContainerStatus
	exit   *corev1.ContainerStateTerminated
}

type tenureChange func(*exitedHolder)

func provenAfter(changes ...tenureChange) bool {
	h := &exitedHolder{exit: &corev1.ContainerStateTerminated{StartedAt: metav1.NewTime(onNodeClock(10)), FinishedAt: metav1.NewTime(onNodeClock(100))}}
	h.pod = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web-x", GenerateName: "web-", UID: "11111111-2222-4333-8444-555555555555"},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, StartTime: new(metav1.NewTime(onNodeClock(0))),
			ContainerStatuses: []corev1.ContainerStatus{{Name: "manager", State: corev1.ContainerState{Terminated: h.exit}}},
		},
	}
	h.Tenure = lock.Tenure{Container: "manager", Pods: []*corev1.Pod{h.pod}, SeenIn: h.pod.UID, Lock: lock.Lock{
		Key: lock.Key{Kind: v1alpha1.KindLease}, Shape: lock.Expiring,
		Record: lock.Record{Holder: "web-x" + processSuffix, Acquired: onNodeClock(20), Renewed: onNodeClock(99)},
	}}
	h.record, h.status = &h.Lock.Record, &h.pod.Status.ContainerStatuses[0]
	for _, change := range changes {
		change(h)
	}
	_, proven := lock.ProveExit(h.Tenure)
	return proven
}

func TestEachGateOfAReleaseHoldsItBackAlone(t *testing.T) {
	bare := func(h *exitedHolder) { h.record.Holder = h.pod.Name }
	ordinal := func(h *exitedHolder) { h.pod.Labels = map[string]string{appsv1.StatefulSetPodNameLabel: h.pod.Name} }
	terminal := func(h *exitedHolder) { h.pod.Status.Phase = corev1.PodFailed }
	departed := func(h *exitedHolder) { h.Pods, h.Departed = nil, h.Pods }
	unseen := func(h *exitedHolder) { h.SeenIn = "" }
	bridged := func(h *exitedHolder) { h.pod.Spec.InitContainers = []corev1.Container{{Name: lock.BridgeContainer}} }
	namesake := func(h *exitedHolder) {
		h.Pods = append(h.Pods, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: h.pod.Name, UID: "other"}})
	}
	acquired := func(at float64) tenureChange { return func(h *exitedHolder) { h.record.Acquired = onNodeClock(at) } }
	renewed := func(at float64) tenureChange { return func(h *exitedHolder) { h.record.Renewed = onNodeClock(at) } }
	restarted := func(at float64) tenureChange {
		return func(h *exitedHolder) {
			h.status.LastTerminationState = corev1.ContainerState{Terminated: h.exit}
			h.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(onNodeClock(at))}}
		}
	}
	type given = []tenureChange
	for name, c := range map[string]struct {
		given given
		gate  tenureChange
	}{
		"it still runs": {nil, func(h *exitedHolder) {
			h.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
		}},
		"the kubelet lost track of it":     {nil, func(h *exitedHolder) { h.exit.Reason = workload.ReasonStatusUnknown }},
		"another container exited":         {nil, func(h *exitedHolder) { h.Container = "sidecar" }},
		"its pod is missing":               {nil, func(h *exitedHolder) { h.Pods = nil }},
		"the identity is a stranger's":     {nil, func(h *exitedHolder) { h.record.Holder = "other" + processSuffix }},
		"nobody holds it":                  {nil, func(h *exitedHolder) { h.record.Holder = "" }},
		"it is coordinated":                {nil, func(h *exitedHolder) { h.Lock.Coordinated = true }},
		"it is being deleted":              {nil, func(h *exitedHolder) { h.Lock.Deleting = true }},
		"it is a ConfigMap":                {nil, func(h *exitedHolder) { h.Lock.Kind = v1alpha1.KindConfigMap }},
		"it has no acquire time":           {nil, func(h *exitedHolder) { h.record.Acquired = time.Time{} }},
		"two pods could be the holder":     {given{unseen}, namesake},
		"a successor may have the name":    {given{bare, departed}, namesake},
		"the UUID may be the successor's":  {given{ordinal, departed, namesake}, unseen},
		"the status credits another pod":   {nil, func(h *exitedHolder) { h.Credited = "other" }},
		"another pod began the term":       {nil, func(h *exitedHolder) { h.SeenIn = "other" }},
		"it was renewed after the exit":    {given{renewed(100.9)}, renewed(101)},
		"it was renewed before the pod":    {given{bare, acquired(-9), renewed(0)}, renewed(-1)},
		"the restart may have acquired":    {given{renewed(100.5), acquired(99.9)}, acquired(100)},
		"the node's clock stepped back":    {given{restarted(100)}, restarted(50)},
		"the restart may have renewed":     {given{bare, renewed(99.9)}, renewed(100)},
		"the UUID is the pod's":            {given{renewed(100.5)}, func(h *exitedHolder) { h.record.Holder = "web-x_" + string(h.pod.UID) }},
		"a bridge knows a reused name":     {given{bridged}, bare},
		"a bridged pod ended":              {given{bare, terminal}, bridged},
		"a namesake may have acquired":     {given{acquired(5)}, ordinal},
		"a namesake may acquire next":      {given{terminal, renewed(100.5), acquired(100.2)}, ordinal},
		"a found term may be a namesake's": {given{unseen}, ordinal},
		"the run never started":            {given{ordinal}, func(h *exitedHolder) { h.exit.StartedAt = metav1.Unix(0, 0) }},
		"no kubelet ended the pod":         {given{bare, terminal, renewed(100.5)}, func(h *exitedHolder) { h.pod.Status.Reason = "NodeLost" }},
		"a static pod has a successor": {given{bare, terminal, renewed(100.5)}, func(h *exitedHolder) {
			h.pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if !provenAfter(c.given...) {
				t.Error("no proof even without the gate's condition")
			}
			if provenAfter(append(c.given, c.gate)...) {
				t.Error("proven in spite of the gate")
			}
		})
	}
}

func TestReleasedIsWhatACleanShutdownWrites(t *testing.T) {
	now := onNodeClock(200)
	spec := lock.Released(lock.Record{Holder: "web-x", Duration: 137 * time.Second, Transitions: 7}, now)
	want := lock.Record{Duration: time.Second, Acquired: now, Renewed: now, Transitions: 7}
	if got := lock.FromLease(&coordinationv1.Lease{Spec: spec}).Record; !got.Equal(want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSoleBearerIsTheOnlyNamesakeThatCanStillRun(t *testing.T) {
	type pods = []*corev1.Pod
	pod := func(uid types.UID, phase corev1.PodPhase) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web-0", UID: uid}, Status: corev1.PodStatus{Phase: phase}}
	}
	id, current := lock.ParseIdentity("web-0"+processSuffix), pod("new", corev1.PodRunning)
	for name, c := range map[string]struct {
		newer, older pods
		want         *corev1.Pod
	}{
		"it is listed twice":         {pods{current}, pods{pod("new", corev1.PodPending)}, current},
		"its predecessor ended":      {pods{current}, pods{pod("old", corev1.PodSucceeded)}, current},
		"its predecessor may run on": {pods{current}, pods{pod("old", corev1.PodRunning)}, nil},
		"it has ended since":         {pods{pod("new", corev1.PodFailed)}, pods{current}, nil},
	} {
		if got := id.SoleBearer(c.newer, c.older); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

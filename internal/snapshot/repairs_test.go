package snapshot_test

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/lock"
	"leaseguard.io/leaseguard/internal/profile"
	"leaseguard.io/leaseguard/internal/snapshot"
	"leaseguard.io/leaseguard/internal/workload"
)

const processSuffix = "_0c1d2e3f-4a5b-4c6d-8e7f-901234567890"

// aftermath is a StatefulSet's leader, two seconds after its last renewal and one after its exit.
type aftermath struct {
	*snapshot.Snapshot
	election *snapshot.Election
	pod      *corev1.Pod
}

func newAftermath(changes ...func(*aftermath)) *aftermath {
	now := time.Unix(1_800_000_000, 0)
	ago := func(seconds int) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }
	a := &aftermath{pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web-0", UID: "leader", Labels: map[string]string{appsv1.StatefulSetPodNameLabel: "web-0"}},
		Status: corev1.PodStatus{Phase: corev1.PodSucceeded, ContainerStatuses: []corev1.ContainerStatus{{Name: "manager", State: corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{StartedAt: metav1.NewTime(ago(100)), FinishedAt: metav1.NewTime(ago(1))},
		}}}},
	}}
	a.election = &snapshot.Election{
		Container: "manager", Certainty: snapshot.Known, SeenIn: a.pod.UID,
		History: lock.History{Changed: ago(2), Moving: true, Period: 2 * time.Second, Duration: 137 * time.Second},
		Lock: lock.Lock{
			Key: lock.Key{Kind: v1alpha1.KindLease, Namespace: "apps", Name: "web"}, Shape: lock.Expiring,
			Record: lock.Record{Holder: "web-0" + processSuffix, Acquired: ago(90), Renewed: ago(2)},
		},
	}
	a.Snapshot = &snapshot.Snapshot{
		Clock: &snapshot.Clock{Now: now}, Workload: &workload.Workload{}, Selected: []*corev1.Pod{a.pod},
		Guard: &v1alpha1.LeaseGuard{ObjectMeta: metav1.ObjectMeta{Namespace: "apps"}},
	}
	for _, change := range changes {
		change(a)
	}
	return a
}

func (a *aftermath) releasable() bool {
	_, proven := a.Releasable(a.election)
	return proven
}

func onNodeName(a *aftermath) {
	a.pod.Spec = corev1.PodSpec{HostNetwork: true, NodeName: "node"}
	a.Workload.Template.Spec, a.election.Record.Holder = a.pod.Spec, "node"+processSuffix
}

func TestEachConditionOfTheGuardHoldsBackAReleaseAlone(t *testing.T) {
	bare := func(a *aftermath) { a.election.Record.Holder, a.election.SeenIn = a.pod.Name, "" }
	credited := func(a *aftermath) {
		a.Guard.Status.Terms = []v1alpha1.Term{{Lock: a.election.Key.String(), Holder: a.election.Holder(), Candidate: workload.CandidateOf(a.pod, "manager")}}
	}
	namesake := func(phase corev1.PodPhase) []*corev1.Pod {
		return []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "web-0", UID: "namesake"}, Status: corev1.PodStatus{Phase: phase}}}
	}
	replaced := func(a *aftermath) { a.Selected, a.Departed = namesake(corev1.PodPending), a.Selected }
	predecessor := func(phase corev1.PodPhase) func(*aftermath) {
		return func(a *aftermath) { a.Departed = namesake(phase) }
	}
	onFixedName := func(a *aftermath) {
		a.pod.Spec.Hostname = "fixed"
		a.Workload.Template.Spec, a.election.Record.Holder = a.pod.Spec, "fixed"+processSuffix
	}
	silentFor := func(d time.Duration) func(*aftermath) {
		return func(a *aftermath) { a.election.History.Changed = a.Clock.Now.Add(-d) }
	}
	type given = []func(*aftermath)
	for name, c := range map[string]struct {
		given given
		gate  func(*aftermath)
	}{
		"the guard turns it off":         {nil, func(a *aftermath) { a.Guard.Spec.ReleaseLeases = new(false) }},
		"the container is only inferred": {nil, func(a *aftermath) { a.election.Certainty = snapshot.Inferred }},
		"the controller leads without its Lease": {nil, func(a *aftermath) {
			a.Profiles = []profile.Match{{Container: "manager", KeepsLeading: true}}
		}},
		"the pod is another workload's": {nil, func(a *aftermath) {
			a.pod.OwnerReferences = []metav1.OwnerReference{{Kind: "StatefulSet", Name: "other", Controller: new(true)}}
		}},
		"the status credits another pod":              {given{credited}, func(a *aftermath) { a.Guard.Status.Terms[0].PodUID = "other" }},
		"the status is all that names the pod":        {given{credited}, func(a *aftermath) { a.election.SeenIn = "" }},
		"a successor can produce the identity":        {given{replaced, credited}, bare},
		"a predecessor was removed while it ran":      {given{bare, credited, predecessor(corev1.PodSucceeded)}, predecessor(corev1.PodRunning)},
		"a node's name has not fallen silent":         {given{onNodeName, silentFor(5 * time.Second)}, silentFor(4 * time.Second)},
		"a fixed hostname has not fallen silent":      {given{onFixedName, silentFor(5 * time.Second)}, silentFor(4 * time.Second)},
		"it names the node and not a hostNetwork pod": {given{onNodeName, bare}, onNodeName},
	} {
		t.Run(name, func(t *testing.T) {
			if !newAftermath(c.given...).releasable() {
				t.Error("not releasable even without the gate's condition")
			}
			if newAftermath(append(c.given, c.gate)...).releasable() {
				t.Error("releasable in spite of the gate")
			}
		})
	}
}

func TestAReleaseThatWaitsForSilenceAsksToBeWoken(t *testing.T) {
	if a := newAftermath(onNodeName); a.releasable() || a.Clock.Next() != 3*time.Second {
		t.Errorf("the next look is in %s, want 3s", a.Clock.Next())
	}
}

func TestOnlyAnOrphanInTheGuardsNamespaceIsDeletable(t *testing.T) {
	orphan := func(a *aftermath) { a.election.Shape, a.election.Verdict.Standing = lock.ForLife, lock.Orphaned }
	if a := newAftermath(orphan); !a.Deletable(a.election) {
		t.Fatal("an orphan is not deletable")
	}
	for name, gate := range map[string]func(*aftermath){
		"it is held":      func(a *aftermath) { a.election.Verdict.Standing = lock.Held },
		"it expires":      func(a *aftermath) { a.election.Shape = lock.Expiring },
		"it is elsewhere": func(a *aftermath) { a.election.Namespace = "other" },
	} {
		if a := newAftermath(orphan, gate); a.Deletable(a.election) {
			t.Errorf("deletable although %s", name)
		}
	}
}

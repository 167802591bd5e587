package repair_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

func holder(identity string) change { return func(c *crash) { c.record.Holder = identity } }

// waitsSince gives a run of the holder's pod a log in which it has never acquired.
func waitsSince(run int32, seconds float64) change {
	return func(c *crash) {
		c.claims.Waiting = []lock.Claim{{Pod: c.pod.UID, Container: "manager", Run: run, At: at(seconds)}}
	}
}

// otherPod adds a pod whose container starts with it, unless it is pending.
func otherPod(created float64, phase corev1.PodPhase) change {
	return func(c *crash) {
		pod := &corev1.Pod{Name: "web-y", UID: "other", CreationTimestamp: metav1.NewTime(at(created))}
		pod.Spec.NodeName, pod.Status = "other-node", corev1.PodStatus{Phase: phase, StartTime: &pod.CreationTimestamp}
		if phase == corev1.PodRunning {
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
				Name: "manager", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: pod.CreationTimestamp}},
			}}
		}
		c.Selected = append(c.Selected, pod)
	}
}

func TestEachGateOnAHolderOfAnyFormatHoldsItBackAlone(t *testing.T) {
	unnamed, suffixed := holder("1700000000000-8081-driver"), holder("web-x-b7k2pq9xzt")
	tied := stored(func(s *v1alpha1.Sighting) {
		s.RandomName, s.Unnamed, s.LoggedAcquisition, s.PeersUntil = false, true, true, metav1.NewTime(at(50))
	})
	guessed := func(c *crash) { c.election.Certainty = snapshot.Guessed }
	unstarted := func(c *crash) { c.holder.LastSeen.UnstartedPods = []types.UID{"other"} }
	otherStarts := func(seconds float64) change {
		return func(c *crash) {
			c.Selected[1].Status.ContainerStatuses[0].State.Running.StartedAt = metav1.NewTime(at(seconds))
		}
	}
	// A node that is out of service has had its pods marked unready.
	lost := func(c *crash) {
		running(c)
		onNode(workload.NodeOutOfService)(c)
		c.status.Ready, c.pod.Status.Conditions = true, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
	}
	for name, c := range map[string]struct {
		given given
		gate  change
	}{
		"no log ties it":               {given{unnamed, logged}, unlogged},
		"another container logged it":  {given{unnamed, logged}, func(c *crash) { c.claims.Acquired[0].Container = "sidecar" }},
		"a later run logged it":        {given{unnamed, logged}, func(c *crash) { c.claims.Acquired[0].Run = 1 }},
		"two pods logged it":           {given{unnamed, logged}, func(c *crash) { c.claims.Acquired = append(c.claims.Acquired, lock.Claim{Pod: "other"}) }},
		"it was once found contested":  {given{unnamed, tied}, func(c *crash) { c.holder.LastSeen.Contested = true }},
		"a later pod may have renewed": {given{unnamed, tied, lost, otherPod(40, corev1.PodRunning), otherPod(100, corev1.PodRunning)}, otherPod(60, corev1.PodRunning)},
		"a later pod may be running":   {given{unnamed, tied, lost, otherPod(100, corev1.PodPending)}, otherPod(60, corev1.PodPending)},
		"the API server may have had it by then": {
			given{unnamed, tied, lost, otherPod(60, corev1.PodPending), func(c *crash) { c.election.WrittenBy = at(60) }}, func(c *crash) { c.election.WrittenBy = at(61) },
		},
		"an older pod has its name": {given{unnamed, tied, lost, otherPod(40, corev1.PodRunning)}, func(c *crash) { c.Selected[1].Name = c.pod.Name }},

		"an older pod waited until the holder had gone": {given{unnamed, tied, lost, otherPod(40, corev1.PodRunning)}, unstarted},
		"such a pod renewed after the holder's exit": {
			given{unnamed, tied, otherPod(40, corev1.PodRunning), unstarted, onNode(workload.NodeOutOfService), reported(103)}, renewed(102),
		},
		"a later pod's start may be stamped late": {given{unnamed, tied, lost, otherPod(60, corev1.PodRunning), otherStarts(110)}, otherStarts(102)},

		"the restart may be stamped late": {given{unnamed, logged, renewed(100.2), restarted(111)}, restarted(103)},
		"no log shows that a restart that is stamped late has waited": {
			given{unnamed, logged, renewed(100.2), restarted(103), waitsSince(1, 100.6)}, func(c *crash) { c.claims.Waiting = nil },
		},
		"the restart began to compete by the renewal": {given{unnamed, logged, renewed(100.2), restarted(100), waitsSince(1, 100.6)}, waitsSince(1, 100.25)},
		"the restart is not held back": {given{unnamed, logged, renewed(100.2), restarted(0), func(c *crash) {
			c.status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		}}, func(c *crash) { c.status.State.Waiting.Reason = "ContainerCreating" }},

		"the pod's name is only part of a word":     {given{suffixed}, holder("web-xy-b7k2pq9xzt")},
		"the pod's name is not random":              {given{suffixed}, ordinal},
		"the pod has waited since before":           {given{suffixed, waitsSince(0, 21)}, waitsSince(0, 19)},
		"a restart may have the same identity":      {given{suffixed, restarted(100)}, holder("web-x-controller")},
		"its elector leads on a read":               {given{suffixed, restarted(100)}, func(c *crash) { c.election.Fabric8 = true }},
		"an outsider may be named after a lost pod": {given{suffixed, logged, lost}, unlogged},
		"an outsider renewed after the pod's exit":  {given{suffixed, stopped, reported(103)}, renewed(102)},
		"the identity is the pod's UID":             {given{suffixed, restarted(100)}, func(c *crash) { c.record.Holder = string(c.pod.UID) }},
		"another container of the pod may lead":     {given{guessed, stopped}, func(c *crash) { c.pod.Status.Phase = corev1.PodRunning }},
		"the container decides whose name it is":    {given{guessed, stopped, bare}, ordinal},
	} {
		t.Run(name, func(t *testing.T) {
			if !newCrash(append(c.given, later)...).proven() {
				t.Error("not releasable even without the gate's condition")
			}
			if newCrash(append(c.given, c.gate, later)...).proven() {
				t.Error("releasable in spite of the gate")
			}
		})
	}
}

func TestAnIdentityThatOnlyContainsItsPodsNameMustFallSilent(t *testing.T) {
	for _, end := range []change{found, stopped, func(*crash) {}} {
		longer := holder("web-x-worker" + processSuffix)
		if newCrash(longer, end).proven() || !newCrash(longer, end, later).proven() {
			t.Error("it must be released after a silence, and not before")
		}
	}
}

func TestAPodIsAPeerOnlyOnceItHasRunBesideTheHolder(t *testing.T) {
	unstartedAfter := func(previous *v1alpha1.Sighting, changes ...change) *v1alpha1.Sighting {
		return newCrash(append(given{holder("on-a-volume"), logged, func(c *crash) {
			c.pod.CreationTimestamp, c.holder.LastSeen = metav1.NewTime(at(5)), previous
		}}, changes...)...).election.ExitEvidence.LastSeen
	}
	waiting := unstartedAfter(nil, running, otherPod(1, corev1.PodPending))
	if !slices.Equal(waiting.UnstartedPods, []types.UID{"other"}) {
		t.Fatalf("an older pod that is pending is not noted: %+v", waiting)
	}
	if seen := unstartedAfter(waiting, running, otherPod(1, corev1.PodRunning)); len(seen.UnstartedPods) > 0 || seen.Contested {
		t.Errorf("it runs beside the holder, and is no peer: %+v", seen)
	}
	if seen := unstartedAfter(waiting, running, departed, otherPod(1, corev1.PodRunning)); !seen.Contested {
		t.Errorf("it runs in place of a force-deleted holder, and the renewals are not contested: %+v", seen)
	}
}

func TestAnExitBesideASidecarNeedsSilenceUnlessMoreThanALogNamesTheElector(t *testing.T) {
	beside := func(own, other string) change {
		return func(c *crash) {
			c.pod.Spec.Containers = []corev1.Container{{Name: "manager", Args: []string{own}}, {Name: "sidecar", Args: []string{other}}}
		}
	}
	native := func(name string) change {
		return func(c *crash) {
			c.pod.Spec.InitContainers = []corev1.Container{{Name: name, RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}
		}
	}
	named := func(c *crash) {
		c.Guard.Spec.Locks = []v1alpha1.LockReference{{Kind: v1alpha1.KindLease, Name: "web", Container: "manager"}}
	}
	const flag = "--leader-elect"
	for name, c := range map[string]struct {
		given  given
		atOnce bool
	}{
		"no flags":         {given{beside("", "")}, false},
		"the same flags":   {given{beside(flag, flag)}, false},
		"the other's flag": {given{beside("", flag)}, false},
		"a native sidecar": {given{native("mesh")}, false},
		"its own flag":     {given{beside(flag, "")}, true},
		"the guard":        {given{beside("", ""), named}, true},
		"a profile":        {given{beside("", ""), profiled}, true},
		"the pod's end":    {given{beside("", ""), stopped}, true},
		"the bridge":       {given{native(lock.BridgeContainer)}, true},
	} {
		now, afterSilence := newCrash(append(c.given, logged)...).proven(), newCrash(append(c.given, logged, later)...).proven()
		if now != c.atOnce || !afterSilence {
			t.Errorf("%s: released at once: %t, after a silence: %t", name, now, afterSilence)
		}
	}
}

func TestAHolderLeadsThoughItsStartIsStampedAfterItsAcquisition(t *testing.T) {
	for renewal, want := range map[float64]snapshot.State{101.5: snapshot.Led, 99: snapshot.Vacant} {
		c := newCrash(bare, restarted(103), renewed(renewal), reported(104), func(c *crash) { c.Clock.Now, c.Workload.Replicas = at(104), 1 })
		if c.Assess(); c.election.State != want {
			t.Errorf("with a renewal at %v s, the state is %d, want %d", renewal, c.election.State, want)
		}
	}
}

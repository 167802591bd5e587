package diagnose

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// stretchedLeader runs on node-1 with a lease of 137 s, which was 15 s. Its standby is on node-2.
func stretchedLeader(s *scene) {
	s.leader.Labels, s.leader.Spec.NodeName, s.standby.Spec.NodeName = map[string]string{v1alpha1.StretchedLabel: "true"}, "node-1", "node-2"
	s.e.Record.Duration, s.e.History.Duration = 137*time.Second, 137*time.Second
	s.Guard.Status.Stretch.Original = []v1alpha1.OriginalTimings{{Lock: s.e.String(), LeaseDuration: metav1.Duration{Duration: 15 * time.Second}}}
}

func onNode(state workload.NodeState, unheard time.Duration) edit {
	return func(s *scene) {
		s.leader.Spec.NodeName = "node-1"
		s.Evidence.Nodes = map[string]snapshot.NodeReport{"node-1": {Node: workload.Node{Name: "node-1", State: state}, Unheard: unheard}}
	}
}

func alone(s *scene) { s.Pods, s.Workload.Replicas = s.Pods[:1], 1 }

func TestLeaderElectedIsTrueOnlyWhileRenewalsAreSeen(t *testing.T) {
	neverSeen := func(s *scene) { s.e.History.Renewing, s.e.Record.Renewed = false, ago(24*time.Hour).Time }
	afterOutage := func(s *scene) {
		s.API = snapshot.APIHealth{WatchingSince: ago(time.Hour).Time, HealthySince: ago(time.Second).Time}
	}
	for name, c := range map[string]struct {
		scene  edit
		status metav1.ConditionStatus
	}{
		"silent within its original deadline":     {all(stretchedLeader, unrenewedFor(11*time.Second)), metav1.ConditionTrue},
		"silent past it":                          {all(stretchedLeader, unrenewedFor(12*time.Second)), metav1.ConditionFalse},
		"silent in an outage that has just ended": {all(stretchedLeader, unrenewedFor(time.Minute), afterOutage), metav1.ConditionUnknown},
		"last renewed a day ago":                  {neverSeen, metav1.ConditionUnknown},
		"and watched for its deadline":            {all(stretchedLeader, unrenewedFor(12*time.Second), neverSeen), metav1.ConditionFalse},
		"with long timings of its own": {all(unrenewedFor(time.Minute), func(s *scene) {
			s.e.Record.Duration, s.e.History.Duration, s.e.History.Period = 137*time.Second, 137*time.Second, 0
		}), metav1.ConditionTrue},
	} {
		s := newScene(t)
		d := s.diagnose(c.scene)
		if got := d.LeaderElected(s.Snapshot); got.Status != c.status {
			t.Errorf("%s: got %s (%s), want %s", name, got.Status, got.Message, c.status)
		}
	}
}

func TestAVacancyThatLastsSaysWhyAndSinceWhen(t *testing.T) {
	silent := all(stretchedLeader, unrenewedFor(time.Minute))
	brief := gates{"it is an ordinary failover": unrenewedFor(24 * time.Second)}
	exited := func(s *scene) {
		s.leader.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 2, FinishedAt: ago(20 * time.Second)}}
	}
	servers := func(lag time.Duration) edit {
		return func(s *scene) {
			s.Evidence.APIServers = []snapshot.APIServer{{Host: "a", Heard: now}, {Host: "b", Heard: now.Add(-lag)}}
		}
	}
	for _, c := range []struct {
		reason v1alpha1.FindingReason
		scene  edit
		gates  gates
		says   string
	}{
		{v1alpha1.ReasonLeaderSilent, silent, brief, "before about 2026-03-14T12:01:17Z"},
		{v1alpha1.ReasonNodeLost, all(silent, onNode(workload.NodeLost, 0)), brief, "Pod till-b takes over by about 2026-03-14T12:01:17Z"},
		{v1alpha1.ReasonNodeLost, all(silent, onNode(workload.NodeReady, 13*time.Second)), gates{"its kubelet is heard": onNode(workload.NodeReady, 10*time.Second)}, "heartbeats"},
		{v1alpha1.ReasonNodeLost, all(unrenewedFor(time.Minute), alone, onNode(workload.NodeLost, 0)), nil, "No pod on another node"},
		{v1alpha1.ReasonAPIServerFailing, all(silent, servers(time.Minute)), gates{"both are heard": servers(10 * time.Second), "it was removed": servers(time.Hour)}, "API server on b"},
		{v1alpha1.ReasonWaitingForExpiry, all(silent, exited), brief, "Pod till-b takes over"},
		{v1alpha1.ReasonNoCandidates, all(silent, exited, alone), brief, "None of its pods"},
	} {
		finding := wantFinding(t, c.scene, c.gates, c.reason)
		wantText(t, finding.Message, "since 2026-03-14T11:59:00Z", c.says)
		if finding.Severity != v1alpha1.SeverityCritical || strings.Contains(finding.Remedy.Command, "delete") {
			t.Errorf("%s is %s, with the command %q", c.reason, finding.Severity, finding.Remedy.Command)
		}
	}
}

func TestAMisnamedLockBlamesTheGuard(t *testing.T) {
	holds := func(keys ...lock.Key) edit {
		return func(s *scene) { s.Evidence.HeldLocks = map[lock.Key][]lock.Key{s.e.Key: keys} }
	}
	lease := func(name string) lock.Key { return lock.Key{Kind: v1alpha1.KindLease, Namespace: "shop", Name: name} }
	typo := all(noLock, lacks("get"), holds(lease("audit"), lease("carts")), func(s *scene) {
		s.Guard.Spec.Locks = []v1alpha1.LockReference{{Kind: v1alpha1.KindLease, Name: "cart"}}
	})
	logsIt := standbyLogs("attempting to acquire leader lease shop/cart...\n")
	finding := wantFinding(t, typo, gates{
		"the pods hold no other lock": holds(),
		"the pods compete for it too": logsIt,
		"a profile names it":          func(s *scene) { s.Guard.Spec.Locks = nil },
		"a pod has held it": func(s *scene) {
			s.Guard.Status.Terms = []v1alpha1.Term{{Lock: s.e.String(), PodUID: s.leader.UID}}
		},
	}, v1alpha1.ReasonInvalidLock)
	wantText(t, finding.Message, "Did you mean Lease/shop/carts?")

	wrongKind := all(typo, logsIt, holds(lock.Key{Kind: v1alpha1.KindConfigMap, Namespace: "shop", Name: "cart"}))
	wantText(t, wantFinding(t, wrongKind, nil, v1alpha1.ReasonInvalidLock).Message, "Did you mean ConfigMap/shop/cart?")
	if d := diagnosisOf(t, typo); d.Misnamed == nil || len(d.Stuck) > 0 {
		t.Errorf("the guard is Ready, or %d healthy pods count as stuck", len(d.Stuck))
	}
}

func TestOneIncidentIsOneStory(t *testing.T) {
	stall := lost(v1alpha1.ReasonAPITimeout, v1alpha1.ScopeControlPlane)
	stretched := func(s *scene) {
		s.Guard.Status.Stretch = v1alpha1.StretchStatus{
			Phase: v1alpha1.PhaseInForce, Since: ago(time.Hour), Setting: `{"containers":[{"name":"manager","leaseSeconds":137}]}`,
		}
	}
	finding := wantFinding(t, all(stall, alone, stretched), nil, v1alpha1.ReasonControlPlaneStall)
	if wantText(t, finding.Message, "stretching is not the cure"); strings.Contains(finding.Remedy.Summary, "deadlines") {
		t.Errorf("the remedy contradicts the message: %s", finding.Remedy.Summary)
	}
	for wasStretched, want := range map[bool]string{false: "have been stretched since", true: "already stretched"} {
		rolledOutSince := func(s *scene) {
			s.losses[0].Stretched, s.Guard.Status.Stretch.Since.Time = wasStretched, s.losses[0].Time.Add(time.Second)
		}
		wantText(t, wantFinding(t, all(stall, alone, stretched, rolledOutSince), nil, v1alpha1.ReasonControlPlaneStall).Message, want)
	}
	finding = wantFinding(t, all(lost(v1alpha1.FindingReason(v1alpha1.CauseCrashed), ""), stall), nil, v1alpha1.ReasonControlPlaneStall)
	wantText(t, finding.Evidence[0], "1 of the 2 losses")
	oneServer := all(lost(v1alpha1.ReasonAPITimeout, v1alpha1.ScopePod), func(s *scene) { s.losses[0].APIServer = "b" })
	wantFinding(t, oneServer, nil, v1alpha1.ReasonAPIServerFailing)
	wantFinding(t, lost(v1alpha1.ReasonNodeLost, ""), nil, v1alpha1.ReasonNodeLost)
}

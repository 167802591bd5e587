package loss

import (
	"testing"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

func (w *world) nodeIs(state workload.NodeState) {
	w.Evidence.Nodes = map[string]snapshot.NodeReport{"node": {Node: workload.Node{Name: "node", State: state}}}
}

func TestNodesThatAreLostTogetherAreNoStallOfTheControlPlane(t *testing.T) {
	for state, want := range map[workload.NodeState]struct {
		causes   string
		timeouts int
	}{workload.NodeLost: {"NodeLost", 0}, workload.NodeReady: {"APITimeout/ControlPlane", 1}} {
		w := newWorld(t)
		stall := snapshot.NeighbourStall{From: w.Clock.Now, To: w.Clock.Now.Add(17 * time.Second), Node: "third"}
		w.Evidence.Neighbours = []snapshot.Neighbour{{Target: "ns/other", Stalls: []snapshot.NeighbourStall{stall}}}
		w.nodeIs(state)
		w.pass(13 * time.Second)
		w.lead(w.addPod("second", "other"))
		w.expect(want.causes, want.timeouts)
	}
}

func TestAFencedLeaderIsALossAndAnotherRemovedPodIsNot(t *testing.T) {
	for action, causes := range map[v1alpha1.ActionType]string{v1alpha1.ActionLeaderFenced: "NodeLost", v1alpha1.ActionPodReplaced: ""} {
		w := newWorld(t)
		w.nodeIs(workload.NodeLost)
		w.pass(12 * time.Second)
		w.Pods, w.Actions = nil, []v1alpha1.Action{{Type: action, Object: "Pod//first", Time: snapshot.Stamp(w.Clock.Now)}}
		w.lead(w.addPod("second", "other"))
		w.expect(causes, 0)
	}
}

func TestAnAPIServerThatMissesItsHeartbeatAfterALossIsBlamedForIt(t *testing.T) {
	w := newWorld(t)
	frozen := w.Clock.Now
	w.exit(w.pod, 12*time.Second, 1, "", timeoutLog)
	for _, want := range []string{"", "b"} {
		w.Evidence.APIServers = []snapshot.APIServer{{Host: "a", Heard: w.Clock.Now.Add(-5 * time.Second)}, {Host: "b", Heard: frozen}}
		if w.account(); len(w.ledger.Losses) != 1 || w.ledger.Losses[0].APIServer != want {
			t.Errorf("got %+v, want API server %q blamed", w.ledger.Losses, want)
		}
		w.pass(10 * time.Second)
	}
}

func TestATermThatBeganBeforeItsContainersStartWasStampedEndsWithItsExit(t *testing.T) {
	w := newWorld(t)
	w.pod.Status.ContainerStatuses[0].State.Running.StartedAt = snapshot.Stamp(w.e.Record.Acquired.Add(time.Second))
	w.exit(w.pod, time.Second, 2, "", "")
	w.expect("Crashed", 0)
}

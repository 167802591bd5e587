package loss

import (
	"fmt"
	"slices"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// blameAPIServer amends recent losses. An API server's failure shows only once it has missed a heartbeat, which can be after the loss.
func (l *Ledger) blameAPIServer(s *snapshot.Snapshot) {
	server, failing := s.Evidence.FailingAPIServer()
	for i, loss := range l.Losses {
		// A leader that runs on is recorded long after its loss.
		justRecorded := slices.ContainsFunc(l.NewLosses, func(recorded v1alpha1.Loss) bool { return recorded.Time.Equal(&loss.Time) })
		if (s.FreshLocalStall(loss) || justRecorded && snapshot.LocalStall(loss)) && failing && server.Heard.Sub(loss.Time.Time) < lock.MinSilence {
			l.Losses[i].APIServer = safetext.Line(server.Host, 253)
			l.Losses[i].Evidence = append(slices.Clone(loss.Evidence[:min(len(loss.Evidence), 1)]),
				fmt.Sprintf("The API server on %s had not renewed its own Lease since %s.", l.Losses[i].APIServer, server.Heard.UTC().Format(time.RFC3339)))
		}
	}
}

// removedBySilence returns the loss of a term whose pod LeaseGuard fenced or deleted. A pod that anyone else removes is a handover.
func removedBySilence(s *snapshot.Snapshot, term *v1alpha1.Term) (v1alpha1.Loss, bool) {
	removal, removed := s.RemovalOf(*term)
	if !removed {
		return v1alpha1.Loss{}, false
	}
	loss := v1alpha1.Loss{
		Time: removal.Time, Lock: term.Lock, Candidate: term.Candidate, Cause: v1alpha1.LossCause(v1alpha1.ReasonLeaderSilent),
		Evidence: []string{"It stopped renewing with no exit reported, and LeaseGuard removed its pod."},
	}
	if node := s.Evidence.Nodes[term.Node]; node.Lost() {
		loss.Cause, loss.Evidence[0] = nodeLost(node)
	}
	return loss, true
}

func nodeLost(node snapshot.NodeReport) (cause v1alpha1.LossCause, evidence string) {
	return v1alpha1.LossCause(v1alpha1.ReasonNodeLost), fmt.Sprintf("It stopped renewing, and node %s %s.", node.Name, node.Trouble())
}

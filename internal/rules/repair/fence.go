package repair

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const (
	// fenceTime is how long after a pod's removal its last write has landed: the token cache, and a margin.
	fenceTime = tokenCache + 2*time.Second
	// heartbeatPoll is how often a rule looks for an API server's heartbeat, which wakes no pass.
	heartbeatPoll = 500 * time.Millisecond
	// fenceInterval is the least time between two fencings. A successor that falls silent too shows that the fault was not the pod's.
	fenceInterval = 2 * time.Minute
)

// fenceable reports whether the holder can do nothing once its pod is gone and the API server refuses its token.
func fenceable(s *snapshot.Snapshot, e *snapshot.Election) bool {
	exit := evidence{e.ExitEvidence}
	return s.SideEffects(e.Container) == v1alpha1.SideEffectsKubernetesOnly && exit.holderIsInPod() && exit.LastSeen.Fenceable && !exit.OnlyMentionsPod() &&
		(exit.LastSeen.RandomName || exit.LastSeen.Unnamed || exit.Identity().Unique)
}

// fence removes the pod of a stretched leader that would have given up by now without the stretch, and that seems alone in its trouble.
func fence(s *snapshot.Snapshot, e *snapshot.Election) (Repair, bool) {
	pod := e.ExitEvidence.Pod
	// The lock's own timer announces a silence, so that routine renewals need no pass. A finalizer would keep the pod, and with it the token.
	if !e.Silent(s.Clock.Now) || !fenceable(s, e) || pod == nil || len(pod.Finalizers) > 0 || !canForceDelete(s, pod) || leadsOtherwise(s, pod) {
		return Repair{}, false
	}
	patience := s.Patience(e)
	if patience+fenceTime >= e.Record.Duration || !s.Clock.ElapsedOrRequeue(e.History.Changed, patience) ||
		didWithin(s, v1alpha1.ActionLeaderFenced, fenceInterval) {
		return Repair{}, false
	}
	standby := standbyElsewhere(s, e, pod)
	if standby == nil || silentElsewhere(s, e, patience) {
		return Repair{}, false
	}
	// An API server that stopped before the leader's renewal was due may be why that never came.
	due := e.History.Changed.Add(max(s.RetryPeriod(e), s.OriginalTimings(e).Retry) * 5 / 4)
	if !controlPlaneHealthy(s, e, due, patience) {
		return Repair{}, false
	}
	return Repair{Election: e, Action: v1alpha1.ActionLeaderFenced, Pod: pod, NeedsAPIServers: true, Why: fmt.Sprintf(
		"Force-deleted, as it had not renewed %s for %.0f s while every API server was healthy. Unstretched, it would have given up after %.0f s. "+
			"Its token stops working within %.0f s, and LeaseGuard then releases the Lease for pod %s. Check node %s.",
		e.Key, s.Clock.Now.Sub(e.History.Changed).Seconds(), patience.Seconds(), fenceTime.Seconds(), standby.Name, pod.Spec.NodeName)}, true
}

// tokenRefused releases the Lease of a fenceable holder whose pod is gone, whoever removed it.
func tokenRefused(s *snapshot.Snapshot, e *snapshot.Election) (Repair, bool) {
	if !fenceable(s, e) || e.ExitEvidence.Pod != nil {
		return Repair{}, false
	}
	gone := e.ExitEvidence.Watched.Pods[e.ExitEvidence.LastSeen.PodUID].GoneSeen
	// A renewal since then shows that an API server still took the token, and may have cached it anew.
	if gone.IsZero() || !s.Clock.ElapsedOrRequeue(snapshot.Latest(gone, e.History.Changed), fenceTime) || !controlPlaneHealthy(s, e, gone, fenceTime) {
		return Repair{}, false
	}
	repair := release(e, fmt.Sprintf("its holder, pod %s, was removed %.0f s ago, so the API server refuses its token, and it changes nothing outside this cluster",
		e.ExitEvidence.LastSeen.Pod, s.Clock.Now.Sub(gone).Seconds()))
	repair.NeedsAPIServers = true
	return repair, true
}

// controlPlaneHealthy reports whether LeaseGuard's own calls and every API server have been healthy for the last length of time,
// and each API server has been heard after heardAfter. One that lags goes on accepting the token of a pod that is gone.
func controlPlaneHealthy(s *snapshot.Snapshot, e *snapshot.Election, heardAfter time.Time, length time.Duration) bool {
	now := s.Clock.Now
	healthy := len(s.API.Servers) > 0 && s.APIHealthyFor(length) && !slices.ContainsFunc(s.API.Servers, func(server lock.Heartbeats) bool {
		return !server.Last.After(heardAfter) || now.Sub(server.Last) > lock.MaxAPIServerGap || now.Sub(server.First) < length
	})
	if !healthy && len(s.API.Servers) > 0 && now.Before(e.History.Expiry(e.Lock)) {
		s.Clock.RequeueAfter(heartbeatPoll)
	}
	return healthy
}

// canForceDelete also looks for a leader-for-life lock, which the garbage collector would delete with a pod that still runs.
func canForceDelete(s *snapshot.Snapshot, pod *corev1.Pod) bool {
	return workload.Replaceable(pod) && !slices.ContainsFunc(s.Elections, func(e *snapshot.Election) bool { return e.Shape == lock.ForLife })
}

// leadsOtherwise reports whether the pod holds a lock that it still renews, or that its removal would not free.
func leadsOtherwise(s *snapshot.Snapshot, pod *corev1.Pod) bool {
	return slices.ContainsFunc(s.Elections, func(e *snapshot.Election) bool {
		return e.HolderPod != nil && e.HolderPod.UID == pod.UID && (!e.Silent(s.Clock.Now) || !fenceable(s, e))
	})
}

// standbyElsewhere returns a ready candidate on another node than the leader's pod, or nil.
func standbyElsewhere(s *snapshot.Snapshot, e *snapshot.Election, leader *corev1.Pod) *corev1.Pod {
	for _, candidate := range s.Candidates(e) {
		if candidate.Pod.Spec.NodeName != leader.Spec.NodeName && workload.Ready(candidate.Pod) {
			return candidate.Pod
		}
	}
	return nil
}

// silentElsewhere reports whether a leader on another node fell silent at about the same time, and for about as long.
// The fault is then probably the network's or the control plane's, which is what a stretch is for.
func silentElsewhere(s *snapshot.Snapshot, e *snapshot.Election, patience time.Duration) bool {
	own := snapshot.Interval{From: e.History.Changed, To: e.History.Changed.Add(patience)}
	return slices.ContainsFunc(s.Evidence.Neighbours, func(neighbour snapshot.Neighbour) bool {
		return slices.ContainsFunc(neighbour.Stalls, func(stall snapshot.NeighbourStall) bool {
			return stall.Node != e.ExitEvidence.LastSeen.Node && own.From.Sub(stall.From) < patience && own.Overlap(stall.Interval) > patience/2
		})
	})
}

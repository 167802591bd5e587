package repair

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/diagnose"
)

// evictionInterval is the least time between two evictions of a guard's stuck pods.
const evictionInterval = 10 * time.Minute

// Eviction removes a candidate that only a restart can help.
type Eviction struct {
	Pod *corev1.Pod
	Why string
}

// StuckPod returns the eviction that is due, or nil. The API server must have been healthy for settleTime.
func StuckPod(s *snapshot.Snapshot, d diagnose.Diagnosis, settleTime time.Duration) *Eviction {
	if !s.Guard.Spec.EvictStuckPods {
		return nil
	}
	eviction := loneLeaderOnLostNode(s)
	if eviction == nil && len(d.Stuck) > 0 {
		eviction = &Eviction{Pod: d.Stuck[0].Pod, Why: "Evicted: " + d.Findings[0].Message}
	}
	if eviction == nil || !s.APIHealthyFor(settleTime) || didWithin(s, v1alpha1.ActionPodEvicted, evictionInterval) {
		return nil
	}
	return eviction
}

// didWithin reports whether LeaseGuard has taken such an action on the target in the last d.
func didWithin(s *snapshot.Snapshot, kind v1alpha1.ActionType, d time.Duration) bool {
	return slices.ContainsFunc(s.Actions, func(action v1alpha1.Action) bool {
		return action.Type == kind && !s.Clock.ElapsedOrRequeue(action.Time.Time, d)
	})
}

// loneLeaderOnLostNode does what Kubernetes itself does five minutes later. Only a ReplicaSet replaces a pod that has yet to stop.
func loneLeaderOnLostNode(s *snapshot.Snapshot) *Eviction {
	for _, e := range s.Elections {
		pod, node := e.ExitEvidence.Pod, e.ExitEvidence.Node
		if pod == nil || node.State != workload.NodeLost || !workload.Active(pod) || s.Workload.Ref.Kind != v1alpha1.KindDeployment ||
			slices.ContainsFunc(s.ActivePods(), func(other *corev1.Pod) bool { return other.Spec.NodeName != node.Name }) {
			continue
		}
		// A leader goes on renewing where only its kubelet has stopped.
		lease := cmp.Or(s.OriginalTimings(e).Lease, e.Record.Duration)
		if s.Clock.ElapsedOrRequeue(e.History.Changed, lease) && !silentElsewhere(s, e, lease) {
			return &Eviction{Pod: pod, Why: fmt.Sprintf("Evicted, as node %s is not Ready, %s has not been renewed for %.0f s, and %s has no pod on another node.",
				node.Name, e.Key, s.Clock.Now.Sub(e.History.Changed).Seconds(), s.Workload.Ref)}
		}
	}
	return nil
}

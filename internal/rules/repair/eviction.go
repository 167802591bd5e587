package repair

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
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
	if !s.Guard.Spec.EvictStuckPods || len(d.Stuck) == 0 || !s.APIHealthyFor(settleTime) {
		return nil
	}
	for _, action := range s.Actions {
		if action.Type == v1alpha1.ActionPodEvicted && !s.Clock.ElapsedOrRequeue(action.Time.Time, evictionInterval) {
			return nil
		}
	}
	return &Eviction{Pod: d.Stuck[0].Pod, Why: "Evicted: " + d.Findings[0].Message}
}

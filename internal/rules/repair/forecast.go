package repair

import (
	"time"

	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// FencedAfter says how long after its last renewal the Lease of the present leader would be released, if its node were lost.
// It is false if that leader could not be fenced.
func FencedAfter(s *snapshot.Snapshot, e *snapshot.Election) (time.Duration, bool) {
	pod, after := e.ExitEvidence.Pod, s.Patience(e)+fenceTime
	return after, pod != nil && fenceable(s, e) && len(pod.Finalizers) == 0 && canForceDelete(s, pod) &&
		standbyElsewhere(s, e, pod) != nil && after < e.Record.Duration
}

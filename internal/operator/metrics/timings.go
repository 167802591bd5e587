package metrics

import (
	"time"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// gapMemory outlasts a scrape interval, and the scrapes that fail during the stall itself.
const gapMemory = 5 * time.Minute

// longestGap leaves out a gap that may be only LeaseGuard's own blindness.
func (l Lock) longestGap(now time.Time) time.Duration {
	longest := max(l.History.Period, now.Sub(l.History.Changed))
	for _, silence := range l.History.Silences {
		if !silence.Unwatched && now.Sub(silence.To) <= gapMemory {
			longest = max(longest, silence.To.Sub(silence.From))
		}
	}
	return longest
}

// renewDeadlines reads each leader's own pod, since a stretch shows there and not in the template.
func renewDeadlines(s *snapshot.Snapshot) map[lock.Key]time.Duration {
	deadlines := map[lock.Key]time.Duration{}
	for _, e := range s.Elections {
		if e.HolderPod == nil {
			continue
		}
		// Timings that disagree with the record are not those in force, as behind the bridge.
		timings, err := s.TimingsIn(&e.HolderPod.Spec, e.Container)
		if err == nil && (timings.Lease == 0 || timings.Lease.Truncate(time.Second) == e.Record.Duration) {
			deadlines[e.Key] = timings.Renew
		}
	}
	return deadlines
}

package metrics

import (
	"time"

	"leaseguard.io/leaseguard/internal/model/lock"
)

// gapMemory outlasts a scrape interval, and the scrapes that fail during the stall itself.
const gapMemory = 5 * time.Minute

// longestGapIn leaves out a gap that may be only LeaseGuard's own blindness.
func longestGapIn(history lock.History, now time.Time) time.Duration {
	longest := max(history.Period, now.Sub(history.Changed))
	for _, silence := range history.Silences {
		if !silence.Unwatched && now.Sub(silence.To) <= gapMemory {
			longest = max(longest, silence.To.Sub(silence.From))
		}
	}
	return longest
}

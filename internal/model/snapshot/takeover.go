package snapshot

import "time"

// FreeSince is when a running candidate could first have taken the lock. A new candidate waits out
// a whole lease however old the record is, and nobody can take anything during an outage.
func (s *Snapshot) FreeSince(e *Election) (time.Time, bool) {
	candidates := s.Candidates(e)
	if len(candidates) == 0 || !s.APIHealthyFor(0) {
		return time.Time{}, false
	}
	since := Latest(e.History.Changed, candidates[0].Started, s.API.HealthySince)
	if e.Record.Holder != "" {
		since = since.Add(e.Record.Duration)
	}
	return since, true
}

// PollTime is the longest that a healthy standby leaves between two looks at the lock.
func (s *Snapshot) PollTime(e *Election) time.Duration {
	// Timings that cannot be read are zero.
	timings, _ := s.Timings(e.Container)
	return max(e.History.SilenceThreshold(), timings.Retry*5/2)
}

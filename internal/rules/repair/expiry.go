package repair

import (
	"fmt"
	"slices"
	"time"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// runOut releases a Lease that any standby could take by now, had it watched for as long as LeaseGuard has.
// A candidate counts from its own first look, so a young one would wait the whole lease again.
func runOut(s *snapshot.Snapshot, e *snapshot.Election) (Repair, bool) {
	if !e.Silent(s.Clock.Now) || e.Record.Duration == 0 || !e.ExitEvidence.Identity().Unique && electorOf(s, e) == LeadsOnRead {
		return Repair{}, false
	}
	// A leader that releases on exit works on for up to a second renew deadline, which most controllers' own lease does not cover.
	patience := 2 * e.Record.Duration
	if original := s.OriginalTimings(e); original.Lease > 0 {
		patience = max(e.Record.Duration, original.Retry+2*original.Renew)
	}
	ends := e.History.Changed.Add(patience + time.Second)
	candidates := s.Candidates(e)
	young := slices.IndexFunc(candidates, func(candidate snapshot.Process) bool {
		return candidate.Started.Add(e.Record.Duration).After(snapshot.Latest(ends, s.Clock.Now))
	})
	if young < 0 || !s.Clock.ReachedOrRequeue(ends) || !s.APIHealthyFor(lock.MinSilence) {
		return Repair{}, false
	}
	return release(e, fmt.Sprintf("LeaseGuard saw no renewal of its %.0f s lease for %.0f s, and pod %s started since and would wait the whole lease again",
		e.Record.Duration.Seconds(), s.Clock.Now.Sub(e.History.Changed).Seconds(), candidates[young].Pod.Name)), true
}

package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// The bounds of the time between two lists of Leases.
const (
	minSearchInterval = 2 * time.Second
	maxSearchInterval = 5 * time.Minute
)

// SearchLeases implements Source.
func (l Live) SearchLeases(ctx context.Context, s *snapshot.Snapshot, match profile.Match) (found []lock.Key, err error) {
	leases, err := l.Leases(ctx, cmp.Or(match.Family.Namespace, s.Guard.Namespace))
	for i := range leases {
		if match.Family.Fits(leases[i].Key, s.Guard.Namespace) && s.Claims(match.Family, leases[i]) {
			found = append(found, leases[i].Key)
		}
	}
	return found, err
}

// search is the last list for one family. A watch would send every renewal in the namespace, so Leases are listed instead:
// often just after a candidate starts or stops, which is when locks are made and change hands, and then less and less often.
type search struct {
	candidates    []snapshot.ProcessID
	began, listed time.Time
	found         []lock.Key
}

type searchKey struct{ container, namespace, pattern string }

// list reports whether it is time to list again, and asks for a pass at the next such time.
func (r *search) list(clock *snapshot.Clock, candidates []snapshot.ProcessID) bool {
	if r.began.IsZero() || !slices.Equal(candidates, r.candidates) {
		r.candidates, r.began = candidates, clock.Now
	}
	if !r.due(clock) {
		return false
	}
	r.listed = clock.Now
	r.due(clock)
	return true
}

func (r *search) due(clock *snapshot.Clock) bool {
	if len(r.candidates) == 0 && !r.listed.Before(r.began) {
		return false
	}
	return clock.ElapsedOrRequeue(r.listed, min(max(r.listed.Sub(r.began)/2, minSearchInterval), maxSearchInterval))
}

// SearchLeases implements Source.
func (w *Watched) SearchLeases(ctx context.Context, s *snapshot.Snapshot, match profile.Match) ([]lock.Key, error) {
	last := retain(w.watches, searchKey{match.Container, match.Family.Namespace, match.Family.Pattern}, func(context.Context) *search { return &search{} })
	var candidates []snapshot.ProcessID
	for _, candidate := range s.Candidates(&snapshot.Election{Container: match.Container}) {
		candidates = append(candidates, candidate.ID())
	}
	if last.list(s.Clock, candidates) {
		found, err := w.Live.SearchLeases(ctx, s, match)
		if err != nil {
			last.listed = time.Time{}
			return nil, err
		}
		last.found = found
	}
	return last.found, nil
}

package loss

import (
	"slices"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// endedTermsKept is how many of a lock's past terms stay when a new one begins. `kubectl describe` takes nine lines for each.
const endedTermsKept = 3

// trimTerms drops the oldest terms, but never the latest one of a lock that is still guarded.
func (l *Ledger) trimTerms(s *snapshot.Snapshot) {
	for _, added := range l.NewTerms {
		ended := 0
		for i := range slices.Backward(l.Terms) {
			if l.Terms[i].Lock != added.Lock || !l.Terms[i].Ended {
				continue
			}
			if ended++; ended > endedTermsKept {
				l.dropTerm(s, i)
			}
		}
	}
	for i := 0; len(l.Terms) > v1alpha1.MaxTerms; {
		latest := slices.ContainsFunc(s.Elections, func(e *snapshot.Election) bool { return snapshot.LastTerm(l.Terms, e.Key) == &l.Terms[i] })
		if latest && len(s.Elections) < v1alpha1.MaxTerms {
			i++
		} else {
			l.dropTerm(s, i)
		}
	}
}

func (l *Ledger) dropTerm(s *snapshot.Snapshot, i int) {
	// A holder's own clock may date its term in the future.
	if began := Began(l.Terms[i]); !began.After(s.Clock.Now) {
		l.dropped = append(l.dropped, v1alpha1.Episode{Type: v1alpha1.EpisodeNewLeader, From: began})
	}
	l.Terms = slices.Delete(l.Terms, i, i+1)
}

const (
	// timeoutsKept is the most that spec.stretch.afterTimeouts can ask for.
	timeoutsKept = 10
	// latestKept is how many losses raise an alert.
	latestKept = 3
)

// trimLosses makes room at the expense of the commonest cause, so that a crash loop pushes out only itself.
func (l *Ledger) trimLosses(s *snapshot.Snapshot) {
	slices.SortStableFunc(l.Losses, func(a, b v1alpha1.Loss) int { return a.Time.Compare(b.Time.Time) })
	for len(l.Losses) > 0 && s.Clock.ElapsedOrRequeue(l.Losses[0].Time.Time, s.LossRetention()) {
		l.dropLoss(0)
	}
	for len(l.Losses) > v1alpha1.MaxLosses {
		timeouts := l.Timeouts(s)
		timeouts = timeouts[max(0, len(timeouts)-timeoutsKept):]
		l.dropLoss(oldestOfCommonest(l.Losses[:len(l.Losses)-latestKept], func(loss v1alpha1.Loss) (string, bool) {
			counts := slices.ContainsFunc(timeouts, func(t v1alpha1.Loss) bool { return t.Time.Equal(&loss.Time) && t.Candidate == loss.Candidate })
			return string(loss.Cause) + "/" + string(loss.Scope), !counts
		}))
	}
}

func (l *Ledger) dropLoss(i int) {
	l.dropped = append(l.dropped, v1alpha1.Episode{Type: v1alpha1.EpisodeLost, Cause: l.Losses[i].Cause, From: l.Losses[i].Time})
	l.Losses = slices.Delete(l.Losses, i, i+1)
}

// droppedSince reports whether a loss from t or later has left the list.
func (l *Ledger) droppedSince(s *snapshot.Snapshot, t time.Time) bool {
	history := &s.Guard.Status.History
	return slices.ContainsFunc(slices.Concat(history.Episodes, l.dropped), func(e v1alpha1.Episode) bool {
		return e.Type == v1alpha1.EpisodeLost && !e.End().Before(t)
	})
}

// Complete reports whether Within returns every loss of the last d.
func (l *Ledger) Complete(s *snapshot.Snapshot, d time.Duration) bool {
	return !l.droppedSince(s, s.Clock.Now.Add(-d).Add(time.Nanosecond))
}

// TrimActions bounds a status's actions at the expense of the commonest type, and counts the rest in its history.
func TrimActions(status *v1alpha1.LeaseGuardStatus) {
	for len(status.Actions) > v1alpha1.MaxActions {
		i := oldestOfCommonest(status.Actions, func(action v1alpha1.Action) (string, bool) { return string(action.Type), true })
		addInstant(&status.History, v1alpha1.Episode{Type: v1alpha1.EpisodeType(status.Actions[i].Type), From: status.Actions[i].Time})
		status.Actions = slices.Delete(status.Actions, i, i+1)
	}
	bound(&status.History)
}

// oldestOfCommonest returns the index of the first item of the kind that has most. It is 0 if no item is eligible.
func oldestOfCommonest[T any](items []T, kindOf func(T) (kind string, eligible bool)) (oldest int) {
	counts, most := map[string]int{}, 0
	for i, item := range slices.Backward(items) {
		if kind, eligible := kindOf(item); eligible {
			if counts[kind]++; counts[kind] >= most {
				oldest, most = i, counts[kind]
			}
		}
	}
	return oldest
}

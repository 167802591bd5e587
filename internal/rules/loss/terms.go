package loss

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// recordTerms adds a term for each new leader.
func (l *Ledger) recordTerms(s *snapshot.Snapshot) {
	for _, e := range s.Elections {
		if e.Holder() == "" {
			continue
		}
		term := currentTerm(s, e)
		last := snapshot.LastTerm(l.Terms, e.Key)
		sameHolder := last != nil && last.Holder == term.Holder
		// Without an acquisition time, every renewal would look like a new term.
		dated := e.Shape == lock.ForLife || storable(e.Record.Acquired)
		switch {
		case !sameHolder || dated && term.Since.After(last.Since.Time):
			l.Terms, l.NewTerms = append(l.Terms, term), append(l.NewTerms, term)
		// A log may show only later which pod, or which of its containers, holds the lock.
		case last.PodUID == "" || last.PodUID == term.PodUID && e.LoggedContainer != "" && !last.Ended:
			last.Candidate = term.Candidate
		}
	}
}

func currentTerm(s *snapshot.Snapshot, e *snapshot.Election) v1alpha1.Term {
	term := v1alpha1.Term{Lock: e.Key.String(), Holder: snapshot.HolderText(e.Holder())}
	since, acquired := e.Record.Acquired, e.History.Acquired
	switch {
	case e.Shape == lock.ForLife:
		since = e.Created
	case since.IsZero():
		since = e.Record.Renewed
	}
	if e.HolderPod != nil {
		term.Candidate = workload.CandidateOf(e.HolderPod, e.Container)
		// A restarted process that reuses its identity resumes without touching the acquisition time.
		if run, found := workload.RunAt(e.HolderPod, e.Container, e.Record.Renewed); found && !lock.ParseIdentity(e.Record.Holder).Unique && run.Started.After(since) &&
			!acquiredBy(e, run) {
			since, acquired = run.Started, resumedAfter(e, run.Started)
		}
	}
	if !storable(since) {
		since = s.Clock.Now
	}
	term.Since, term.Acquired = snapshot.Stamp(since), snapshot.Stamp(acquired)
	return term
}

// acquiredBy reports whether the run began the term itself, although its start may be stamped later.
func acquiredBy(e *snapshot.Election, run workload.Run) bool {
	first, found := workload.RunAt(e.HolderPod, e.Container, e.Record.Acquired)
	return found && first.Index == run.Index
}

// resumedAfter is when the holder's renewals were seen to go on after a restart of its process, or zero.
func resumedAfter(e *snapshot.Election, restart time.Time) time.Time {
	for _, silence := range e.History.Silences {
		if silence.Resumed && !silence.Unwatched && silence.LastRenewal.Before(restart) && !silence.NextRenewal.Before(restart) {
			return silence.To
		}
	}
	return time.Time{}
}

// Began is when a term began: on LeaseGuard's clock if it saw that, and else on the holder's.
func Began(term v1alpha1.Term) metav1.Time {
	if term.Acquired.IsZero() {
		return term.Since
	}
	return term.Acquired
}

// successor returns the term that followed this one of the ledger's on its lock, or nil.
func (l *Ledger) successor(term *v1alpha1.Term) *v1alpha1.Term {
	var next *v1alpha1.Term
	for i := range slices.Backward(l.Terms) {
		if &l.Terms[i] == term {
			return next
		} else if term != nil && l.Terms[i].Lock == term.Lock {
			next = &l.Terms[i]
		}
	}
	return nil
}

// lostTerm returns the term that a loss ended, or nil.
func (l *Ledger) lostTerm(loss v1alpha1.Loss) *v1alpha1.Term {
	for i, term := range slices.Backward(l.Terms) {
		if term.Lock == loss.Lock && term.PodUID == loss.PodUID && term.Ended && !Began(term).After(loss.Time.Time) {
			return &l.Terms[i]
		}
	}
	return nil
}

// storable leaves out times that mean nothing, and those that RFC 3339 cannot spell.
func storable(t time.Time) bool { return t.Unix() > 0 && t.UTC().Year() < 9999 }

package loss

import (
	"slices"
	"time"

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
		case last.PodUID == "":
			last.Candidate = term.Candidate
		}
	}
}

func currentTerm(s *snapshot.Snapshot, e *snapshot.Election) v1alpha1.Term {
	term := v1alpha1.Term{Lock: e.Key.String(), Holder: snapshot.HolderText(e.Holder())}
	since := e.Record.Acquired
	switch {
	case e.Shape == lock.ForLife:
		since = e.Created
	case since.IsZero():
		since = e.Record.Renewed
	}
	if e.HolderPod != nil {
		term.Candidate = workload.CandidateOf(e.HolderPod, e.Container)
		// A restarted process that reuses its identity resumes without touching the acquisition time.
		if run, found := workload.RunAt(e.HolderPod, e.Container, e.Record.Renewed); found && !lock.ParseIdentity(e.Record.Holder).Unique {
			since = snapshot.Latest(since, run.Started)
		}
	}
	if !storable(since) {
		since = s.Clock.Now
	}
	term.Since = snapshot.Stamp(since)
	return term
}

// storable leaves out times that mean nothing, and those that RFC 3339 cannot spell.
func storable(t time.Time) bool { return t.Unix() > 0 && t.UTC().Year() < 9999 }

// trimTerms drops the oldest terms, but never the latest one of a lock that is still guarded.
func (l *Ledger) trimTerms(s *snapshot.Snapshot) {
	for i := 0; len(l.Terms) > v1alpha1.MaxTerms; {
		latest := slices.ContainsFunc(s.Elections, func(e *snapshot.Election) bool { return snapshot.LastTerm(l.Terms, e.Key) == &l.Terms[i] })
		if latest && len(s.Elections) < v1alpha1.MaxTerms {
			i++
		} else {
			l.Terms = slices.Delete(l.Terms, i, i+1)
		}
	}
}

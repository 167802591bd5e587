package snapshot

import (
	"slices"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// HolderText is an identity as a status may show it.
func HolderText(holder string) string { return safetext.Line(holder, 300) }

// LastTerm returns the latest term on a lock, or nil.
func LastTerm(terms []v1alpha1.Term, key lock.Key) *v1alpha1.Term {
	for i := range slices.Backward(terms) {
		if terms[i].Lock == key.String() {
			return &terms[i]
		}
	}
	return nil
}

// HeldUntil is when the holder of a term began its next one, on its own clock, or Never.
func HeldUntil(terms []v1alpha1.Term, term v1alpha1.Term) time.Time {
	for _, next := range terms {
		if next.Lock == term.Lock && next.Holder == term.Holder && next.Since.After(term.Since.Time) {
			return next.Since.Time
		}
	}
	return Never
}

// StoredTerm is the term of the lock's present holder, if the status already has it.
func (s *Snapshot) StoredTerm(e *Election) *v1alpha1.Term {
	if term := LastTerm(s.Guard.Status.Terms, e.Key); term != nil && term.Holder == HolderText(e.Holder()) {
		return term
	}
	return nil
}

// Deposed returns the processes that still run although their term, not yet accounted for, is over.
// Some controllers rejoin the election instead of exiting.
func (s *Snapshot) Deposed(e *Election) []Process {
	var deposed []Process
	for _, term := range s.Guard.Status.Terms {
		pod := s.Pod(term.PodUID)
		current := term.Holder == HolderText(e.Holder()) && HeldUntil(s.Guard.Status.Terms, term).Equal(Never)
		if term.Lock != e.Key.String() || term.Ended || current || pod == nil || !workload.Active(pod) {
			continue
		}
		if run, found := workload.RunAt(pod, term.Container, term.Since.Time); found && run.Exit == nil && s.overtaken(e, term) {
			deposed = append(deposed, Process{pod, term.Container, run})
		}
	}
	return deposed
}

// ExitReportDelay is how long the kubelet may take to report the exit of a process that lost its lock.
const ExitReportDelay = 30 * time.Second

func (s *Snapshot) overtaken(e *Election, term v1alpha1.Term) bool {
	silence, found := e.LastSilence(term.Holder, term.Since.Time, HeldUntil(s.Guard.Status.Terms, term))
	return !found || s.Clock.ElapsedOrRequeue(silence.To, ExitReportDelay) && s.APIHealthyFor(ExitReportDelay)
}

// LastSilence returns the holder's silence after its last renewal within the bounds, which are on its own clock.
func (e *Election) LastSilence(holderText string, from, to time.Time) (lock.Silence, bool) {
	for _, silence := range slices.Backward(e.History.AllSilences(e.Lock)) {
		if HolderText(silence.Holder) == holderText && !silence.LastRenewal.Before(from) && silence.LastRenewal.Before(to) {
			return silence, true
		}
	}
	return lock.Silence{}, false
}

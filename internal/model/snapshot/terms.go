package snapshot

import (
	"iter"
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

// formerLeaders yields the processes that still run although their term, not yet accounted for, is over.
func (s *Snapshot) formerLeaders(e *Election) iter.Seq2[v1alpha1.Term, Process] {
	return func(yield func(v1alpha1.Term, Process) bool) {
		for _, term := range s.Guard.Status.Terms {
			pod := s.Pod(term.PodUID)
			current := term.Holder == HolderText(e.Holder()) && HeldUntil(s.Guard.Status.Terms, term).Equal(Never)
			if term.Lock != e.Key.String() || term.Ended || current || pod == nil || !workload.Active(pod) {
				continue
			}
			if run, found := workload.RunAt(pod, term.Container, term.Since.Time); found && run.Exit == nil && !yield(term, Process{pod, term.Container, run}) {
				return
			}
		}
	}
}

// Deposed returns the former leaders whose exit would have been reported by now. Some controllers rejoin the election instead of exiting.
func (s *Snapshot) Deposed(e *Election) (deposed []Process) {
	for term, process := range s.formerLeaders(e) {
		if s.overtaken(e, term) {
			deposed = append(deposed, process)
		}
	}
	return deposed
}

// Supplanted is a former leader with a stretched renew deadline, whose Lease LeaseGuard saw pass to another pod.
type Supplanted struct {
	Process
	// Silence lasted from its last renewal until the Lease changed.
	Silence       lock.Silence
	RenewDeadline time.Duration
}

// Supplanted leaves out controllers that rejoin, and bridged ones, which keep their own deadline.
func (s *Snapshot) Supplanted(e *Election) (supplanted []Supplanted) {
	if match := s.ProfileOf(e.Container); e.Shape != lock.Expiring || e.Holder() == "" || match.Rejoins || match.KeepsLeading {
		return nil
	}
	for term, process := range s.formerLeaders(e) {
		if !workload.Stretched(process.Pod) || e.HolderPod == process.Pod || lock.ParseIdentity(e.Holder()).CouldBe(process.Pod) {
			continue
		}
		// Timings that cannot be read are zero.
		own, _ := s.TimingsIn(&process.Pod.Spec, e.Container)
		template, _ := s.Timings(e.Container)
		if silence, seen := e.LastSilence(term.Holder, term.Since.Time, HeldUntil(s.Guard.Status.Terms, term)); seen && !silence.Resumed && own.Renew > template.Renew {
			supplanted = append(supplanted, Supplanted{process, silence, own.Renew})
		}
	}
	return supplanted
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

package electionlog

import (
	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/safetext"
)

const maxEvidenceBytes = 400

// fault is a failure as the log gave it. Its text is untrusted until streak.failure has checked it.
type fault struct {
	// reason is empty for an error that is not recognised.
	reason v1alpha1.FindingReason
	detail Detail
	lock   lockName
	line   string
	// file is where line stands, among several.
	file    string
	refusal refusal
	webhook string
	// atDeadline marks an error that the renew deadline itself may have caused.
	atDeadline bool
	// retried marks a setback that is followed by another line if it matters.
	retried bool
	// ownerless marks a leader-for-life lock that no pod owns.
	ownerless bool
	// origin says how surely the line is the elector's.
	origin Origin
}

// streak is a fault that recurs.
type streak struct {
	fault
	count       int
	first, last position
	// followsLoss marks errors between a loss and the next attempt, when the elector tries to release the lock.
	followsLoss bool
}

func (s *streak) sameAs(other *streak) bool {
	return s.reason == other.reason && s.refusal.resource == other.refusal.resource && s.lock.mayBe(other.lock)
}

func (s *streak) extend(later *streak) {
	earlier := *s
	*s = *later
	s.first = earlier.first
	s.count += earlier.count
	s.lock = s.lock.filledFrom(earlier.lock)
	if s.detail != earlier.detail {
		s.detail = NoDetail
	}
	s.retried = s.retried && earlier.retried
	if s.refusal.user == earlier.refusal.user {
		s.refusal.verbs |= earlier.refusal.verbs
	}
}

func (s *streak) failure() Failure {
	lock := s.lock.validated()
	return Failure{
		Reason:  s.reason,
		Detail:  s.detail,
		File:    s.file,
		Count:   s.count,
		Line:    safetext.Line(s.line, maxEvidenceBytes),
		Lock:    lock.String(),
		Denial:  s.refusal.denial(lock),
		Webhook: s.webhook,
	}
}

// maxStreaks bounds each list of streaks. Beyond it, locks are no longer told apart.
const maxStreaks = 16

// absorbs says whether s should take in other, in a list that already has the given length.
func (s *streak) absorbs(other *streak, length int) bool {
	return s.sameAs(other) || length >= maxStreaks && s.reason == other.reason
}

// history is the outcome of every streak that has ended.
type history []record

type record struct {
	streak
	outcome   Outcome
	losses    int
	silent    bool
	contended bool
	// episodes counts the streaks that passed, but for the effects of another failure. persisted says that one was long.
	episodes  int
	persisted bool
}

func (r *record) recurring() bool { return r.persisted || r.episodes >= persistent }

// ordinary says that the record holds only the odd conflict that any election has.
func (r *record) ordinary() bool { return r.conflict() && r.outcome == Passed && !r.recurring() }

func (h *history) add(r *record) {
	for i := range *h {
		if known := &(*h)[i]; known.outcome == r.outcome && known.silent == r.silent && known.origin == r.origin &&
			known.absorbs(&r.streak, len(*h)) {
			known.extend(&r.streak)
			known.losses += r.losses
			known.episodes += r.episodes
			known.persisted = known.persisted || r.persisted
			known.contended = known.contended || r.contended
			return
		}
	}
	*h = append(*h, *r)
}

func (h *history) incidents() []Incident {
	var incidents []Incident
	for _, r := range *h {
		if r.ordinary() {
			continue
		}
		incidents = append(incidents, Incident{
			Failure: r.failure(), Outcome: r.outcome, Losses: r.losses, Silent: r.silent, Contended: r.contended,
			Recurring: r.recurring(), Origin: r.origin,
		})
	}
	return incidents
}

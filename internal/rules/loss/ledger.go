// Package loss keeps the record of who led, and of how each term ended. It does no I/O.
package loss

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// Ledger is the stored record, brought up to date.
type Ledger struct {
	Terms, NewTerms   []v1alpha1.Term
	Losses, NewLosses []v1alpha1.Loss
	// dropped are the terms and losses that have just left those lists, for the history to count.
	dropped []v1alpha1.Episode
}

// Account adds what the snapshot shows to the guard's stored terms and losses. The same
// exit is never added twice, so it may be called any number of times, across restarts.
func Account(s *snapshot.Snapshot) Ledger {
	l := Ledger{Terms: slices.Clone(s.Guard.Status.Terms), Losses: slices.Clone(s.Guard.Status.Losses)}
	l.recordTerms(s)
	if !s.Evidence.Pending {
		for _, e := range s.Elections {
			for _, end := range l.endings(s, e) {
				l.settle(s, end)
			}
		}
	}
	l.blameAPIServer(s)
	l.timeVacancies()
	l.trimTerms(s)
	l.trimLosses(s)
	return l
}

func (l *Ledger) settle(s *snapshot.Snapshot, end ending) {
	firstLook := end.term != nil && !end.term.Ended
	if end.term != nil {
		end.term.Ended = true
	}
	var loss v1alpha1.Loss
	var lost bool
	switch {
	case end.Pod == nil:
		loss, lost = removedBySilence(s, end.term)
		// It had stopped leading before its pod was removed.
		if silence := end.withSilence(end.term.Since.Time, snapshot.HeldUntil(l.Terms, *end.term)).silence; silence != nil && silence.Timed && !silence.Unwatched {
			loss.Time = snapshot.Stamp(earlier(silence.From, loss.Time.Time))
		}
	case !l.recorded(s, end):
		loss, lost = classify(s, end)
		loss.Time = snapshot.Stamp(end.lostAt(s, l.successor(end.term)))
		if silence := end.silence; IsStall(loss) && end.unrenewed() > 0 && silence.Timed && loss.Time.After(silence.From) {
			loss.Unrenewed = &metav1.Duration{Duration: loss.Time.Sub(silence.From).Round(time.Second)}
		}
	}
	// A pod goes on reporting its last exit after that loss has left the list.
	age := s.Clock.Now.Sub(loss.Time.Time)
	if lost && age < s.LossRetention() && (firstLook || age < retention && !l.droppedSince(s, loss.Time.Add(-sameLoss))) {
		l.Losses, l.NewLosses = append(l.Losses, loss), append(l.NewLosses, loss)
	}
}

// timeVacancies gives each loss its time without a leader, once the next leader has been seen to take the lock.
func (l *Ledger) timeVacancies() {
	for i, loss := range l.Losses {
		if next := l.successor(l.lostTerm(loss)); loss.WithoutLeader == nil && next != nil && !next.Acquired.Time.Before(loss.Time.Time) {
			l.Losses[i].WithoutLeader = &metav1.Duration{Duration: next.Acquired.Sub(loss.Time.Time)}
		}
	}
}

// sameLoss is how far two datings of one loss may differ.
const sameLoss = 10 * time.Second

// recorded also catches a process that lost several locks at once, and an exit reported long after the takeover.
func (l *Ledger) recorded(s *snapshot.Snapshot, end ending) bool {
	return slices.ContainsFunc(l.Losses, func(loss v1alpha1.Loss) bool {
		sameRun := loss.PodUID == end.Pod.UID && loss.Container == end.Container && loss.Run == end.Index
		// A process that rejoins the election can lose more than once.
		return sameRun && (end.kind != overtaken || end.lostAt(s, l.successor(end.term)).Sub(loss.Time.Time).Abs() < sameLoss)
	})
}

// Within returns the losses of the last d.
func (l *Ledger) Within(s *snapshot.Snapshot, d time.Duration) []v1alpha1.Loss {
	return slices.DeleteFunc(slices.Clone(l.Losses), func(loss v1alpha1.Loss) bool { return s.Clock.ElapsedOrRequeue(loss.Time.Time, d) })
}

// IsStall reports whether a loss came of not hearing from the API server in time.
func IsStall(loss v1alpha1.Loss) bool {
	return slices.Contains([]v1alpha1.FindingReason{v1alpha1.ReasonAPITimeout, v1alpha1.ReasonAPIUnreachable}, v1alpha1.FindingReason(loss.Cause))
}

// Timeouts returns the losses that count toward a stretch, oldest first.
func (l *Ledger) Timeouts(s *snapshot.Snapshot) []v1alpha1.Loss {
	stalls := slices.DeleteFunc(l.Within(s, s.Guard.Spec.Stretch.WindowOrDefault()), func(loss v1alpha1.Loss) bool {
		return !IsStall(loss) || loss.Time.Before(&s.Guard.Status.Stretch.CountFrom) ||
			loss.Cause == v1alpha1.LossCause(v1alpha1.ReasonAPIUnreachable) && !l.recoveredFrom(s, loss)
	})
	// Where one pod or node is cut off, a quick takeover by its peer is the cure, and a stretch would delay it.
	nodes := map[string]bool{}
	for _, loss := range stalls {
		if loss.PeerHealthy {
			nodes[loss.Node] = true
		}
	}
	return slices.DeleteFunc(stalls, func(loss v1alpha1.Loss) bool { return loss.PeerHealthy && len(nodes) == 1 })
}

func (l *Ledger) recoveredFrom(s *snapshot.Snapshot, loss v1alpha1.Loss) bool {
	return slices.ContainsFunc(s.Elections, func(e *snapshot.Election) bool { return e.Key.String() == loss.Lock && e.Leader() != nil }) ||
		slices.ContainsFunc(l.Terms, func(term v1alpha1.Term) bool {
			return term.Lock == loss.Lock && term.PodUID != "" && !term.Since.Before(&loss.Time)
		})
}

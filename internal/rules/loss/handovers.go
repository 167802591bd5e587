package loss

import (
	"slices"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// recordHandovers dates the time without a leader in an orderly handover from the first renewal that the old leader missed.
// The LeaderElected condition changes only once a kubelet reports the exit, which a busy node does many seconds later.
func (l *Ledger) recordHandovers(s *snapshot.Snapshot, history *v1alpha1.History) {
	for _, e := range s.Elections {
		for _, silence := range e.History.Silences {
			unrenewed := snapshot.Interval{From: silence.From, To: silence.To}
			switch {
			case silence.Resumed || !silence.Timed || silence.Unwatched || e.History.Period == 0:
			case unrenewed.Length() < e.History.SilenceThreshold() || s.Clock.Now.Sub(silence.To) >= stallMemory:
			// A leader that cannot renew goes on leading until its deadline.
			case s.API.StalledDuring(unrenewed) || !l.handedOver(s, e, silence.Holder, unrenewed):
			case !idleDuring(history, unrenewed):
				addSpan(history, v1alpha1.EpisodeNoLeader, snapshot.Interval{From: silence.From.Add(e.History.Period), To: silence.To})
			}
		}
	}
}

// handedOver reports whether the holder's term has been judged, and to have ended without a loss.
func (l *Ledger) handedOver(s *snapshot.Snapshot, e *snapshot.Election, holder string, unrenewed snapshot.Interval) bool {
	for _, term := range slices.Backward(l.Terms) {
		if term.Lock == e.Key.String() && term.Holder == snapshot.HolderText(holder) {
			from := unrenewed.From.Add(-time.Second)
			return term.Ended && !l.lostDuring(from, unrenewed.To.Add(sameLoss)) && !l.droppedSince(s, from)
		}
	}
	return false
}

func idleDuring(history *v1alpha1.History, interval snapshot.Interval) bool {
	return slices.ContainsFunc(history.Episodes, func(e v1alpha1.Episode) bool {
		return e.Type == v1alpha1.EpisodeNoLeaderNeeded && e.From.Time.Before(interval.To) && (StillIdle(e) || e.End().After(interval.From))
	})
}

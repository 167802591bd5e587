package loss

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// History adds what a pass has found to the guard's stored history. conditions are those that the pass is about to store.
// attended is when an earlier process of LeaseGuard was last known to run, or zero.
func (l *Ledger) History(s *snapshot.Snapshot, conditions []metav1.Condition, attended time.Time) v1alpha1.History {
	history := s.Guard.Status.History.DeepCopy()
	if history.Since.IsZero() {
		history.Since = snapshot.Stamp(s.Clock.Now)
	}
	expire(history, s.Clock.Now)
	down := downtime(s, history, attended)
	if down.Length() >= lock.MinSilence {
		addSpan(history, v1alpha1.EpisodeNotObserved, down)
	}
	recordStalls(s, history)
	l.recordGaps(s, history)
	was, now := meta.FindStatusCondition(s.Guard.Status.Conditions, v1alpha1.ConditionLeaderElected), meta.FindStatusCondition(conditions, v1alpha1.ConditionLeaderElected)
	if was != nil && now != nil {
		l.recordCondition(s, history, was, now, down)
		recordIdleness(s, history, was, now)
	}
	l.recordVacancies(s, history)
	l.recordHandovers(s, history)
	for _, episode := range l.dropped {
		addInstant(history, episode)
	}
	bound(history)
	return *history
}

// downtime is the time before this process began in which LeaseGuard is not known to have run.
func downtime(s *snapshot.Snapshot, history *v1alpha1.History, attended time.Time) snapshot.Interval {
	down := snapshot.Interval{From: snapshot.Latest(attended, history.Since.Time), To: s.API.WatchingSince}
	for _, e := range history.Episodes {
		if attended.IsZero() && e.End().Before(down.To.Add(time.Second)) {
			down.From = snapshot.Latest(down.From, e.End())
		}
	}
	return down
}

// stallMemory keeps a replica that takes over from adding the stalls that only it had, as a standby, long ago.
const stallMemory = 5 * time.Minute

func recordStalls(s *snapshot.Snapshot, history *v1alpha1.History) {
	stalls := s.API.Stalls
	if len(stalls) > 0 && s.API.HealthySince.IsZero() {
		// The last one has yet to end.
		stalls = stalls[:len(stalls)-1]
		s.Clock.RequeueAfter(time.Second)
	}
	for _, stall := range stalls {
		if stall.Length() >= lock.MinSilence && s.Clock.Now.Sub(stall.To) < stallMemory {
			addSpan(history, v1alpha1.EpisodeAPIStall, stall)
		}
	}
}

// recordCondition adds the time for which LeaderElected was False or Unknown, once that is over.
func (l *Ledger) recordCondition(s *snapshot.Snapshot, history *v1alpha1.History, was, now *metav1.Condition, down snapshot.Interval) {
	if was.Status == now.Status {
		return
	}
	span := snapshot.Interval{From: was.LastTransitionTime.Time, To: snapshot.Stamp(s.Clock.Now).Time}
	if was.Status == metav1.ConditionUnknown && span.Length() >= lock.MinSilence {
		addSpan(history, v1alpha1.EpisodeNotObserved, span)
	}
	if was.Status != metav1.ConditionFalse {
		return
	}
	var began time.Time
	for _, term := range l.Terms {
		began = snapshot.Latest(began, Began(term).Time)
	}
	switch {
	case !began.Before(span.From):
		span.To = earlier(began, span.To)
	case now.Reason == v1alpha1.ElectionHeld && len(l.NewTerms) == 0:
		// The same leader has renewed after all.
		return
	}
	// Leaders may have come and gone while LeaseGuard was not running.
	if down.Length() >= lock.MinSilence && down.From.After(span.From) && !slices.ContainsFunc(l.Terms, func(t v1alpha1.Term) bool { return t.Acquired.After(down.To) }) {
		span.To = earlier(down.From, span.To)
	}
	addSpan(history, v1alpha1.EpisodeNoLeader, span)
}

// recordVacancies adds the time after each loss. The condition misses that of an API stall, in which nothing can be stored.
func (l *Ledger) recordVacancies(s *snapshot.Snapshot, history *v1alpha1.History) {
	for _, loss := range l.Losses {
		if loss.WithoutLeader != nil {
			addSpan(history, v1alpha1.EpisodeNoLeader, snapshot.Interval{From: loss.Time.Time, To: loss.Time.Add(loss.WithoutLeader.Duration)})
		} else if next := l.successor(l.lostTerm(loss)); next != nil && Began(*next).Time.Before(s.Clock.Now) {
			addSpan(history, v1alpha1.EpisodeNotObserved, snapshot.Interval{From: loss.Time.Time, To: Began(*next).Time})
		}
	}
}

// recordIdleness notes when a target is scaled to zero, since the condition stays True and keeps its time.
func recordIdleness(s *snapshot.Snapshot, history *v1alpha1.History, was, now *metav1.Condition) {
	switch {
	case was.Reason == now.Reason:
	case now.Reason == v1alpha1.ElectionNoLeaderNeeded:
		insert(history, v1alpha1.Episode{Type: v1alpha1.EpisodeNoLeaderNeeded, From: snapshot.Stamp(s.Clock.Now)})
	case was.Reason == v1alpha1.ElectionNoLeaderNeeded:
		idle := snapshot.Interval{From: IdleSince(history), To: snapshot.Stamp(s.Clock.Now).Time}
		history.Episodes = slices.DeleteFunc(history.Episodes, StillIdle)
		addSpan(history, v1alpha1.EpisodeNoLeaderNeeded, idle)
	}
}

// StillIdle recognises the episode of a target that needs no leader now.
func StillIdle(e v1alpha1.Episode) bool {
	return e.Type == v1alpha1.EpisodeNoLeaderNeeded && e.To.IsZero()
}

// IdleSince is when a target that needs no leader ceased to need one, as far as the history goes back.
func IdleSince(history *v1alpha1.History) time.Time {
	if i := slices.IndexFunc(history.Episodes, StillIdle); i >= 0 {
		return history.Episodes[i].From.Time
	}
	return history.Since.Time
}

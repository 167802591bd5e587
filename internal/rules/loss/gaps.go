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

// Gap is a time between two renewals of one term's record.
type Gap struct {
	snapshot.Interval
	// Survived means that the present leader led before it, and has been seen to go on after it.
	Survived bool
	// Unwatched means that LeaseGuard may have missed renewals within it.
	Unwatched bool
}

// Gaps returns an election's latest gaps, oldest first.
func Gaps(s *snapshot.Snapshot, e *snapshot.Election) (gaps []Gap) {
	for _, gap := range e.History.Gaps() {
		if gap.Current && !gap.Confirmed && s.Clock.Now.Before(e.History.Expiry(e.Lock)) {
			// The next renewal is routine, and wakes no pass.
			s.Clock.RequeueAfter(2 * time.Second)
		}
		gaps = append(gaps, Gap{snapshot.Interval{From: gap.From, To: gap.To}, gap.Current && gap.Confirmed && !restartedSince(e, gap.LastRenewal), gap.Unwatched})
	}
	return gaps
}

// restartedSince recognises a new process that reuses its identity, and so resumes the record.
func restartedSince(e *snapshot.Election, renewal time.Time) bool {
	return e.HolderPod != nil && !renewal.IsZero() && !lock.ParseIdentity(e.Record.Holder).Unique &&
		slices.ContainsFunc(workload.Runs(e.HolderPod, e.Container), func(run workload.Run) bool { return run.Started.After(renewal) })
}

// recordGaps adds the gaps that the present leaders survived.
func (l *Ledger) recordGaps(s *snapshot.Snapshot, history *v1alpha1.History) {
	for _, e := range s.Elections {
		stretched, survived := e.HolderPod != nil && workload.Stretched(e.HolderPod), v1alpha1.EpisodeSurvived
		if stretched {
			survived = v1alpha1.EpisodeSurvivedStretched
		}
		for _, gap := range Gaps(s, e) {
			switch {
			// Without its pod, it is not known whether the leader is stretched, or even the target's.
			case !gap.Survived || e.HolderPod == nil || l.lostDuring(gap.From, gap.To):
			case !gap.Unwatched:
				addSpan(history, survived, gap.Interval)
				noteCall(history, callOf(s, e, gap, stretched))
			case s.API.StalledDuring(gap.Interval):
				addSpan(history, v1alpha1.EpisodeKeptLeading, gap.Interval)
			}
		}
	}
	// A kubelet may report a restart only after the new process has renewed under the old identity.
	history.Episodes = slices.DeleteFunc(history.Episodes, func(e v1alpha1.Episode) bool {
		return IsSurvival(e.Type) && e.Times() == 1 && l.lostDuring(e.From.Time, e.End())
	})
	if call := history.ClosestCall; call != nil && l.lostDuring(call.Ended.Add(-call.Gap.Duration), call.Ended.Time) {
		history.ClosestCall = nil
	}
}

// IsSurvival reports whether an episode is one through which the leader kept its lock.
func IsSurvival(kind v1alpha1.EpisodeType) bool {
	return kind == v1alpha1.EpisodeSurvived || kind == v1alpha1.EpisodeSurvivedStretched || kind == v1alpha1.EpisodeKeptLeading
}

func (l *Ledger) lostDuring(from, to time.Time) bool {
	return slices.ContainsFunc(l.Losses, func(loss v1alpha1.Loss) bool {
		return !loss.Time.Time.Before(from.Truncate(time.Second)) && loss.Time.Time.Before(to)
	})
}

func callOf(s *snapshot.Snapshot, e *snapshot.Election, gap Gap, stretched bool) *v1alpha1.ClosestCall {
	call := &v1alpha1.ClosestCall{Ended: rounded(gap.To), Gap: metav1.Duration{Duration: gap.Length().Round(time.Second)}, Stretched: stretched}
	if deadline, period := s.RenewDeadline(e), s.RetryPeriod(e); deadline > 0 && period > 0 {
		call.Limit = &metav1.Duration{Duration: (deadline + period).Round(time.Second)}
	}
	return call
}

// noteCall compares gaps by their share of the limit where both have one, and else by their length.
func noteCall(history *v1alpha1.History, call *v1alpha1.ClosestCall) {
	switch closest := history.ClosestCall; {
	case call.Ended.Before(&history.Since):
	case closest == nil:
		history.ClosestCall = call
	case call.Ended.Sub(closest.Ended.Time).Abs() <= time.Second && (call.Gap.Duration-closest.Gap.Duration).Abs() <= time.Second:
		// The same gap, on another lock or as another replica timed it.
	case call.Limit != nil && closest.Limit != nil:
		if call.Gap.Seconds()*closest.Limit.Seconds() > closest.Gap.Seconds()*call.Limit.Seconds() {
			history.ClosestCall = call
		}
	case call.Gap.Duration > closest.Gap.Duration:
		history.ClosestCall = call
	}
}

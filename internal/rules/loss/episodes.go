package loss

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

const (
	retention = 14 * 24 * time.Hour
	// maxOfOneKind keeps a crash loop from filling `kubectl describe`.
	maxOfOneKind = 8
	// Loop is the longest pause within a crash loop: the kubelet waits up to five minutes, and the lease has to run out.
	Loop = 10 * time.Minute
)

func rounded(t time.Time) metav1.Time { return snapshot.Stamp(t.Round(time.Second)) }

func alike(a, b *v1alpha1.Episode) bool { return a.Type == b.Type && a.Cause == b.Cause }

func insert(history *v1alpha1.History, episode v1alpha1.Episode) {
	history.Episodes = append(history.Episodes, episode)
	slices.SortStableFunc(history.Episodes, func(a, b v1alpha1.Episode) int { return a.From.Compare(b.From.Time) })
}

// addSpan records a time once, however often it is given: a span that overlaps a recorded one only lengthens it.
func addSpan(history *v1alpha1.History, kind v1alpha1.EpisodeType, interval snapshot.Interval) {
	span := v1alpha1.Episode{Type: kind, From: rounded(interval.From), To: rounded(interval.To)}
	if !span.To.After(span.From.Time) || !span.To.After(history.Since.Time) {
		return
	}
	from, to := span.From.Time, span.To.Time
	var count int32
	var pauses time.Duration
	var others []v1alpha1.Episode
	for _, e := range history.Episodes {
		switch {
		case !alike(&e, &span) || e.From.After(to) || e.End().Before(from):
			others = append(others, e)
		case !from.Before(e.From.Time) && !to.After(e.End()):
			return
		default:
			count, pauses = count+e.Times()-1, pauses+e.End().Sub(e.From.Time)-e.Length()
			span.From.Time, span.To.Time = earlier(e.From.Time, span.From.Time), snapshot.Latest(e.End(), span.To.Time)
		}
	}
	if count > 0 {
		span.Count, span.Total = count+1, &metav1.Duration{Duration: span.To.Sub(span.From.Time) - pauses}
	}
	history.Episodes = others
	insert(history, span)
}

// addInstant counts a term, loss or action that has left its list. Those of one loop take one episode.
func addInstant(history *v1alpha1.History, instant v1alpha1.Episode) {
	// A loss from before the record began is kept all the same, so that it is not taken for a new one.
	if instant.From.Before(&history.Since) && instant.Type != v1alpha1.EpisodeLost {
		return
	}
	for i := range history.Episodes {
		if e := &history.Episodes[i]; alike(e, &instant) && !instant.From.Before(&e.From) && instant.From.Sub(e.End()) <= Loop {
			merge(e, &instant)
			return
		}
	}
	insert(history, instant)
}

func merge(into, later *v1alpha1.Episode) {
	total := into.Length() + later.Length()
	into.To, into.Count = metav1.NewTime(snapshot.Latest(into.End(), later.End())), into.Times()+later.Times()
	if total > 0 {
		into.Total = &metav1.Duration{Duration: total}
	}
}

// bound merges episodes of the commonest kind until the list is short enough, so that a crash loop costs only its own detail.
func bound(history *v1alpha1.History) {
	for len(history.Episodes) > 0 {
		episodes := history.Episodes
		oldest := oldestOfCommonest(episodes, func(e v1alpha1.Episode) (string, bool) { return string(e.Type) + "/" + string(e.Cause), true })
		var kind []int
		for i := range episodes {
			if alike(&episodes[i], &episodes[oldest]) {
				kind = append(kind, i)
			}
		}
		switch {
		case len(kind) <= maxOfOneKind && len(episodes) <= v1alpha1.MaxEpisodes:
			return
		case len(kind) == 1:
			forget(history, 0)
		default:
			first, second := closestPair(episodes, kind)
			merge(&episodes[first], &episodes[second])
			history.Episodes = slices.Delete(episodes, second, second+1)
		}
	}
}

// closestPair takes the oldest pair within a loop, and else the two that are nearest. It spares the latest two if it can.
func closestPair(episodes []v1alpha1.Episode, among []int) (first, second int) {
	among = among[:max(2, len(among)-2)]
	var least time.Duration
	for n := 1; n < len(among); n++ {
		if pause := max(episodes[among[n]].From.Sub(episodes[among[n-1]].End()), Loop); n == 1 || pause < least {
			first, second, least = among[n-1], among[n], pause
		}
	}
	return first, second
}

// forget drops an episode. The record is then complete only from its end.
func forget(history *v1alpha1.History, i int) {
	history.Since.Time = snapshot.Latest(history.Since.Time, history.Episodes[i].End().Add(time.Second))
	history.Episodes = slices.Delete(history.Episodes, i, i+1)
}

// expire asks for no pass of its own: what is too old goes with the next one.
func expire(history *v1alpha1.History, now time.Time) {
	for i := range slices.Backward(history.Episodes) {
		if now.Sub(history.Episodes[i].End()) > retention {
			forget(history, i)
		}
	}
	if call := history.ClosestCall; call != nil && now.Sub(call.Ended.Time) > retention {
		// Lesser gaps since then were not kept as calls, so the longest that has an episode of its own stands in.
		history.ClosestCall = nil
		for _, e := range history.Episodes {
			if stretched := e.Type == v1alpha1.EpisodeSurvivedStretched; (stretched || e.Type == v1alpha1.EpisodeSurvived) && e.Times() == 1 {
				noteCall(history, &v1alpha1.ClosestCall{Ended: e.To, Gap: metav1.Duration{Duration: e.Length()}, Stretched: stretched})
			}
		}
	}
}

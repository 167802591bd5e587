// Package timeline joins the statuses of many guards into one history. It does no I/O.
package timeline

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

// Source is a guard as stored.
type Source struct {
	Guard *v1alpha1.LeaseGuard
	// Stale means that no LeaseGuard maintains its status. Attended is when one last did, or zero if that is not known.
	Stale    bool
	Attended time.Time
}

// Timeline is what happened to some controllers between two times.
type Timeline struct {
	From        metav1.Time  `json:"from"`
	To          metav1.Time  `json:"to"`
	Controllers []Controller `json:"controllers"`
	Incidents   []Incident   `json:"incidents"`
	Totals      Totals       `json:"totals"`
}

// Totals add up the entries of one controller or of all. They leave out whatever is not known.
type Totals struct {
	// APIStalls counts each stall once, however many controllers it hit. A controller's own totals have none.
	APIStalls     int32           `json:"apiStalls,omitempty"`
	APIStalled    metav1.Duration `json:"apiStalled,omitzero"`
	Losses        int32           `json:"losses"`
	Survived      int32           `json:"survived"`
	NewLeaders    int32           `json:"newLeaders"`
	Actions       int32           `json:"actions"`
	WithoutLeader metav1.Duration `json:"withoutLeader"`
	// IncludesEarlier means that a merged entry began before the timeline does, and is counted whole.
	IncludesEarlier bool `json:"includesEarlier,omitempty"`
}

// Build returns the timeline of the guards' targets, in order of namespace and name.
func Build(sources []Source, window snapshot.Interval) Timeline {
	t := Timeline{From: snapshot.Stamp(window.From), To: snapshot.Stamp(window.To), Controllers: make([]Controller, len(sources))}
	window = snapshot.Interval{From: t.From.Time, To: t.To.Time}
	for i, source := range sources {
		t.Controllers[i] = controllerOf(source, window)
	}
	slices.SortFunc(t.Controllers, func(a, b Controller) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Guard, b.Guard))
	})
	t.Incidents = incidentsOf(t.Controllers)
	for i := range t.Controllers {
		c := &t.Controllers[i]
		for j := range c.Entries {
			c.Totals.add(&c.Entries[j], window)
			t.Totals.add(&c.Entries[j], window)
		}
	}
	t.Totals.addStalls(t.Incidents, window)
	return t
}

func (t *Totals) add(e *Entry, window snapshot.Interval) {
	switch {
	case e.Type == v1alpha1.EpisodeLost:
		t.Losses += e.Times()
	case e.Survival():
		t.Survived += e.Times()
	case e.Type == v1alpha1.EpisodeNewLeader:
		t.NewLeaders += e.Times()
	case e.Type == v1alpha1.EpisodeNoLeader:
		t.WithoutLeader.Duration += lengthWithin(&e.Episode, window)
	case IsAction(e.Type):
		t.Actions += e.Times()
	default:
		return
	}
	t.IncludesEarlier = t.IncludesEarlier || e.Times() > 1 && e.From.Time.Before(window.From)
}

// addStalls counts a stall once where one guard has merged it with others, and a younger guard has not.
func (t *Totals) addStalls(incidents []Incident, window snapshot.Interval) {
	var merged snapshot.Interval
	for _, incident := range incidents {
		if incident.Type != v1alpha1.EpisodeAPIStall || spanOf(&incident.Episode).Overlap(merged) > 0 {
			continue
		}
		if incident.Times() > 1 {
			merged = spanOf(&incident.Episode)
			t.IncludesEarlier = t.IncludesEarlier || merged.From.Before(window.From)
		}
		t.APIStalls += incident.Times()
		t.APIStalled.Duration += lengthWithin(&incident.Episode, window)
	}
}

func lengthWithin(e *v1alpha1.Episode, window snapshot.Interval) time.Duration {
	if e.Times() > 1 {
		return e.Length()
	}
	return window.Overlap(spanOf(e))
}

func spanOf(e *v1alpha1.Episode) snapshot.Interval {
	return snapshot.Interval{From: e.From.Time, To: e.End()}
}

// IsAction reports whether a type is that of something that LeaseGuard did. Any that this release does not know is taken for one.
func IsAction(kind v1alpha1.EpisodeType) bool {
	return !loss.IsSurvival(kind) && !slices.Contains([]v1alpha1.EpisodeType{
		v1alpha1.EpisodeAPIStall, v1alpha1.EpisodeNoLeader, v1alpha1.EpisodeNoLeaderNeeded, v1alpha1.EpisodeNotObserved,
		v1alpha1.EpisodeNewLeader, v1alpha1.EpisodeLost, Stall, Unreachable, NotRecorded, Stale,
	}, kind)
}

package timeline

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

// Types that only a timeline has.
const (
	// Stall is a time without renewals: as an entry, one that ended in a loss; as an incident, one with no APIStall on record.
	Stall v1alpha1.EpisodeType = "Stall"
	// Unreachable is an APIStall of LeaseGuard's own calls that no controller is known to have shared.
	Unreachable v1alpha1.EpisodeType = "Unreachable"
	// Unaffected is the outcome of a stall for a leader that has no deadline.
	Unaffected v1alpha1.EpisodeType = "Unaffected"
	// NotRecorded is the time before a guard's history begins.
	NotRecorded v1alpha1.EpisodeType = "NotRecorded"
	// Stale is the time since LeaseGuard stopped running.
	Stale v1alpha1.EpisodeType = "Stale"
)

// Controller is one guard's target. It had a leader wherever no entry says otherwise.
type Controller struct {
	Namespace string `json:"namespace"`
	Guard     string `json:"guard"`
	Target    string `json:"target"`
	// Leaders are the pods that lead now, if that is known.
	Leaders []string `json:"leaders,omitempty"`
	Entries []Entry  `json:"entries"`
	Totals  Totals   `json:"totals"`
}

// Entry is something that happened to a controller.
type Entry struct {
	v1alpha1.Episode `json:",inline"`
	// Pod is the one that took or lost a lock, while the status still names it.
	Pod string `json:"pod,omitempty"`
	// Ongoing means that it had not ended when the timeline does.
	Ongoing bool `json:"ongoing,omitempty"`
	// Shared marks a KeptLeading entry whose stall other controllers are known to have had too.
	Shared bool `json:"shared,omitempty"`
	// Unaffected marks an APIStall through which the present leader held its locks for life.
	Unaffected bool `json:"unaffected,omitempty"`
}

// Survival reports whether the leader is known to have sat through a stall.
func (e *Entry) Survival() bool {
	return loss.IsSurvival(e.Type) && (e.Type != v1alpha1.EpisodeKeptLeading || e.Shared)
}

func between(kind v1alpha1.EpisodeType, from, to time.Time) v1alpha1.Episode {
	return v1alpha1.Episode{Type: kind, From: snapshot.Stamp(from), To: snapshot.Stamp(to)}
}

func controllerOf(source Source, window snapshot.Interval) Controller {
	guard := source.Guard
	c := Controller{Namespace: guard.Namespace, Guard: guard.Name, Target: guard.Spec.TargetRef.String(), Entries: recorded(&guard.Status)}
	known := snapshot.Interval{From: cmp.Or(guard.Status.History.Since.Time, window.To), To: window.To}
	if known.From.After(window.From) {
		c.Entries = append(c.Entries, Entry{Episode: between(NotRecorded, window.From, known.From)})
	}
	if source.Stale {
		known.To = cmp.Or(source.Attended, lastRecorded(&guard.Status, c.Entries, window.To))
		c.Entries = append(c.Entries, Entry{Episode: between(Stale, known.To, window.To), Ongoing: true})
	}
	if present, found := presentState(&guard.Status, known.To); found {
		c.Entries = append(c.Entries, Entry{Episode: present, Ongoing: !source.Stale})
	} else if !source.Stale {
		c.Leaders = leaders(&guard.Status)
	}
	c.Entries = slices.DeleteFunc(c.Entries, func(e Entry) bool {
		// The API server's time is known only to a second or two.
		return e.End().Before(window.From) || e.From.After(window.To.Add(slack))
	})
	slices.SortStableFunc(c.Entries, func(a, b Entry) int { return a.From.Compare(b.From.Time) })
	return c
}

// recorded returns all that a status has of the past.
func recorded(status *v1alpha1.LeaseGuardStatus) []Entry {
	entries := []Entry{}
	for _, l := range status.Losses {
		if l.Unrenewed != nil {
			entries = append(entries, Entry{Episode: between(Stall, l.Time.Add(-l.Unrenewed.Duration), l.Time.Time), Pod: l.Pod})
		}
		entries = append(entries, Entry{Type: v1alpha1.EpisodeLost, Cause: l.Cause, From: l.Time, Pod: l.Pod})
		// The history has the later ones.
		if since := status.History.Since; l.WithoutLeader != nil && (since.IsZero() || !l.Time.Add(l.WithoutLeader.Duration).After(since.Time)) {
			entries = append(entries, Entry{Episode: between(v1alpha1.EpisodeNoLeader, l.Time.Time, l.Time.Add(l.WithoutLeader.Duration))})
		}
	}
	for _, episode := range status.History.Episodes {
		if !loss.StillIdle(episode) {
			entries = append(entries, Entry{Episode: episode, Unaffected: episode.Type == v1alpha1.EpisodeAPIStall && leadsForLifeSince(status, episode.From.Time)})
		}
	}
	for _, action := range status.Actions {
		entries = append(entries, Entry{Type: v1alpha1.EpisodeType(action.Type), From: action.Time})
	}
	for _, term := range status.Terms {
		entries = append(entries, Entry{Type: v1alpha1.EpisodeNewLeader, From: loss.Began(term), Pod: term.Pod})
	}
	return entries
}

// leadsForLifeSince reports whether every lock is held for life, in a term that began by then and still lasts.
func leadsForLifeSince(status *v1alpha1.LeaseGuardStatus, t time.Time) bool {
	return len(status.Locks) > 0 && !slices.ContainsFunc(status.Locks, func(l v1alpha1.LockStatus) bool {
		term := snapshot.LastTerm(status.Terms, lock.Key{Kind: l.Kind, Namespace: l.Namespace, Name: l.Name})
		return l.Kind != v1alpha1.KindConfigMap || l.LeaseDurationSeconds > 0 || term == nil || term.Ended || loss.Began(*term).After(t)
	})
}

// lastRecorded is the latest time at which the status shows LeaseGuard at work.
func lastRecorded(status *v1alpha1.LeaseGuardStatus, entries []Entry, now time.Time) time.Time {
	last := status.History.Since.Time
	for _, e := range entries {
		if e.End().Before(now) {
			last = snapshot.Latest(last, e.End())
		}
	}
	for _, condition := range status.Conditions {
		last = snapshot.Latest(last, condition.LastTransitionTime.Time)
	}
	return last
}

// presentState returns an episode that has yet to end, unless every lock has a leader.
func presentState(status *v1alpha1.LeaseGuardStatus, now time.Time) (v1alpha1.Episode, bool) {
	until := func(kind v1alpha1.EpisodeType, from time.Time) (v1alpha1.Episode, bool) {
		return between(kind, from, snapshot.Latest(from, now)), true
	}
	switch elected := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionLeaderElected); {
	case elected == nil:
		return v1alpha1.Episode{}, false
	case elected.Status == metav1.ConditionUnknown:
		return until(v1alpha1.EpisodeNotObserved, elected.LastTransitionTime.Time)
	case elected.Status == metav1.ConditionFalse:
		return until(v1alpha1.EpisodeNoLeader, vacantSince(status, elected.LastTransitionTime.Time))
	case elected.Reason == v1alpha1.ElectionNoLeaderNeeded:
		return until(v1alpha1.EpisodeNoLeaderNeeded, cmp.Or(loss.IdleSince(&status.History), now))
	}
	return v1alpha1.Episode{}, false
}

// vacantSince goes back to a loss that no leader has followed: in an API stall, the condition changes only afterwards.
func vacantSince(status *v1alpha1.LeaseGuardStatus, since time.Time) time.Time {
	if count := len(status.Losses); count > 0 {
		last := status.Losses[count-1]
		followed := slices.ContainsFunc(status.Terms, func(term v1alpha1.Term) bool { return term.Lock == last.Lock && !term.Ended })
		if !followed && last.WithoutLeader == nil && last.Time.Time.Before(since) {
			since = last.Time.Time
		}
	}
	for _, e := range status.History.Episodes {
		if e.Type == v1alpha1.EpisodeNoLeader || e.Type == v1alpha1.EpisodeNoLeaderNeeded {
			since = snapshot.Latest(since, e.End())
		}
	}
	return since
}

func leaders(status *v1alpha1.LeaseGuardStatus) (pods []string) {
	seen := map[string]bool{}
	for _, term := range slices.Backward(status.Terms) {
		if !seen[term.Lock] && !term.Ended && term.Pod != "" {
			pods = append(pods, term.Pod)
		}
		seen[term.Lock] = true
	}
	slices.Sort(pods)
	return slices.Compact(pods)
}

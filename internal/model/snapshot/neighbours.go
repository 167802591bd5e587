package snapshot

import (
	"cmp"
	"slices"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
)

// TrackedGuard is a guard with its locks as last seen.
type TrackedGuard struct {
	*v1alpha1.LeaseGuard
	Locks []TrackedLock
	// Current means that this replica leads, and its last pass brought the status up to date.
	Current bool
}

// TrackedLock is a lock with its history, and its leader's renew deadline if that is known.
type TrackedLock struct {
	lock.Lock
	History       lock.History
	RenewDeadline time.Duration
}

// TargetName is how a Neighbour names a guard's target.
func TargetName(guard *v1alpha1.LeaseGuard) string {
	return guard.Namespace + "/" + guard.Spec.TargetRef.Name
}

// Neighbour is another target's election.
type Neighbour struct {
	Target string
	// Stalls are the times when its leader did not renew.
	Stalls []NeighbourStall
	// Renewing is when it is known to have been watched, with a leader on Node.
	Renewing Interval
	Node     string
}

// NeighbourStall is a time in which a leader on a node did not renew.
type NeighbourStall struct {
	Interval
	Node string
}

// AsNeighbour describes one of a target's locks to other guards. The terms say where each holder ran.
func (g TrackedGuard) AsNeighbour(l TrackedLock, now time.Time) Neighbour {
	current, history, terms := l.Lock, l.History, g.Status.Terms
	nodeOf := func(holder string) string {
		text := HolderText(holder)
		if i := slices.IndexFunc(terms, func(term v1alpha1.Term) bool { return term.Holder == text }); i >= 0 {
			return terms[i].Node
		}
		return ""
	}
	neighbour := Neighbour{Target: TargetName(g.LeaseGuard), Node: nodeOf(current.Record.Holder)}
	if history.Renewing {
		neighbour.Renewing = Interval{From: history.Began, To: history.RenewedAt}
	}
	for _, silence := range history.AllSilences(current) {
		gap := Interval{From: silence.From, To: cmp.Or(silence.To, now)}
		if !silence.Timed || silence.Unwatched || gap.Length() < history.SilenceThreshold() {
			continue
		}
		if node := nodeOf(silence.Holder); node != "" {
			neighbour.Stalls = append(neighbour.Stalls, NeighbourStall{Interval: gap, Node: node})
		}
	}
	return neighbour
}

package ledger

import (
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Presence is what the controller's connections say of its process.
type Presence int

// What the bridge knows of the process.
const (
	// Connected means that a connection that has carried a call on the Lease is open.
	Connected Presence = iota
	// Disconnected means that none is. The process may be alive.
	Disconnected
	// Dead means that the last one ended as only the end of a process ends it.
	Dead
)

// claim is a write that the controller asked for and that names a holder and a duration.
type claim struct {
	lease *Lease
	// at is when it was last planned.
	at time.Time
}

// rival is the latest record that the controller did not ask for. Its writer may lead until it expires.
type rival struct {
	holder string
	until  time.Time
}

// Called takes note of a call on an open connection.
func (l *Ledger) Called() { l.presence = Connected }

// Left takes note that the process may have exited. The next one may reuse its identity,
// and must not lead on its writes, since the Lease may by then have been released.
func (l *Ledger) Left(presence Presence) {
	l.End()
	l.departures++
	if l.presence = presence; presence == Dead && l.hangsUp() {
		l.presence = Disconnected
	}
}

// hangsUp reports whether the controller drops its connection between writes as a habit.
func (l *Ledger) hangsUp() bool { return l.hangUps >= 2 }

// Stop takes note that the bridge was told to stop, and keeps the calls under way from being answered or repeated.
// Alone means that no connection of any kind is open.
func (l *Ledger) Stop(alone bool) {
	l.Left(l.presence)
	l.stopping, l.podEnded = true, alone && l.presence == Dead
}

// HandBack returns the write that ends the long duration, or nil if none is due.
//
// Neither sign of death is enough for a release: the kubelet also stops a sidecar when the grace period runs out, and a
// connection can be reset. Short of both, the controller's own duration goes back, which keeps every promise made to it.
func (l *Ledger) HandBack(now time.Time) *Lease {
	own := l.ownTerm(now)
	switch {
	case own == nil:
		return nil
	case l.podEnded:
		return withSpec(l.seen, released(l.seen, now))
	case !l.stopping && (l.presence == Connected || l.releasing), recordOf(l.seen).duration <= recordOf(own).duration:
		return nil
	}
	if l.debt != nil {
		l.debt.bound = now
	}
	return withSpec(l.seen, own)
}

// ownTerm returns the controller's latest renewal, if the stored record is its own and no namesake relies on it.
// A namesake, such as a StatefulSet's next pod, continues the same term. Only the time of a renewal tells the two apart.
func (l *Ledger) ownTerm(now time.Time) *Lease {
	if l.seen == nil || l.seen.Spec.Strategy != nil || !l.claimed(l.seen) {
		return nil
	}
	term := recordOf(l.seen).term
	if l.rival.holder == term.holder && now.Before(l.rival.until) {
		return nil
	}
	latest := l.seen
	for _, c := range l.claims {
		if recordOf(c.lease).term == term && !renews(latest, c.lease) {
			latest = c.lease
		}
	}
	return latest
}

func (l *Ledger) claim(asked *Lease, now time.Time) {
	if record := recordOf(asked); record.holder != "" && record.duration > 0 {
		expired := func(c claim) bool { return now.Sub(c.at) > l.duration }
		l.claims = append(slices.DeleteFunc(l.claims, expired), claim{lease: asked, at: now})
	}
}

func (l *Ledger) claimed(lease *Lease) bool { return l.claimOf(lease) != nil }

// claimOf returns the write that the controller asked for and that led to this record, or nil.
func (l *Ledger) claimOf(lease *Lease) *Lease {
	if lease == nil || lease.Spec.RenewTime == nil {
		return nil
	}
	for _, c := range slices.Backward(l.claims) {
		if recordOf(c.lease).term == recordOf(lease).term && c.lease.Spec.RenewTime.Equal(lease.Spec.RenewTime) {
			return c.lease
		}
	}
	return nil
}

// released is the record that the operator writes. A test holds the two together, so that the sidecar need not link the operator's types.
func released(held *Lease, now time.Time) *Lease {
	stamp := metav1.NewMicroTime(now)
	spec := coordinationv1.LeaseSpec{LeaseDurationSeconds: new(int32(1)), AcquireTime: &stamp, RenewTime: &stamp, LeaseTransitions: new(recordOf(held).transitions)}
	if !slices.ContainsFunc(held.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return strings.HasPrefix(entry.Manager, "Kubernetes Java Client")
	}) {
		spec.HolderIdentity = new("")
	}
	return &Lease{Spec: spec}
}

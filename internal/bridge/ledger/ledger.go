// Package ledger holds the bridge's decisions about one Lease. It does no I/O and reads no clock.
//
// A successful renewal promises its sender L seconds of exclusivity, L being the duration it asked for.
// Standbys stay out for the recorded duration D after a write that changed the record. So the
// ledger answers in the API server's place only while
//
//	now + L + margin <= (when the last confirmed write was sent) + D
//
// Some standbys count D from the record's renewTime, so that takes the place of the sending if it is earlier.
package ledger

import "time"

const (
	// maxPatience is how long the API server gets before the ledger answers in its place.
	maxPatience = time.Second
	// Haste is all that a call gets past the bound. It lets a recovered API server be noticed.
	Haste = 500 * time.Millisecond
)

// margin covers the two hasty calls of a release on exit, a second to spare, and clocks that differ in rate by 1%.
func margin(recorded time.Duration) time.Duration { return 2*Haste + time.Second + recorded/100 }

// Ledger is what the bridge knows of a Lease. Times are on one monotonic clock. It is not safe for concurrent use.
type Ledger struct {
	duration time.Duration
	// seen is the API server's latest word, and changed is when its record was first seen.
	seen    *Lease
	changed time.Time
	// confirmed is the last confirmed write of seen's term, if it may be built on.
	confirmed *confirmation
	// endings counts what ended a term, so that a late reply cannot revive one.
	endings uint64
	// writes counts the controller's writes.
	writes uint64
	// debt is set while the controller may be leading on the bridge's word alone.
	debt *debt
	// steady means that no call has failed since the controller last saw a write succeed.
	steady bool
	// acknowledged is the last renewal of the confirmed term that the ledger answered, and shown what the controller last saw.
	acknowledged, shown *Lease
	ownSeconds          *int32
	// patches means that the controller's last write was a patch, and woken that shown gives an early expiry for another's record.
	patches, woken bool

	presence Presence
	// stopping means that the bridge was told to stop, and podEnded that the controller was dead by then.
	stopping, podEnded bool
	// departures counts the times that the controller's process may have exited, and departuresAtWrite is that count at its last write.
	departures, departuresAtWrite uint64
	// hangUps counts its writes in a row that each came after a departure.
	hangUps int
	// claims are the controller's writes of the last duration, and releasing means that its latest was a release.
	claims    []claim
	releasing bool
	rival     rival
}

type confirmation struct {
	sent time.Time
	// age is how old its renewTime was by then.
	age, asked, recorded time.Duration
}

// bound is the last instant at which a promise of this length may be made.
func (c confirmation) bound(promise time.Duration) time.Time {
	return c.sent.Add(c.recorded - c.age - promise - margin(c.recorded))
}

// debt lasts until the controller has certainly given up. Calls that hung in that time would keep
// a leader that releases on exit at work for a second renew deadline, past what it was promised.
type debt struct{ incurred, bound, until time.Time }

// New returns a ledger that records the given duration.
func New(duration time.Duration) *Ledger { return &Ledger{duration: duration} }

// Restarted allows for whatever the previous process of the bridge promised.
func (l *Ledger) Restarted(now time.Time) {
	l.debt = &debt{incurred: now, bound: now, until: now.Add(l.duration)}
}

// Saw takes note of the API server's answer: the Lease, or nil if there is none.
func (l *Ledger) Saw(lease *Lease, now time.Time) {
	known := lease != nil && l.seen != nil && lease.UID == l.seen.UID
	if !known || recordOf(lease).term != recordOf(l.seen).term {
		l.End()
	}
	if !known || recordOf(lease) != recordOf(l.seen) {
		l.changed = now
	}
	if lease != nil && !l.claimed(lease) {
		l.rival = rival{holder: recordOf(lease).holder, until: l.changed.Add(recordOf(lease).duration)}
	}
	l.seen = lease
}

// End stops all local answers until a write that is sent from now on is confirmed.
func (l *Ledger) End() {
	l.confirmed, l.acknowledged = nil, nil
	l.endings++
}

// Told takes note of how a call ended for the controller. Asked is nil for a read.
func (l *Ledger) Told(asked *Lease, succeeded bool) {
	switch {
	case asked == nil:
		l.steady = l.steady && succeeded
	case recordOf(asked).holder != "":
		l.steady = succeeded
	}
}

// InDebt reports whether the controller may be leading on the bridge's word alone.
func (l *Ledger) InDebt(now time.Time) bool { return l.debt != nil && now.Before(l.debt.until) }

// Patience says how long a call may wait for the API server, unless it may wait as it would without the bridge.
// Asked is nil for a read. Timeout is the caller's own, or zero.
func (l *Ledger) Patience(asked *Lease, timeout time.Duration, now time.Time) (patience time.Duration, limited bool) {
	if promise, ok := l.promise(asked); ok {
		// An old client must fit a read and a write into its renew deadline.
		patience = min(maxPatience, promise/10)
		if l.patches {
			// kubert renews only a second before its lease ends.
			patience = min(patience, Haste)
		}
		if timeout > 0 {
			patience = min(patience, timeout/2)
		}
		if !now.Add(patience).After(l.confirmed.bound(promise)) {
			return patience, true
		}
	}
	if l.InDebt(now) {
		return max(l.debt.bound.Sub(now), Haste), true
	}
	if asked == nil && l.woken && l.sleepsOn(l.seen, now) {
		return maxPatience, true
	}
	return 0, false
}

// Answer returns what to tell a caller whom the API server has not answered, or nil if the call must fail.
func (l *Ledger) Answer(asked *Lease, now time.Time) *Lease {
	if asked == nil && l.woken && l.sleepsOn(l.seen, now) {
		// Unbridged, this standby would be asleep, and kubert gives up after a few failed calls.
		return l.seen
	}
	promise, ok := l.promise(asked)
	if !ok || now.After(l.confirmed.bound(promise)) {
		return nil
	}
	if asked == nil {
		return l.seen
	}
	// An elector gives up within a retry period and a renew deadline, each shorter than its lease.
	l.debt = &debt{incurred: now, bound: l.confirmed.bound(promise), until: now.Add(2 * promise)}
	l.acknowledged = asked
	return withSpec(l.seen, asked)
}

// promise returns L for a read or a renewal within the confirmed term.
func (l *Ledger) promise(asked *Lease) (time.Duration, bool) {
	switch {
	case l.confirmed == nil:
		return 0, false
	case asked == nil:
		return l.confirmed.asked, true
	}
	record := recordOf(asked)
	return record.duration, record.duration > 0 && record.term == recordOf(l.seen).term
}

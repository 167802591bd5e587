package ledger

import (
	"errors"
	"fmt"
	"time"
)

// Reasons why a write is not sent.
var (
	ErrOutdated = errors.New("the Lease has changed since it was read")
	ErrHeld     = errors.New("the Lease is held")
	ErrLeft     = errors.New("the caller has disconnected")
)

// windDown is how long a leader that has given up gets to stop its work.
const windDown = time.Second

// Intent is a write that the controller asked for.
type Intent struct {
	Asked *Lease
	// Delay, if set, means that the call must fail at once and the write be sent only this much later. An elector
	// that failed to renew works on until its release returns, so a standby could start while the reply is under way.
	Delay time.Duration
	// KeepDuration is for a caller that is about to disconnect, when the long duration would only be handed back.
	KeepDuration       bool
	serial, departures uint64
}

// Write is one attempt to carry out an intent.
type Write struct {
	// Lease is what to send.
	Lease      *Lease
	sent       time.Time
	age, asked time.Duration
	over       *Lease
	endings    uint64
}

// Intend takes note of a create or an update. Anything but a renewal ends the term at once, since it may land unseen.
func (l *Ledger) Intend(asked *Lease) Intent {
	l.patches = false
	if _, renewal := l.promise(asked); !renewal {
		l.End()
	}
	l.writes++
	if l.hangUps++; l.departures == l.departuresAtWrite {
		l.hangUps = 0
	}
	l.departuresAtWrite = l.departures
	intent := Intent{Asked: asked, KeepDuration: l.hangsUp(), serial: l.writes, departures: l.departures}
	l.releasing = recordOf(asked).holder == ""
	if !l.releasing {
		l.ownSeconds = asked.Spec.LeaseDurationSeconds
	}
	if l.releasing && asked.ResourceVersion != "" && !l.steady {
		intent.Delay = windDown
	}
	return intent
}

// IntendPatch is Intend for a patch, which would turn the Lease last shown into asked.
func (l *Ledger) IntendPatch(asked *Lease) Intent {
	intent := l.Intend(asked)
	l.patches = true
	if !l.claimed(l.seen) {
		// No leader is winding down: kube-lease-manager's standby clears an expired holder before it takes over.
		intent.Delay = 0
	}
	return intent
}

// Lose takes note of a write whose effect the ledger cannot follow. It refuses one only
// from a standby that it has woken early, which would take a Lease that is still held.
func (l *Ledger) Lose(now time.Time) error {
	l.End()
	l.ForgetShown()
	if l.woken {
		return l.refuseWhileHeld(now)
	}
	return nil
}

// Plan decides what to send, to be sent now. ErrOutdated may be cured by reading the Lease again.
func (l *Ledger) Plan(intent Intent, now time.Time) (Write, error) {
	asked := intent.Asked
	l.claim(asked, now)
	write := Write{Lease: asked, sent: now, asked: recordOf(asked).duration, over: l.seen, endings: l.endings}
	if asked.Spec.RenewTime != nil {
		write.age = max(now.Sub(asked.Spec.RenewTime.Time), 0)
	}
	switch {
	case intent.departures != l.departures && recordOf(asked).holder != "":
		return Write{}, ErrLeft
	case asked.ResourceVersion == "":
		// The API server accepts this only if there is no Lease.
		write.over = nil
	case l.seen == nil:
		return Write{}, ErrOutdated
	case asked.ResourceVersion == l.seen.ResourceVersion:
		if err := l.refuseTakeover(asked, now); err != nil {
			return Write{}, err
		}
	case intent.serial == l.writes && renews(asked, l.seen):
		// The controller never learnt the version that a late write made. Its own retry would do the same.
		write.Lease = withSpec(l.seen, asked)
	default:
		return Write{}, ErrOutdated
	}
	if !intent.KeepDuration {
		write.Lease = l.stretched(write.Lease)
	}
	return write, nil
}

// refuseTakeover makes an old client, which waits only its own duration, wait the recorded one.
func (l *Ledger) refuseTakeover(asked *Lease, now time.Time) error {
	held, claimant := recordOf(l.seen), recordOf(asked)
	switch {
	case claimant.holder == held.holder:
		return nil
	case l.woken:
		return l.refuseWhileHeld(now)
	case claimant.holder == "":
		return nil
	case l.patches && (held.duration <= claimant.duration || acquiredByApply(l.seen)) && !now.Before(expiry(l.seen)):
		// These electors count from renewTime. Counting from the bridge's first look would only delay them.
		return nil
	}
	return l.refuseWhileHeld(now)
}

func (l *Ledger) refuseWhileHeld(now time.Time) error {
	if l.seen == nil {
		return nil
	}
	held := recordOf(l.seen)
	if left := l.changed.Add(held.duration).Sub(now); left > 0 && held.holder != "" {
		return fmt.Errorf("%w by %s for another %s", ErrHeld, held.holder, left.Round(time.Second))
	}
	return nil
}

// stretched leaves alone a release, a duration that is longer or not given, and a Lease whose expiry the control plane judges.
func (l *Ledger) stretched(lease *Lease) *Lease {
	if record := recordOf(lease); record.holder == "" || record.duration == 0 || record.duration >= l.duration || lease.Spec.Strategy != nil {
		return lease
	}
	longer := *lease
	longer.Spec.LeaseDurationSeconds = new(int32(l.duration / time.Second))
	return &longer
}

// Stored takes note that the API server accepted a write.
func (l *Ledger) Stored(write Write, stored *Lease, now time.Time) {
	ended, record := write.endings != l.endings, recordOf(stored)
	l.Saw(stored, now)
	switch {
	case ended || record.holder == "" || write.asked == 0:
		return
	case write.over != nil && recordOf(write.over) == record:
		// No standby noticed it.
		return
	case l.confirmed != nil && write.sent.Before(l.confirmed.sent):
		return
	}
	l.confirmed = &confirmation{sent: write.sent, age: write.age, asked: write.asked, recorded: record.duration}
	// A write that the controller was never told of may be older than a promise made since.
	if l.debt != nil && write.sent.Before(l.debt.incurred) {
		l.debt.bound = l.confirmed.bound(write.asked)
	} else {
		l.debt = nil
	}
}

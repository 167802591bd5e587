package discover

import (
	"time"

	"leaseguard.io/leaseguard/internal/model/lock"
)

// firstSight takes the API server's word for a record's age. The holder's own renewTime never makes it
// stale; it can only cast doubt on that word, and then the lock has to be watched.
func firstSight(l lock.Lock, serverNow, localNow time.Time) lock.History {
	expired := !serverNow.Before(l.WrittenBy.Add(l.Record.Duration))
	disputed := expired && l.Record.Holder != "" && localNow.Sub(l.Record.Renewed) < l.Record.Duration
	if l.Shape == lock.Expiring && (l.WrittenBy.IsZero() || disputed) {
		return lock.FirstSight(l, serverNow)
	}
	return dated(l)
}

func dated(l lock.Lock) lock.History {
	history := lock.FirstSight(l, l.WrittenBy)
	history.Dated = true
	return history
}

func nextSight(history lock.History, before, after lock.Lock, serverNow time.Time) lock.History {
	history = history.Next(before, after, serverNow, false)
	if !history.Dated && !history.Renewing && !after.WrittenBy.IsZero() && !serverNow.Before(history.Expiry(after)) {
		// A whole lease without a change settles the dispute.
		return dated(after)
	}
	return history
}

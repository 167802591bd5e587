package lock

import (
	"slices"
	"time"
)

const (
	maxSilences = 8
	maxGaps     = 7
	// MinSilence is a gap between renewals that is worth remembering, unless they are always that far apart.
	MinSilence = 5 * time.Second
	// lateRenewal is longer than a healthy API server takes to store a renewal and tell its watchers.
	lateRenewal = 2 * time.Second
)

// History is what LeaseGuard has seen of a lock. Its times are on LeaseGuard's own clock,
// so a holder's wrong clock makes nobody stale.
type History struct {
	// Began is when the lock was first seen.
	Began time.Time
	// Changed is when the lock was last seen to change, or else when it was first seen.
	Changed time.Time
	// RenewedAt estimates when the holder sent its last renewal. It differs from Changed when a stall delayed the watch.
	RenewedAt time.Time
	// Acquired is when the current term was seen to begin. It is zero if that was not seen.
	Acquired time.Time
	// Renewing means that the current holder has been seen to write.
	Renewing bool
	// Dated means that Changed is when the record was written, although that was not seen.
	Dated bool
	// Period is the usual time between two renewals: the holder's retry period, or a little more.
	Period time.Duration
	gaps   []time.Duration
	// Duration is the lease duration of the latest holder.
	Duration time.Duration
	// Silences are the latest gaps in renewals and changes of holder, oldest first.
	Silences []Silence
}

// Silence is a time in which a holder did not renew.
type Silence struct {
	Holder string
	// LastRenewal is the holder's last renewal before it, on the holder's clock.
	LastRenewal time.Time
	// NextRenewal is the one that resumed the term, on the same clock.
	NextRenewal time.Time
	// From and To are on LeaseGuard's clock. To is zero while the silence lasts.
	From, To time.Time
	// Timed means that the last renewal was seen to happen, so that From is right.
	Timed bool
	// Resumed means that the same term went on afterwards.
	Resumed bool
	// Released means that it ended with a record that names no holder.
	Released bool
	// Unwatched means that LeaseGuard's watch broke, so renewals may have gone unseen.
	Unwatched bool
	// Late means that the renewal that ended it arrived long after it was sent, so that the stall may have gone on.
	Late bool
}

// FirstSight starts a history.
func FirstSight(first Lock, now time.Time) History {
	return History{Began: now, Changed: now, RenewedAt: now}.heldAs(first.Record)
}

func (h History) heldAs(record Record) History {
	if record.Holder != "" {
		h.Duration = record.Duration
	}
	return h
}

// Next returns the history once the lock has gone from before to after. Contiguous says that no version was skipped.
func (h History) Next(before, after Lock, now time.Time, contiguous bool) History {
	if before.UID == after.UID && before.Record.Equal(after.Record) {
		return h
	}
	// A bridge puts its controller's own duration back when it loses touch with it. That is no renewal, and ends no term.
	shortened := before.Record
	shortened.Duration = min(before.Record.Duration, after.Record.Duration)
	if before.UID == after.UID && shortened.Equal(after.Record) {
		h.Changed = now
		return h
	}
	if before.Record.Holder != "" {
		before.Record.Duration = h.Duration
	}
	silence := h.Ongoing(before)
	silence.To, silence.Unwatched = now, !contiguous
	silence.Resumed = before.Record.SameTerm(after.Record)
	silence.Released = after.Shape == Expiring && after.Record.Holder == ""
	gap := after.Record.Renewed.Sub(before.Record.Renewed)

	next := History{Began: h.Began, Changed: now, RenewedAt: now, Renewing: after.Record.Holder != "", Period: h.Period, gaps: h.gaps, Duration: h.Duration, Silences: h.Silences}
	next = next.heldAs(after.Record)
	switch {
	case before.UID == after.UID && before.Record.Holder == after.Record.Holder && before.Record.Acquired.Equal(after.Record.Acquired):
		next.Acquired = h.Acquired
	// After a break in the watch, only a record that has hardly been renewed is a new one.
	case contiguous || after.Record.Renewed.Sub(after.Record.Acquired) < MinSilence:
		next.Acquired = now
	}
	if silence.Resumed && gap > 0 {
		silence.NextRenewal = after.Record.Renewed
		// An elector renews once right after it acquires, which says nothing about its period.
		if contiguous && gap > 250*time.Millisecond && !before.Record.Renewed.Equal(before.Record.Acquired) {
			next.gaps = append(slices.Clone(h.gaps[max(0, len(h.gaps)-maxGaps+1):]), gap)
			next.Period = slices.Sorted(slices.Values(next.gaps))[(len(next.gaps)-1)/2]
		}
		// The extra percent lets the estimate catch up with a holder whose clock runs slow.
		if sent := h.RenewedAt.Add(gap + gap/100); sent.Before(now) {
			next.RenewedAt, silence.To, silence.Late = sent, sent, now.Sub(sent) > lateRenewal
		}
		// A renewal that was queued in a stall ends the silence when it lands, not when it was sent.
		if waited := writeGap(before, after); waited > gap && silence.To.Before(now) {
			gap, silence.To = waited, silence.From.Add(min(waited, now.Sub(silence.From)))
		}
	}
	if before.Record.Holder != "" && (!silence.Resumed || gap >= next.SilenceThreshold()) {
		next.Silences = append(slices.Clone(h.Silences[max(0, len(h.Silences)-maxSilences+1):]), silence)
	}
	return next
}

// writeGap is the least time that passed between two writes, by the API server's clock, which records whole seconds.
func writeGap(before, after Lock) time.Duration {
	if before.WrittenBy.IsZero() || after.WrittenBy.IsZero() {
		return 0
	}
	return after.WrittenBy.Sub(before.WrittenBy) - time.Second
}

// SilenceThreshold is how long a holder may be silent before that means something.
func (h History) SilenceThreshold() time.Duration {
	switch {
	case h.Duration == 0:
		return MinSilence
	case h.Period == 0:
		return h.Duration / 2
	}
	return max(min(MinSilence, h.Duration/2), h.Period*5/2)
}

// SilentAt is when the holder counts as silent, unless it renews first.
func (h History) SilentAt() time.Time {
	if h.Period == 0 {
		return h.Changed.Add(min(MinSilence, h.SilenceThreshold()))
	}
	return h.Changed.Add(h.SilenceThreshold())
}

// Ongoing is the time since the current holder's last renewal.
func (h History) Ongoing(current Lock) Silence {
	return Silence{Holder: current.Record.Holder, LastRenewal: current.Record.Renewed, From: h.RenewedAt, Timed: h.Renewing}
}

// AllSilences is Silences and the ongoing one.
func (h History) AllSilences(current Lock) []Silence {
	return append(slices.Clone(h.Silences), h.Ongoing(current))
}

// Gap is a silence after which the same term's record was renewed.
type Gap struct {
	Silence
	// Current means that the term still lasts.
	Current bool
	// Confirmed means that the holder has sent another renewal since. The one that ended the gap
	// may have been queued in a stall, by a process that has exited meanwhile.
	Confirmed bool
}

// Gaps returns the resumed silences, oldest first. Two into which a queued renewal splits a stall are one.
func (h History) Gaps() (gaps []Gap) {
	split := false
	for i, silence := range h.Silences {
		if !silence.Resumed {
			for j := range gaps {
				gaps[j].Current = false
			}
			split = false
			continue
		}
		if !split {
			gaps = append(gaps, Gap{Silence: silence, Current: true})
		}
		gap := &gaps[len(gaps)-1]
		gap.NextRenewal, gap.Unwatched = silence.NextRenewal, gap.Unwatched || silence.Unwatched
		// If the queued renewal landed only just before, the stall ended then.
		if silence.To.Sub(gap.To) > lateRenewal {
			gap.To = silence.To
		}
		lastSent := h.RenewedAt
		if i+1 < len(h.Silences) {
			lastSent = h.Silences[i+1].From
		}
		gap.Confirmed = lastSent.After(silence.To)
		split = silence.Late && !gap.Confirmed
	}
	return gaps
}

// Expiry is when standbys may take the lock, unless it changes first.
func (h History) Expiry(current Lock) time.Time { return h.Changed.Add(current.Record.Duration) }

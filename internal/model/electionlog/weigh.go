package electionlog

import (
	"cmp"
	"slices"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// precedence puts definite answers first. Timeouts come last, because any failure ends in one.
var precedence = []v1alpha1.FindingReason{
	v1alpha1.ReasonInvalidTimings,
	v1alpha1.ReasonInvalidLock,
	v1alpha1.ReasonNamespaceMissing,
	v1alpha1.ReasonDatastoreFull,
	v1alpha1.ReasonPlatformDenied,
	v1alpha1.ReasonForbidden,
	v1alpha1.ReasonUnauthorized,
	v1alpha1.ReasonWebhookInterference,
	v1alpha1.ReasonClientThrottled,
	v1alpha1.ReasonOrphanedLock,
	v1alpha1.ReasonHolderUnverifiable,
}

func (s *streak) rank() int {
	if i := slices.Index(precedence, s.reason); i >= 0 {
		return i
	}
	return len(precedence)
}

func (s *streak) transient() bool {
	return s.reason == v1alpha1.ReasonAPITimeout || s.reason == v1alpha1.ReasonAPIUnreachable
}

func (s *streak) conflict() bool { return s.reason == v1alpha1.ReasonLockContended }

// slightConflict is what a handover, or one edit of the lock, causes.
func (s *streak) slightConflict() bool { return s.conflict() && s.count < persistent }

// persisted tells errors that kept coming from a burst of a few seconds, after which the log goes on without them.
func (s *streak) persisted(now position) bool {
	const burst = 10 * time.Second
	lasted, known := s.last.since(s.first)
	return s.count >= persistent && (!known || lasted >= burst || s.count >= 2*persistent || now.within(lossWindow, s.last))
}

func (s *streak) aboutHolder() bool {
	return s.reason == v1alpha1.ReasonOrphanedLock || s.reason == v1alpha1.ReasonHolderUnverifiable
}

// marginal says that the deadline alone may account for the whole streak.
// The last round before it makes two calls at once, an update and a read.
func (s *streak) marginal() bool {
	gap, known := s.last.since(s.first)
	oneRound := s.reason == v1alpha1.ReasonClientThrottled && s.count == 2 && (!known || gap < time.Second/2)
	return s.atDeadline && (s.count == 1 || oneRound)
}

// current says that no recovery can be inferred from the silence since the streak's last line.
func (s *streak) current(now position) bool {
	return s.aboutHolder() || now.within(recoveryWindow, s.last)
}

// weigh splits streaks that coincide into those that tell the cause, the most telling first, and those that
// another one explains. It reorders streaks.
func weigh(streaks []streak) (telling, incidental []streak) {
	if len(streaks) < 2 {
		return streaks, nil
	}
	for i := range streaks {
		if slices.ContainsFunc(streaks, func(other streak) bool { return explains(&other, &streaks[i]) }) {
			incidental = append(incidental, streaks[i])
		} else {
			telling = append(telling, streaks[i])
		}
	}
	if len(telling) == 0 {
		telling, incidental = incidental, nil
	}
	slices.SortStableFunc(telling, func(a, b streak) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.count, a.count))
	})
	return telling, incidental
}

// explains says that s is an effect of other, or was over before other began.
func explains(other, s *streak) bool {
	if other.reason == s.reason || !other.lock.mayBe(s.lock) {
		return false
	}
	switch {
	case s.marginal():
		// The limiter also refuses when a slow call has left no time to wait.
		return !other.marginal() || s.reason == v1alpha1.ReasonClientThrottled
	case s.conflict() && other.transient() && !other.marginal():
		// A write that timed out may yet be stored, and the next one then conflicts with it.
		return s.count <= other.count+persistent
	case other.reason == v1alpha1.ReasonWebhookInterference && s.reason == v1alpha1.ReasonAPITimeout:
		// A slow webhook makes the caller time out.
		return s.count <= other.count+persistent
	case other.reason == v1alpha1.ReasonAPIUnreachable && other.first.entry < s.first.entry &&
		(s.reason == v1alpha1.ReasonForbidden || s.reason == v1alpha1.ReasonUnauthorized):
		// An API server that has just started refuses everyone until its caches are filled.
		return s.count < persistent && s.count < other.count
	case other.first.entry > s.last.entry && other.count >= persistent:
		return !other.transient() || !s.transient() && s.count < persistent
	default:
		return false
	}
}

// rivalWindow is longer than a leader waits between calls, at the usual retry period.
const rivalWindow = 4 * time.Second

// outdoneByRival says that another writer of the lock accounts for a loss better than s does. A leader whose Lease
// was taken logs at most one conflict, then reads the lock without error until its deadline cuts the last read short.
func outdoneByRival(s *streak, contendedAt, lostAt position) bool {
	if s.conflict() || !lostAt.within(lossWindow, contendedAt) {
		return false
	}
	if contendedAt.entry < s.last.entry {
		return s.marginal()
	}
	// A conflict right before the loss is the leader's own write, which timed out and yet was stored.
	quiet, known := lostAt.since(contendedAt)
	return known && quiet > rivalWindow
}

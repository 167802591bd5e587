package discover

import (
	"context"
	"fmt"
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
)

// fits reports whether a profile names the lock, or has it in its family.
func (s *search) fits(match profile.Match, key lock.Key) bool {
	return slices.Contains(keysOf(match.Locks, s.w), key) || match.Family.Fits(key, s.w.Namespace) || match.Family.Lists(key, s.w.Namespace)
}

// holdsUnexpected reports whether the workload holds a lock that none of its profiles knows.
func (s *search) holdsUnexpected() bool {
	return slices.ContainsFunc(s.claimed(heldNow), func(key lock.Key) bool {
		return !slices.ContainsFunc(s.profiles, func(match profile.Match) bool { return s.fits(match, key) })
	})
}

// dropRenamed leaves out a profile's locks if none exists and the workload holds another instead, as when a file gives it that name.
// Nobody can correct the locks of a policy's guard, which would miss a leader for ever.
func (s *search) dropRenamed(ctx context.Context) {
	if len(s.profiles) != 1 || !s.holdsUnexpected() {
		return
	}
	expected := keysOf(s.profiles[0].Locks, s.w)
	for _, key := range expected {
		seen, _, err := s.live.Lock(ctx, key)
		if s.unseen.goOnWithout(err); err != nil || seen.Shape != lock.Absent {
			return
		}
	}
	s.found = slices.DeleteFunc(s.found, func(ref v1alpha1.LockReference) bool {
		return slices.Contains(expected, lock.KeyOf(ref, s.w.Namespace))
	})
}

// notFound names the first container whose profile expects a lock that was not found, and says why.
func (s *search) notFound() string {
	for _, match := range s.profiles {
		found := slices.ContainsFunc(keysOf(s.found, s.w), func(key lock.Key) bool { return s.fits(match, key) })
		if match.ExpectsLock() && !found && !s.holdsUnexpected() {
			return fmt.Sprintf("container %s: %s", match.Container, match.Family.WhyNotFound(s.w))
		}
	}
	return ""
}

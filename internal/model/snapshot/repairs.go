package snapshot

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
)

// LastSeen returns the stored sighting of a lock's holder, or nil.
func (s *Snapshot) LastSeen(lockUID types.UID) *v1alpha1.Sighting {
	for _, stored := range s.Guard.Status.Locks {
		if stored.LastSeen != nil && stored.LastSeen.LockUID == lockUID {
			return stored.LastSeen
		}
	}
	return nil
}

// Repairable reports whether the lock may be deleted or released.
func (s *Snapshot) Repairable(e *Election) bool {
	_, releasable := s.Releasable(e)
	return releasable || s.Deletable(e)
}

// Deletable reports whether the lock is an orphan that this guard may delete.
func (s *Snapshot) Deletable(e *Election) bool {
	return e.Shape == lock.ForLife && e.Verdict.Standing == lock.Dead && e.Namespace == s.Guard.Namespace
}

// Releasable returns the proof that a Lease's holder has exited, if this guard may act on it.
func (s *Snapshot) Releasable(e *Election) (why string, proven bool) {
	// The exit of some other container would prove nothing.
	if !ptr.Deref(s.Guard.Spec.ReleaseLeases, true) || e.Certainty != Known || s.ProfileOf(e.Container).KeepsLeading {
		return "", false
	}
	exit, proven := lock.ProveExit(e.ExitEvidence, s.elector(e))
	if proven && exit.Doubtful {
		// In an outage every holder is silent, and afterwards it needs a moment to be heard.
		silence := s.silenceNeeded(e, exit)
		proven = s.Clock.ElapsedOrRequeue(Latest(e.History.Changed, exit.Seen), silence) && s.APIHealthyFor(silence)
	}
	return exit.Why, proven && s.Clock.ReachedOrRequeue(exit.NotBefore)
}

func (s *Snapshot) elector(e *Election) lock.Elector {
	switch match := s.ProfileOf(e.Container); {
	case match.LeadsOnRead || e.Fabric8:
		return lock.LeadsOnRead
	case match.Name != "" || s.Guard.Status.Stretch.Basis == v1alpha1.BasisLogWording:
		return lock.WritesFirst
	}
	return lock.UnknownElector
}

// silenceNeeded is a time in which a live holder would have renewed.
func (s *Snapshot) silenceNeeded(e *Election, exit lock.Exit) time.Duration {
	history := e.History
	if history.Period == 0 {
		timings, _ := s.Timings(e.Container)
		history.Period = timings.Retry
	}
	switch {
	case history.Period > 0:
		return history.SilenceThreshold()
	case exit.Recent:
		return min(lock.MinSilence, history.SilenceThreshold())
	}
	// No known controller waits longer between two renewals.
	return e.Record.Duration/4 + 2*time.Second
}

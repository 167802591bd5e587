// Package repair decides which locks may be deleted or released, and which stuck pod evicted.
package repair

import (
	"time"

	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// Repair is the delete of an orphaned lock, or the release of a dead holder's Lease.
type Repair struct {
	Election *snapshot.Election
	Action   v1alpha1.ActionType
	// Why is the proof.
	Why string
}

// Locks returns the repairs that are proven, of the locks that the guard may write.
// pending means that another release waits only for its holder's silence.
func Locks(s *snapshot.Snapshot) (repairs []Repair, pending bool) {
	for _, e := range s.Elections {
		if !s.InReach(e) {
			continue
		}
		repair, proven, waiting := prove(s, e)
		if proven {
			repairs = append(repairs, repair)
		}
		pending = pending || waiting
	}
	return repairs, pending
}

// Prove returns the repair of a lock whose holder is proven dead.
func Prove(s *snapshot.Snapshot, e *snapshot.Election) (Repair, bool) {
	repair, proven, _ := prove(s, e)
	return repair, proven
}

// prove also says whether a release has its evidence, and only waits for time to pass.
func prove(s *snapshot.Snapshot, e *snapshot.Election) (repair Repair, proven, waiting bool) {
	if e.Shape == lock.ForLife {
		return Repair{e, v1alpha1.ActionLockDeleted, "Deleted, as " + e.Verdict.Why + "."}, e.Verdict.Standing == lock.Dead && e.Namespace == s.Guard.Namespace, false
	}
	exit, exited := holderExit(s, e)
	proven = exited
	if proven && exit.Doubtful {
		// In an outage every holder is silent, and afterwards it needs a moment to be heard.
		silence := silenceNeeded(s, e, exit)
		proven = s.Clock.ElapsedOrRequeue(snapshot.Latest(e.History.Changed, exit.Seen), silence) && s.APIHealthyFor(silence)
	}
	proven = proven && s.Clock.ReachedOrRequeue(exit.NotBefore)
	return Repair{e, v1alpha1.ActionLeaseReleased, "Released, as " + exit.Why + "."}, proven, exited && !proven
}

func holderExit(s *snapshot.Snapshot, e *snapshot.Election) (Exit, bool) {
	// The exit of some other container would prove nothing.
	if !ptr.Deref(s.Guard.Spec.ReleaseLeases, true) || e.Certainty != snapshot.Known || s.ProfileOf(e.Container).KeepsLeading {
		return Exit{}, false
	}
	return evidence{e.ExitEvidence}.proveExit(electorOf(s, e))
}

func electorOf(s *snapshot.Snapshot, e *snapshot.Election) Elector {
	switch match := s.ProfileOf(e.Container); {
	case match.LeadsOnRead || e.Fabric8:
		return LeadsOnRead
	case match.Name != "" || s.Guard.Status.Stretch.Basis == v1alpha1.BasisLogWording:
		return WritesFirst
	}
	return UnknownElector
}

// silenceNeeded is a time in which a live holder would have renewed.
func silenceNeeded(s *snapshot.Snapshot, e *snapshot.Election, exit Exit) time.Duration {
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

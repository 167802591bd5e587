// Package repair decides which locks may be deleted or released, and which pods removed.
package repair

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// Repair is the delete of an orphaned lock, the release of a Lease, or the fencing of its silent holder.
type Repair struct {
	Election *snapshot.Election
	Action   v1alpha1.ActionType
	// Pod is the pod to fence.
	Pod *corev1.Pod
	// NeedsAPIServers means that the proof rests on every API server's heartbeats.
	NeedsAPIServers bool
	// Why is the proof.
	Why string
}

func release(e *snapshot.Election, why string) Repair {
	return Repair{Election: e, Action: v1alpha1.ActionLeaseReleased, Why: "Released, as " + why + "."}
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

// Prove returns the repair of a lock, if one is proven.
func Prove(s *snapshot.Snapshot, e *snapshot.Election) (Repair, bool) {
	repair, proven, _ := prove(s, e)
	return repair, proven
}

// prove also says whether a release has its evidence, and only waits for time to pass.
func prove(s *snapshot.Snapshot, e *snapshot.Election) (repair Repair, proven, waiting bool) {
	if e.Shape == lock.ForLife {
		repair = Repair{Election: e, Action: v1alpha1.ActionLockDeleted, Why: "Deleted, as " + e.Verdict.Why + "."}
		return repair, e.Verdict.Standing == lock.Dead && e.Namespace == s.Guard.Namespace, false
	}
	if e.Kind != v1alpha1.KindLease || e.Coordinated || e.Deleting || e.Record.Holder == "" || s.HalfOfMultiLock(e) ||
		!ptr.Deref(s.Guard.Spec.ReleaseLeases, true) || s.ProfileOf(e.Container).KeepsLeading {
		return Repair{}, false, false
	}
	repair, proven, waiting = holderExited(s, e)
	// The token of some other container would prove nothing.
	if !proven && e.Certainty == snapshot.Known {
		if repair, proven = tokenRefused(s, e); !proven && !waiting {
			repair, proven = fence(s, e)
		}
	}
	if !proven {
		repair, proven = runOut(s, e)
	}
	return repair, proven, waiting && !proven
}

func holderExited(s *snapshot.Snapshot, e *snapshot.Election) (repair Repair, proven, waiting bool) {
	exit, exited := evidence{e.ExitEvidence}.proveExit(electorOf(s, e))
	if e.Certainty != snapshot.Known {
		// Only the end of a whole pod covers whichever container held the Lease.
		exited = exited && exit.WholePod && e.ExitEvidence.LastSeen.RandomName && !slices.ContainsFunc(s.Profiles, func(m profile.Match) bool { return m.KeepsLeading })
	}
	if exited && !exit.WholePod && s.AnotherContainerMayElect(e, e.ExitEvidence.LastReport()) {
		exit.Doubtful = true
	}
	proven = exited
	if proven && exit.Doubtful {
		// In an outage every holder is silent, and afterwards it needs a moment to be heard.
		silence := silenceNeeded(s, e, exit)
		proven = s.Clock.ElapsedOrRequeue(snapshot.Latest(e.History.Changed, exit.Seen), silence) && s.APIHealthyFor(silence)
	}
	proven = proven && s.Clock.ReachedOrRequeue(exit.NotBefore)
	return release(e, exit.Why), proven, exited && !proven
}

func electorOf(s *snapshot.Snapshot, e *snapshot.Election) Elector {
	switch match, seen := s.ProfileOf(e.Container), e.ExitEvidence.LastSeen; {
	case match.LeadsOnRead || e.Fabric8:
		return LeadsOnRead
	case match.Name != "" || s.Guard.Status.Stretch.Basis == v1alpha1.BasisLogWording:
		return WritesFirst
	case seen != nil && seen.LoggedAcquisition:
		// For an identity that may be reused, only client-go's wording counts as an acquisition.
		return WritesFirst
	}
	return UnknownElector
}

// silenceNeeded is a time in which a live holder would have renewed.
func silenceNeeded(s *snapshot.Snapshot, e *snapshot.Election, exit Exit) time.Duration {
	history := e.History
	if history.Period == 0 {
		timings, _ := s.Timings(e.Container)
		history.Period = cmp.Or(timings.Retry, s.OriginalTimings(e).Retry)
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

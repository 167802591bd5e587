package snapshot

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// Unguarded is what a target's profiles expect beyond its Elections.
type Unguarded struct {
	// NotFound are the profiles whose container should hold a lock, of which none was found.
	NotFound []profile.Match
	// OverLimit counts the locks that were found beyond v1alpha1.MaxLocks.
	OverLimit int
}

// Any reports whether a lock goes unwatched.
func (u Unguarded) Any() bool { return len(u.NotFound) > 0 || u.OverLimit > 0 }

// LockNotFound says which lock a profile expects, and why it was not found.
func (s *Snapshot) LockNotFound(match profile.Match) string {
	return fmt.Sprintf("LeaseGuard cannot find the lock of container %s of %s: %s.", match.Container, s.Workload.Ref, match.Family.WhyNotFound(s.Workload))
}

// WhyNoLocks explains a guard that has no lock. It is "" for a target that rightly has none.
func (s *Snapshot) WhyNoLocks() string {
	switch i := slices.IndexFunc(s.Profiles, func(m profile.Match) bool { return !m.NeedsNoLeader }); {
	case len(s.Profiles) == 0:
		return fmt.Sprintf("No profile knows the locks of %s. Name them in spec.locks; `kubectl leaseguard discover` finds them.", s.Workload.Ref)
	case i >= 0:
		return s.LockNotFound(s.Profiles[i]) + " If its pods lead, name the lock in spec.locks; `kubectl leaseguard discover` finds it."
	}
	return ""
}

// StoredLocks are those in the guard's status.
func (s *Snapshot) StoredLocks() []lock.Key {
	keys := make([]lock.Key, len(s.Guard.Status.Locks))
	for i, stored := range s.Guard.Status.Locks {
		keys[i] = lock.Key{Kind: stored.Kind, Namespace: stored.Namespace, Name: stored.Name}
	}
	return keys
}

// Claims reports whether a lock's holder shows it to be the target's. Every pod on the host's network has its node's name,
// so that name cannot pick a container's one Lease from among other workloads'.
func (s *Snapshot) Claims(family profile.Family, l lock.Lock) bool {
	id := lock.ParseIdentity(l.Record.Holder)
	return slices.ContainsFunc(id.Pods(s.Pods), func(pod *corev1.Pod) bool {
		return id.NamesOnly(pod) || l.Namespace == pod.Namespace && (!pod.Spec.HostNetwork || family.Many || family.Lists(l.Key, pod.Namespace))
	})
}

// Members returns those of the elections that the target takes part in. One joins when a pod holds its lock,
// and stays through failovers. It leaves once the pods have passed it over, as after a change in the number of buckets.
func (s *Snapshot) Members(family profile.Family, elections []*Election) []*Election {
	leads := slices.ContainsFunc(elections, func(e *Election) bool {
		return s.Claims(family, e.Lock) && RecordState(e.Lock, e.History, s.Clock.Now) != Vacant
	})
	stored := s.StoredLocks()
	return slices.DeleteFunc(slices.Clone(elections), func(e *Election) bool {
		held, optional := s.Claims(family, e.Lock), family.Lists(e.Key, s.Workload.Namespace)
		switch term := s.StoredTerm(e); {
		case !held && !slices.Contains(stored, e.Key), e.Shape != lock.Expiring && e.Shape != lock.Absent:
			return true
		case optional && !held && e.Record.Holder != "" && (term == nil || term.PodUID == ""):
			// Another install has won it.
			return true
		}
		// Pods that take no lock at all are stuck, which must be reported.
		return (leads || optional) && s.PassedOver(e)
	})
}

// PassedOver reports whether running candidates have left a lock free for longer than they take to poll it,
// and none of them is the process that held it last.
func (s *Snapshot) PassedOver(e *Election) bool {
	if RecordState(e.Lock, e.History, s.Clock.Now) != Vacant || s.stillRuns(LastTerm(s.Guard.Status.Terms, e.Key)) {
		return false
	}
	since, waiting := s.FreeSince(e)
	return waiting && s.Clock.ElapsedOrRequeue(since, s.PollTime(e))
}

func (s *Snapshot) stillRuns(term *v1alpha1.Term) bool {
	if term == nil {
		return false
	}
	pod := s.Pod(term.PodUID)
	if pod == nil || !workload.Active(pod) {
		return false
	}
	run, found := workload.RunAt(pod, term.Container, term.Since.Time)
	return found && run.Exit == nil
}

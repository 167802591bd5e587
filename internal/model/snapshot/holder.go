package snapshot

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// UseLoggedContainer replaces a container that is not Known with the one whose log last showed an acquisition of the lock.
func (s *Snapshot) UseLoggedContainer(e *Election, claims lock.Claims, seen *v1alpha1.Sighting) {
	var logged string
	switch stored := s.storedLock(e.Key); {
	case e.Certainty == Known:
		return
	case seen != nil && seen.LoggedAcquisition && (seen.Holder == e.Record.Holder || len(claims.Acquired) == 0):
		logged = seen.Container
	case len(claims.Acquired) > 0:
		logged = claims.Acquired[0].Container
	case stored != nil:
		logged = stored.Container
	}
	if workload.Container(&s.Workload.Template.Spec, logged) != nil {
		e.Container, e.Certainty, e.LoggedContainer = logged, Inferred, logged
	}
}

func (s *Snapshot) storedLock(key lock.Key) *v1alpha1.LockStatus {
	for i, stored := range s.Guard.Status.Locks {
		if stored.Kind == key.Kind && stored.Namespace == key.Namespace && stored.Name == key.Name {
			return &s.Guard.Status.Locks[i]
		}
	}
	return nil
}

func (s *Snapshot) holderPod(e *Election) *corev1.Pod {
	if seen := e.LastSeen; seen != nil && seen.Unnamed {
		if seen.Contested {
			return nil
		}
		return s.Pod(seen.PodUID)
	}
	matches := slices.DeleteFunc(lock.ParseIdentity(e.Record.Holder).Pods(s.Pods), e.ExitEvidence.DisownedBy)
	if len(matches) > 1 {
		matches = slices.DeleteFunc(matches, func(pod *corev1.Pod) bool {
			_, ran := workload.RunAt(pod, e.Container, e.Record.Renewed)
			return !ran
		})
	}
	// A force-deleted holder renews on for some seconds after a new pod has taken its name.
	if len(matches) != 1 || e.LastSeen != nil && !e.LastSeen.Stopped && e.LastSeen.PodUID != matches[0].UID {
		return nil
	}
	return matches[0]
}

// MissingProof says why LeaseGuard could not release a Lease if its latest holder crashed, or returns "".
func (s *Snapshot) MissingProof(e *Election) string {
	term, seen, held := LastTerm(s.Guard.Status.Terms, e.Key), e.LastSeen, e.Record.Holder != ""
	switch {
	case held && e.Record.Acquired.IsZero():
		return "its holder does not record when it acquired it"
	case seen == nil && (held || term != nil && term.PodUID == ""):
		return "its holder cannot be tied to one of the pods, by its identity or by a line in a log that says it acquired the Lease"
	case e.Certainty != Known && (held || e.LoggedContainer == ""):
		return "the pod has several containers, no log shows which one acquired it, and spec.locks[].container names none"
	case seen == nil:
		return ""
	case seen.Contested:
		return "its holder's identity names no pod, and more than one pod may have used it"
	case lock.ParseIdentity(e.Record.Holder).Unique && !seen.RandomName && !seen.LoggedAcquisition:
		return "its holder's hostname is not unique, and no log shows which process acquired it"
	}
	return ""
}

// AwaitsProof reports whether what MissingProof says may pass within seconds.
func (e *Election) AwaitsProof() bool { return e.ExitEvidence.Claims.Pending }

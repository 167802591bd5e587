package snapshot

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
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

// AnotherContainerMayElect reports whether a pod has a sidecar that neither the guard, a profile nor the flags tell from the elector.
// A log does not settle that, since a sidecar may print another container's log file. Nor does the template, where one is injected.
func (s *Snapshot) AnotherContainerMayElect(e *Election, pod *corev1.Pod) bool {
	named := slices.ContainsFunc(s.Guard.Spec.Locks, func(ref v1alpha1.LockReference) bool {
		return ref.Container != "" && lock.KeyOf(ref, s.Guard.Namespace) == e.Key
	})
	if named || s.ProfileOf(e.Container).Name != "" {
		return false
	}
	own := workload.Container(&pod.Spec, e.Container)
	flagged := own != nil && knob.Elects(own)
	rival := func(c corev1.Container) bool {
		return c.Name != e.Container && c.Name != lock.BridgeContainer && (!flagged || knob.Elects(&c))
	}
	return slices.ContainsFunc(pod.Spec.Containers, rival) ||
		slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.RestartPolicy != nil && rival(c) })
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

// MissingProof says why LeaseGuard might be unable to release a Lease if its latest holder crashed, or returns "".
func (s *Snapshot) MissingProof(e *Election) string {
	id := lock.ParseIdentity(e.Record.Holder)
	term, seen, held := LastTerm(s.Guard.Status.Terms, e.Key), e.LastSeen, e.Record.Holder != ""
	switch {
	case held && s.HalfOfMultiLock(e):
		return "its holder also holds the ConfigMap of that name, and a release of the Lease alone would make standbys wait longer"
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
	case seen.LoggedAcquisition:
	case id.Unique && !seen.RandomName:
		return "its holder's hostname is not unique, and no log shows which process acquired it"
	case !id.Unique && seen.RandomName && !id.Is(seen.Pod):
		return "a restart may reuse its holder's identity, and no log shows which process acquired it"
	}
	return ""
}

// AwaitsProof reports whether what MissingProof says may pass within seconds.
func (e *Election) AwaitsProof() bool { return e.ExitEvidence.Claims.Pending }

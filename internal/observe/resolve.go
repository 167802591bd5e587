package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// searchInterval is how often a profile's Lease of unknown name is looked for.
const searchInterval = 15 * time.Second

// resolveElections says which locks the guard is about, and which container competes for each.
// Where it cannot, it sets the snapshot's Problem.
func resolveElections(ctx context.Context, source Source, s *snapshot.Snapshot) ([]*snapshot.Election, error) {
	problem := func(reason, message string) ([]*snapshot.Election, error) {
		s.Problem = &snapshot.Problem{Reason: reason, Message: message}
		return nil, nil
	}
	var badProfile error
	if s.Profiles, badProfile = profile.For(s.Workload, s.Guard.Spec.Profile); badProfile != nil {
		return problem(v1alpha1.ReadyInvalidSpec, "spec.profile: "+badProfile.Error())
	}
	refs := s.Guard.Spec.Locks
	if len(refs) == 0 {
		var err error
		if refs, err = profileLocks(ctx, source, s); err != nil {
			return nil, err
		}
	}
	if len(refs) == 0 && !slices.ContainsFunc(s.Profiles, func(m profile.Match) bool { return m.NeedsNoLeader }) {
		return problem(v1alpha1.ReadyNoLocks, fmt.Sprintf(
			"No profile knows the locks of %s. Name them in spec.locks; `kubectl leaseguard discover` finds them.", s.Workload.Ref))
	}

	var elections []*snapshot.Election
	for _, ref := range refs {
		e := &snapshot.Election{Lock: lock.Lock{Key: lock.KeyOf(ref, s.Guard.Namespace)}}
		e.Container, e.Certainty = electingContainer(s, ref)
		if workload.Container(&s.Workload.Template.Spec, e.Container) == nil {
			return problem(v1alpha1.ReadyContainerNotFound, fmt.Sprintf("%s has no container %q; it has %s.",
				s.Workload.Ref, e.Container, strings.Join(workload.ContainerNames(&s.Workload.Template.Spec), ", ")))
		}
		if !slices.ContainsFunc(elections, func(other *snapshot.Election) bool { return other.Key == e.Key }) {
			elections = append(elections, e)
		}
	}
	return elections, nil
}

func electingContainer(s *snapshot.Snapshot, ref v1alpha1.LockReference) (string, snapshot.Certainty) {
	spec := &s.Workload.Template.Spec
	fits := slices.DeleteFunc(slices.Clone(s.Profiles), func(match profile.Match) bool {
		return !match.HoldsLease(ref.Name) && !slices.ContainsFunc(match.Locks, func(known v1alpha1.LockReference) bool { return known.Name == ref.Name })
	})
	name, inferred := workload.ElectingContainer(&s.Workload.Template)
	switch {
	case ref.Container != "":
		return ref.Container, snapshot.Known
	case len(spec.Containers) == 1 && !slices.ContainsFunc(spec.InitContainers, func(c corev1.Container) bool { return c.RestartPolicy != nil }):
		return name, snapshot.Known
	case len(fits) > 1:
		// Two sidecars of one kind: either may hold this Lease.
		return fits[0].Container, snapshot.Guessed
	case len(fits) == 1 && recognisedByImage(s, fits[0].Container):
		return fits[0].Container, snapshot.Known
	case len(fits) == 1:
		return fits[0].Container, snapshot.Inferred
	case inferred:
		return name, snapshot.Inferred
	}
	return name, snapshot.Guessed
}

// recognisedByImage is false for a container that a named profile was only assumed to mean.
func recognisedByImage(s *snapshot.Snapshot, container string) bool {
	matches, _ := profile.For(s.Workload, "")
	return slices.ContainsFunc(matches, func(match profile.Match) bool { return match.Container == container })
}

// profileLocks leaves out the containers, which electingContainer works out with their certainty.
func profileLocks(ctx context.Context, source Source, s *snapshot.Snapshot) ([]v1alpha1.LockReference, error) {
	var refs []v1alpha1.LockReference
	for _, match := range s.Profiles {
		for _, known := range match.Locks {
			refs = append(refs, v1alpha1.LockReference{Kind: known.Kind, Namespace: known.Namespace, Name: known.Name})
		}
		if len(match.Locks) > 0 || match.NeedsNoLeader {
			continue
		}
		name, err := findLease(ctx, source, s, func(name string) bool {
			return match.HoldsLease(name) && !slices.ContainsFunc(refs, func(ref v1alpha1.LockReference) bool { return ref.Name == name })
		})
		if err != nil {
			return nil, fmt.Errorf("looking for the Lease of container %s: %w", match.Container, err)
		}
		if name != "" {
			refs = append(refs, v1alpha1.LockReference{Kind: v1alpha1.KindLease, Name: name})
		}
	}
	return refs, nil
}

// findLease returns a Lease that fits and that one of the target's pods holds, or has held.
func findLease(ctx context.Context, source Source, s *snapshot.Snapshot, fits func(name string) bool) (string, error) {
	for _, stored := range s.Guard.Status.Locks {
		if stored.Kind == v1alpha1.KindLease && stored.Namespace == s.Guard.Namespace && fits(stored.Name) {
			return stored.Name, nil
		}
	}
	if err := readPods(ctx, source, s); err != nil {
		return "", err
	}
	leases, err := source.Leases(ctx, s.Guard.Namespace)
	for _, lease := range leases {
		if fits(lease.Name) && len(lock.ParseIdentity(lease.Record.Holder).Pods(s.Pods)) > 0 {
			return lease.Name, nil
		}
	}
	s.Clock.RequeueAfter(searchInterval)
	return "", err
}

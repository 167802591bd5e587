package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// resolveElections says which locks the guard is about, and which container competes for each.
// Where it cannot, it sets the snapshot's Problem. With asStored, a family's members are those in the guard's status.
func resolveElections(ctx context.Context, source Source, s *snapshot.Snapshot, asStored bool) ([]*snapshot.Election, error) {
	problem := func(reason, message string) ([]*snapshot.Election, error) {
		s.Problem = &snapshot.Problem{Reason: reason, Message: message}
		return nil, nil
	}
	var badProfile error
	if s.Profiles, badProfile = profile.For(s.Workload, s.Guard.Spec.Profile); badProfile != nil {
		return problem(v1alpha1.ReadyInvalidSpec, "spec.profile: "+badProfile.Error())
	}
	refs := s.Guard.Spec.Locks
	if len(refs) > 0 {
		profile.NameCSILocks(s.Profiles, refs)
	} else {
		var err error
		if refs, err = profileLocks(ctx, source, s, asStored); err != nil {
			return nil, err
		}
	}
	if why := s.WhyNoLocks(); len(refs) == 0 && why != "" {
		return problem(v1alpha1.ReadyNoLocks, why)
	}

	var elections []*snapshot.Election
	for _, ref := range refs {
		e := &snapshot.Election{Key: lock.KeyOf(ref, s.Guard.Namespace)}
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
		return !match.HoldsLease(ref.Name) && !slices.ContainsFunc(slices.Concat(match.Locks, match.Family.IfHeld), func(known v1alpha1.LockReference) bool { return known.Name == ref.Name })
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

package observe

import (
	"context"
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// Fleet is what the operator knows beyond one guard.
type Fleet interface {
	APIHealth() snapshot.APIHealth
	Neighbours() []snapshot.Neighbour
	// Naming returns the guards among whose Names this is.
	Naming(name string) []*v1alpha1.LeaseGuard
}

// Observer takes the operator's snapshots of one guard.
type Observer struct {
	*Watched
	investigator *Investigator
	fleet        Fleet
}

// NewObserver returns one whose watches and reads end with ctx. It calls changed when
// something happens to the target, and fetched when evidence arrives.
func NewObserver(ctx context.Context, live Live, evidence *EvidenceReader, fleet Fleet, changed, fetched func()) *Observer {
	watched := NewWatched(ctx, live, evidence.Logs, changed)
	return &Observer{watched, NewInvestigator(ctx, watched, evidence, fetched), fleet}
}

// Observe returns a complete snapshot. actions include those that the guard's status has yet to record.
func (o *Observer) Observe(ctx context.Context, guard *v1alpha1.LeaseGuard, actions []v1alpha1.Action) (*snapshot.Snapshot, error) {
	s, err := o.Snapshot(ctx, guard, o.fleet.APIHealth)
	if err != nil {
		return nil, err
	}
	if s.Actions = actions; s.Problem == nil {
		o.investigator.Gather(ctx, s)
	}
	o.addFleet(s)
	return s, nil
}

// Watch returns a snapshot that is enough for repairs. It lacks the evidence that a diagnosis needs.
func (o *Observer) Watch(ctx context.Context, guard *v1alpha1.LeaseGuard, actions []v1alpha1.Action) (*snapshot.Snapshot, error) {
	s, err := o.Snapshot(ctx, guard, o.fleet.APIHealth)
	if err == nil {
		s.Actions = actions
		o.addFleet(s)
	}
	return s, err
}

// addFleet adds what other guards have to do with this one.
func (o *Observer) addFleet(s *snapshot.Snapshot) {
	guard := s.Guard
	s.Evidence.Neighbours = o.fleet.Neighbours()
	names := []string{targetName(guard)}
	for _, e := range s.Elections {
		if s.InReach(e) {
			names = append(names, e.String())
		}
	}
	for i, name := range names {
		others := slices.DeleteFunc(o.fleet.Naming(name), func(other *v1alpha1.LeaseGuard) bool { return other.UID == guard.UID })
		if acting := snapshot.Acting(append(others, guard)); acting != guard {
			s.Rival = &snapshot.Rival{Guard: acting.Namespace + "/" + acting.Name, Shared: name, SameTarget: i == 0}
			return
		}
	}
}

func targetName(guard *v1alpha1.LeaseGuard) string {
	return string(guard.Spec.TargetRef.Kind) + "/" + guard.Namespace + "/" + guard.Spec.TargetRef.Name
}

// Names lists what a stored guard competes for: its target, and the locks that it may act on.
func Names(guard *v1alpha1.LeaseGuard) []string {
	names := []string{targetName(guard)}
	for _, l := range guard.Status.Locks {
		if l.InReach {
			names = append(names, lock.Key{Kind: l.Kind, Namespace: l.Namespace, Name: l.Name}.String())
		}
	}
	// A guard that has not been looked at yet competes for the locks in its own namespace.
	for _, ref := range guard.Spec.Locks {
		if key := lock.KeyOf(ref, guard.Namespace); guard.Status.ObservedGeneration != guard.Generation && key.Namespace == guard.Namespace {
			names = append(names, key.String())
		}
	}
	return names
}

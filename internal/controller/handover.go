package controller

import (
	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/observe"
)

// handOver lets a new hand-written guard start from the status of the policy's guard that it replaces. Without that record
// it would find no basis for the stretch, and restart the controller to undo it. It returns the guard to judge,
// or nil for a policy's guard that must keep its status as it is until then.
func (r *reconciler) handOver(guard *v1alpha1.LeaseGuard) *v1alpha1.LeaseGuard {
	isNew := func(g *v1alpha1.LeaseGuard) bool { return g.Policy() == "" && g.Status.ObservedGeneration < 1 }
	if guard.Policy() == "" && !isNew(guard) {
		return guard
	}
	for _, other := range r.fleet.Naming(observe.Names(guard)[0]) {
		switch {
		case guard.Policy() != "" && isNew(other):
			return nil
		case isNew(guard) && other.Policy() != "":
			heir := guard.DeepCopy()
			heir.Status = *other.Status.DeepCopy()
			heir.Status.ObservedGeneration, heir.Status.Conditions = guard.Status.ObservedGeneration, nil
			return heir
		}
	}
	return guard
}

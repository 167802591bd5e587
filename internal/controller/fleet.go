package controller

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/operator/metrics"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

// cachedGuards returns the cache's own guards: do not change them. It fails only while the operator stops.
func (r *Reconciler) cachedGuards(ctx context.Context, options ...client.ListOption) ([]v1alpha1.LeaseGuard, error) {
	list := &v1alpha1.LeaseGuardList{}
	err := r.guards.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
	return list.Items, err
}

// fleet returns every guard with its locks as last seen.
func (r *Reconciler) fleet(ctx context.Context) []metrics.Guard {
	guards, _ := r.cachedGuards(ctx)
	fleet := make([]metrics.Guard, len(guards))
	for i := range guards {
		fleet[i].LeaseGuard = &guards[i]
		if session := r.sessions.get(client.ObjectKeyFromObject(&guards[i])); session != nil {
			for _, tracker := range *session.trackers.Load() {
				current, history := tracker.Current()
				fleet[i].Locks = append(fleet[i].Locks, metrics.Lock{Lock: current, History: history})
			}
		}
	}
	return fleet
}

// neighbours describes the elections of every other target.
func (r *Reconciler) neighbours(ctx context.Context, guard *v1alpha1.LeaseGuard) (neighbours []snapshot.Neighbour) {
	for _, other := range r.fleet(ctx) {
		if other.Namespace == guard.Namespace && other.Spec.TargetRef == guard.Spec.TargetRef {
			continue
		}
		for _, l := range other.Locks {
			target := other.Namespace + "/" + other.Spec.TargetRef.Name
			neighbours = append(neighbours, loss.AsNeighbour(target, l.Lock, l.History, other.Status.Terms, time.Now()))
		}
	}
	return neighbours
}

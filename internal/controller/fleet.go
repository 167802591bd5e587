package controller

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/loss"
	"leaseguard.io/leaseguard/internal/metrics"
	"leaseguard.io/leaseguard/internal/snapshot"
)

// fleet returns every guard with its locks as last seen. The guards are the cache's own: do not change them.
func (r *Reconciler) fleet(ctx context.Context) ([]metrics.Guard, error) {
	list := &v1alpha1.LeaseGuardList{}
	if err := r.guards.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	fleet := make([]metrics.Guard, len(list.Items))
	for i := range list.Items {
		fleet[i].LeaseGuard = &list.Items[i]
		if session := r.sessions.get(client.ObjectKeyFromObject(&list.Items[i])); session != nil {
			for _, tracker := range *session.trackers.Load() {
				current, history := tracker.Current()
				fleet[i].Locks = append(fleet[i].Locks, metrics.Lock{Lock: current, History: history})
			}
		}
	}
	return fleet, nil
}

// neighbours describes the elections of every other target.
func (r *Reconciler) neighbours(ctx context.Context, guard *v1alpha1.LeaseGuard) ([]snapshot.Neighbour, error) {
	fleet, err := r.fleet(ctx)
	var neighbours []snapshot.Neighbour
	for _, other := range fleet {
		if targetClaim(other.LeaseGuard) == targetClaim(guard) {
			continue
		}
		for _, l := range other.Locks {
			target := other.Namespace + "/" + other.Spec.TargetRef.Name
			neighbours = append(neighbours, loss.AsNeighbour(target, l.Lock, l.History, other.Status.Terms, time.Now()))
		}
	}
	return neighbours, err
}

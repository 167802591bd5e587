package controller

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/observe"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// handOver lets a new hand-written guard start from the status of the policy's guard that it replaces. Without that record
// it would find no basis for the stretch, and restart the controller to undo it. It returns the guard to judge,
// or nil for a policy's guard that must keep its status as it is until then.
func (r *reconciler) handOver(ctx context.Context, guard *v1alpha1.LeaseGuard) (*v1alpha1.LeaseGuard, error) {
	isNew := func(g *v1alpha1.LeaseGuard) bool { return g.Policy() == "" && g.Status.ObservedGeneration < 1 }
	if guard.Policy() == "" && !isNew(guard) {
		return guard, nil
	}
	for _, other := range r.fleet.Naming(observe.Names(guard)[0]) {
		switch {
		case guard.Policy() != "" && isNew(other):
			return nil, nil
		case isNew(guard) && other.Policy() != "":
			successor := guard.DeepCopy()
			if err := r.copyWindow(ctx, other, successor); err != nil {
				return nil, err
			}
			successor.Status = *other.Status.DeepCopy()
			successor.Status.ObservedGeneration, successor.Status.Conditions = guard.Status.ObservedGeneration, nil
			return successor, nil
		}
	}
	return guard, nil
}

// copyWindow keeps a maintenance window open, or the stretch would end in the middle of the maintenance.
func (r *reconciler) copyWindow(ctx context.Context, from, to *v1alpha1.LeaseGuard) error {
	until, _ := stretch.Until(from)
	if !until.After(time.Now()) || metav1.HasAnnotation(to.ObjectMeta, v1alpha1.StretchUntilAnnotation) {
		return nil
	}
	before := to.DeepCopy()
	for _, name := range []string{v1alpha1.StretchUntilAnnotation, v1alpha1.WindowsAnnotation} {
		if value, set := from.Annotations[name]; set {
			metav1.SetMetaDataAnnotation(&to.ObjectMeta, name, value)
		}
	}
	return r.statuses.Patch(ctx, to, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

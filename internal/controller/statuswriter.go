package controller

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

// statusWriter makes every write to one guard.
type statusWriter struct {
	client client.Client
	// written is the guard as last written, until the cache has caught up with it.
	written *v1alpha1.LeaseGuard
	// unsaved are actions that no status write is known to have recorded.
	unsaved []v1alpha1.Action
}

// newest keeps a lagging cache from making a pass repeat the last one's step.
func (w *statusWriter) newest(cached *v1alpha1.LeaseGuard) *v1alpha1.LeaseGuard {
	if w.written != nil {
		if order, err := resourceversion.CompareResourceVersion(cached.ResourceVersion, w.written.ResourceVersion); err == nil && order < 0 {
			return w.written.DeepCopy()
		}
	}
	w.written = nil
	return cached
}

// actions returns the guard's latest actions, saved or not. A write whose reply was lost has saved some of them already.
func (w *statusWriter) actions(guard *v1alpha1.LeaseGuard) []v1alpha1.Action {
	all := slices.Clone(guard.Status.Actions)
	for _, action := range w.unsaved {
		if !slices.ContainsFunc(guard.Status.Actions, func(stored v1alpha1.Action) bool { return equality.Semantic.DeepEqual(stored, action) }) {
			all = append(all, action)
		}
	}
	return all
}

// write stores the status, with these new actions, if that changes it. The finalizer is
// there before an intent to stretch is recorded, and goes only after the undo is.
func (w *statusWriter) write(ctx context.Context, guard *v1alpha1.LeaseGuard, status v1alpha1.LeaseGuardStatus, actions []v1alpha1.Action, finalizer bool) (changed bool, err error) {
	w.unsaved = append(w.unsaved, actions...)
	w.unsaved = w.unsaved[max(0, len(w.unsaved)-v1alpha1.MaxActions):]
	status, guard = *status.DeepCopy(), guard.DeepCopy()
	status.Actions = w.actions(guard)
	loss.TrimActions(&status)
	if finalizer && guard.DeletionTimestamp == nil {
		err = w.changeFinalizer(ctx, guard, controllerutil.AddFinalizer)
	}
	if err == nil && !equality.Semantic.DeepEqual(guard.Status, status) {
		before := guard.ResourceVersion
		guard.Status = status
		err = w.wrote(guard, w.client.Status().Update(ctx, guard))
		// A CRD that is older than the operator drops the new fields, and may leave nothing to change.
		changed = err == nil && guard.ResourceVersion != before
	}
	if err != nil {
		return false, err
	}
	if w.unsaved = nil; !finalizer {
		err = w.changeFinalizer(ctx, guard, controllerutil.RemoveFinalizer)
	}
	return changed, err
}

func (w *statusWriter) changeFinalizer(ctx context.Context, guard *v1alpha1.LeaseGuard, change func(client.Object, string) bool) error {
	before := guard.DeepCopy()
	if !change(guard, v1alpha1.UndoFinalizer) {
		return nil
	}
	return w.wrote(guard, w.client.Patch(ctx, guard, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}

func (w *statusWriter) wrote(guard *v1alpha1.LeaseGuard, err error) error {
	if err == nil {
		w.written = guard.DeepCopy()
	} else if apierrors.IsConflict(err) {
		w.written = nil
	}
	return err
}

// namespaceGone recognises a guard whose namespace Kubernetes removed first. Nobody can write such a guard.
func namespaceGone(err error) bool {
	refusal, _ := errors.AsType[*apierrors.StatusError](err)
	return apierrors.IsNotFound(err) && refusal != nil && refusal.ErrStatus.Details != nil && refusal.ErrStatus.Details.Kind == "namespaces"
}

package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// save writes the status if it changed. The finalizer is there before an intent is recorded, and goes only after the undo is.
func (p *pass) save(ctx context.Context) error {
	guard := p.s.Guard.DeepCopy()
	p.status.Actions = append(p.status.Actions, p.session.unsaved...)
	p.status.Actions = p.status.Actions[max(0, len(p.status.Actions)-v1alpha1.MaxActions):]
	// The guard sees its undo through, so that the last stretched leader's long lease is released rather than waited out.
	holds := !p.options.ReadOnly && stretch.Holds(&p.status.Stretch, p.s.Clock)

	var err error
	if holds && guard.DeletionTimestamp == nil {
		err = p.changeFinalizer(ctx, guard, controllerutil.AddFinalizer)
	}
	if err == nil && !equality.Semantic.DeepEqual(guard.Status, p.status) {
		err = p.writeStatus(ctx, guard)
	}
	lastRelease := p.retrying && guard.DeletionTimestamp != nil && p.s.Clock.Now.Sub(p.status.Stretch.Since.Time) < refusalDelay
	if err == nil && !holds && !lastRelease {
		err = p.changeFinalizer(ctx, guard, controllerutil.RemoveFinalizer)
	}
	switch {
	case namespaceGone(err):
		p.s.Clock.RequeueAfter(strandedDelay)
		if p.session.isNews(err) {
			logr.FromContextOrDiscard(ctx).Info("The guard has outlived its namespace. Create that again, and the guard can go.")
		}
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		// The guard has changed, which brings another pass.
		p.session.written = nil
		p.s.Clock.RequeueAfter(retryDelay)
	case err != nil && !errors.Is(err, errNews):
		return fmt.Errorf("saving the guard: %w", err)
	}
	return nil
}

// strandedDelay is how often a guard is tried whose namespace Kubernetes removed first. Nobody can write such a guard.
const strandedDelay = 30 * time.Second

func namespaceGone(err error) bool {
	refusal, _ := errors.AsType[*apierrors.StatusError](err)
	return apierrors.IsNotFound(err) && refusal != nil && refusal.ErrStatus.Details != nil && refusal.ErrStatus.Details.Kind == "namespaces"
}

func (p *pass) changeFinalizer(ctx context.Context, guard *v1alpha1.LeaseGuard, change func(client.Object, string) bool) error {
	before := guard.DeepCopy()
	if !change(guard, v1alpha1.UndoFinalizer) {
		return nil
	}
	return p.wrote(guard, p.guards.Patch(ctx, guard, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}

// wrote lets the next pass start from a write at once, whether or not the cache has seen it.
func (p *pass) wrote(guard *v1alpha1.LeaseGuard, err error) error {
	if err == nil {
		p.session.written = guard.DeepCopy()
		p.session.wake()
	}
	return err
}

// Package act is the only code that writes to anything that is not LeaseGuard's own.
package act

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"gomodules.xyz/jsonpatch/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/observe"
)

// fieldManager owns the label and the annotation.
const fieldManager = "leaseguard"

// Writer makes changes.
type Writer struct {
	Live observe.Live
	// Direct reads and writes without a cache.
	Direct client.Client
}

// ErrStale means that what a decision rested on changed before it was carried out. Nothing was written.
var ErrStale = errors.New("the cluster changed since the decision")

// overtaken recognises a failed precondition.
func overtaken(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return fmt.Errorf("%w: %w", ErrStale, err)
	}
	return err
}

// proofLifetime bounds the time from the read of a holder's pod, which no precondition covers, to the write.
// It is far less than a new process of the holder's name would need to start and adopt the lock.
const proofLifetime = 2 * time.Second

// Repair deletes or releases a lock that the snapshot shows to be repairable, if live reads agree. It returns the proof.
func (w Writer) Repair(ctx context.Context, cached *snapshot.Snapshot, decided *snapshot.Election) (action v1alpha1.ActionType, why string, err error) {
	if decided.Shape == lock.ForLife {
		why, err = w.deleteOrphan(ctx, cached, decided)
		return v1alpha1.ActionLockDeleted, why, err
	}
	why, err = w.release(ctx, cached, decided)
	return v1alpha1.ActionLeaseReleased, why, err
}

func (w Writer) deleteOrphan(ctx context.Context, cached *snapshot.Snapshot, decided *snapshot.Election) (why string, err error) {
	look := w.secondLook(ctx, cached, decided)
	s, e, err := look.take(ctx)
	if err != nil {
		return "", err
	}
	if !s.Deletable(e) {
		return "", ErrStale
	}
	ctx, cancel := context.WithDeadline(ctx, look.podsAsked.Add(proofLifetime))
	defer cancel()
	// Logged first, since a write can land although its answer is lost.
	logr.FromContextOrDiscard(ctx).Info("Deleting an orphaned lock", "evidence", e.Verdict.Why, "was", e.Lock)
	err = w.Live.Client.CoreV1().ConfigMaps(e.Namespace).Delete(ctx, e.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &e.UID, ResourceVersion: &e.ResourceVersion},
	})
	if err != nil {
		return "", overtaken(err)
	}
	return "Deleted, as " + e.Verdict.Why + ".", nil
}

func (w Writer) release(ctx context.Context, cached *snapshot.Snapshot, decided *snapshot.Election) (why string, err error) {
	if decided.Namespace != cached.Guard.Namespace {
		if allowed, err := w.Live.MayUpdate(ctx, cached.Workload, decided.Key); err != nil || !allowed {
			return "", errors.Join(ErrStale, err)
		}
	}
	look := w.secondLook(ctx, cached, decided)
	s, e, err := look.take(ctx)
	if err != nil {
		return "", err
	}
	why, proven := s.Releasable(e)
	if !proven {
		return "", ErrStale
	}
	// The proof about a UUID does not age: whoever leads next must first write the Lease, which fails the precondition.
	if !lock.ParseIdentity(e.Record.Holder).Unique {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, look.podsAsked.Add(proofLifetime))
		defer cancel()
	}
	patch, err := guardedPatch(e.UID, e.ResourceVersion, jsonpatch.NewOperation("replace", "/spec", lock.Released(e.Record, time.Now())))
	if err != nil {
		return "", err
	}
	logr.FromContextOrDiscard(ctx).Info("Releasing a Lease", "evidence", why, "was", e.Lock)
	_, err = w.Live.Client.CoordinationV1().Leases(e.Namespace).Patch(ctx, e.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	if err != nil {
		return "", overtaken(err)
	}
	return "Released, as " + why + ".", nil
}

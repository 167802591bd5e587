package act

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/go-logr/logr"
	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/repair"
)

// proofLifetime bounds the time from the read of a holder's pod, which no precondition covers, to the write.
// It is far less than a new process of the holder's name would need to start and adopt the lock.
const proofLifetime = 2 * time.Second

// Repair deletes or releases a lock, or fences its holder, if live reads prove that again, and returns their proof.
func (w Writer) Repair(ctx context.Context, cached *snapshot.Snapshot, decided repair.Repair) (why string, err error) {
	if decided.Election.Namespace != cached.Guard.Namespace {
		if allowed, err := w.Live.MayUpdate(ctx, cached.Workload, decided.Election.Key); err != nil || !allowed {
			return "", cmp.Or(err, ErrStale)
		}
	}
	look := w.secondLook(ctx, cached, decided.Election)
	s, e, err := look.take(ctx)
	if err != nil {
		return "", err
	}
	confirmed, proven := repair.Prove(s, e)
	if !proven || confirmed.Action != decided.Action {
		return "", ErrStale
	}
	if confirmed.NeedsAPIServers {
		if current, err := w.Live.HeardAPIServersInTime(ctx, s.API); err != nil || !current {
			return "", cmp.Or(err, ErrStale)
		}
	}
	// The proof about a UUID does not age: whoever leads next must first write the Lease, which fails the precondition.
	if !e.ExitEvidence.Identity().Unique {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, look.podsAsked.Add(proofLifetime))
		defer cancel()
	}
	// Logged first, since a write can land although its answer is lost.
	log := logr.FromContextOrDiscard(ctx).WithValues("evidence", confirmed.Why, "was", e.Lock)
	if confirmed.Pod != nil {
		log.Info("Fencing a silent leader")
		return confirmed.Why, w.stop(ctx, confirmed.Pod, true)
	}
	if e.Shape == lock.ForLife {
		log.Info("Deleting an orphaned lock")
		return confirmed.Why, staleIfChanged(w.Live.Client.CoreV1().ConfigMaps(e.Namespace).Delete(ctx, e.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &e.UID, ResourceVersion: &e.ResourceVersion},
		}))
	}
	// The API server refuses the patch unless the Lease is still this very version.
	patch, err := json.Marshal([]jsonpatch.Operation{
		jsonpatch.NewOperation("replace", "/spec", e.Released(time.Now())),
		jsonpatch.NewOperation("replace", "/metadata/uid", e.UID),
		jsonpatch.NewOperation("replace", "/metadata/resourceVersion", e.ResourceVersion),
	})
	if err == nil {
		log.Info("Releasing a Lease")
		_, err = w.Live.Client.CoordinationV1().Leases(e.Namespace).Patch(ctx, e.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	}
	return confirmed.Why, staleIfChanged(err)
}

package controller

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
)

// claimIndex finds guards by the target and the locks that they compete for.
const claimIndex = "claims"

type rival struct {
	guard string
	// claim is what both name.
	claim      string
	sameTarget bool
}

func targetClaim(guard *v1alpha1.LeaseGuard) string {
	return string(guard.Spec.TargetRef.Kind) + "/" + guard.Namespace + "/" + guard.Spec.TargetRef.Name
}

// claims lists a guard's target, then the locks that it may act on.
func claims(guard *v1alpha1.LeaseGuard, status *v1alpha1.LeaseGuardStatus) []string {
	all := []string{targetClaim(guard)}
	for _, l := range status.Locks {
		if l.InReach {
			all = append(all, lock.Key{Kind: l.Kind, Namespace: l.Namespace, Name: l.Name}.String())
		}
	}
	// A guard that has not been looked at yet claims what it plainly may act on.
	for _, ref := range guard.Spec.Locks {
		if key := lock.KeyOf(ref, guard.Namespace); status.ObservedGeneration != guard.Generation && key.Namespace == guard.Namespace {
			all = append(all, key.String())
		}
	}
	return all
}

func storedClaims(object client.Object) []string {
	if guard, ok := object.(*v1alpha1.LeaseGuard); ok {
		return claims(guard, &guard.Status)
	}
	return nil
}

// seniority orders guards by age. Creation times are whole seconds, so of two that tie, one that already acts goes on.
func seniority(a, b v1alpha1.LeaseGuard) int {
	newcomer := func(guard *v1alpha1.LeaseGuard) int {
		if ready := meta.FindStatusCondition(guard.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Reason != v1alpha1.ReadyConflict {
			return 0
		}
		return 1
	}
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(newcomer(&a), newcomer(&b)),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// findRival looks for an older guard that names this one's target or one of its locks.
func (p *pass) findRival(ctx context.Context) error {
	guard := p.s.Guard
	for i, claim := range claims(guard, &p.status) {
		others, err := p.cachedGuards(ctx, client.MatchingFields{claimIndex: claim})
		if err != nil {
			return err
		}
		others = slices.DeleteFunc(others, func(other v1alpha1.LeaseGuard) bool { return other.UID == guard.UID || seniority(other, *guard) > 0 })
		if len(others) > 0 {
			oldest := slices.MinFunc(others, seniority)
			p.rival = &rival{guard: client.ObjectKeyFromObject(&oldest).String(), claim: claim, sameTarget: i == 0}
			return nil
		}
	}
	return nil
}

// sharers returns the other guards whose standing may change with this one.
func (r *Reconciler) sharers(ctx context.Context, guard client.Object) []reconcile.Request {
	var requests []reconcile.Request
	for _, claim := range storedClaims(guard) {
		others, _ := r.cachedGuards(ctx, client.MatchingFields{claimIndex: claim})
		for i := range others {
			if others[i].UID != guard.GetUID() {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&others[i])})
			}
		}
	}
	return requests
}

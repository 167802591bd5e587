package snapshot

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// Rival is a guard that names the same target or lock, and acts instead.
type Rival struct {
	// Guard is namespace/name, and Shared is what both guards name.
	Guard, Shared string
	SameTarget    bool
}

// Acting returns the one that acts among guards that name the same thing: a hand-written one before a policy's,
// and then the oldest. Creation times are whole seconds, so of two that tie, one that already acts goes on.
func Acting(guards []*v1alpha1.LeaseGuard) *v1alpha1.LeaseGuard {
	if len(guards) == 0 {
		return nil
	}
	newcomer := func(guard *v1alpha1.LeaseGuard) int {
		if ready := meta.FindStatusCondition(guard.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Reason != v1alpha1.ReadyConflict {
			return 0
		}
		return 1
	}
	generated := func(guard *v1alpha1.LeaseGuard) int { return min(len(guard.Policy()), 1) }
	return slices.MinFunc(guards, func(a, b *v1alpha1.LeaseGuard) int {
		return cmp.Or(cmp.Compare(generated(a), generated(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(newcomer(a), newcomer(b)),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

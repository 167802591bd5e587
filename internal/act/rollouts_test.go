package act

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// newLimiter has one slot, and records after how long it wakes a guard.
func newLimiter(stored ...*v1alpha1.LeaseGuard) (*RolloutLimiter, *[]time.Duration) {
	var wakes []time.Duration
	return &RolloutLimiter{
		Limit: 1, Guards: func() []*v1alpha1.LeaseGuard { return stored },
		Wake: func(_ types.NamespacedName, after time.Duration) { wakes = append(wakes, after) },
	}, &wakes
}

var first, second = types.NamespacedName{Name: "first"}, types.NamespacedName{Name: "second"}

func TestABlockedRolloutDoesNotHoldItsSlotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, stored := NewWithT(t), &v1alpha1.LeaseGuard{ObjectMeta: metav1.ObjectMeta{Name: first.Name}}
		stored.Status.Stretch = v1alpha1.StretchStatus{Phase: v1alpha1.PhaseUndoing, Since: metav1.Now()}
		running, _ := newLimiter()
		restarted, wakes := newLimiter(stored)
		g.Expect(running.take(first)).To(BeTrue())

		time.Sleep(slotLifetime - time.Second)
		g.Expect(running.take(second)).To(BeFalse(), "a slot counts before any status shows it")
		g.Expect(restarted.take(second)).To(BeFalse())
		g.Expect(*wakes).To(HaveExactElements(time.Second))
		time.Sleep(time.Second)
		g.Expect(running.take(second)).To(BeTrue())
		g.Expect(restarted.take(second)).To(BeTrue())
	})
}

func TestAGuardThatWaitsIsWokenOnlyWhenASlotIsFreed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		limiter, wakes := newLimiter()
		limiter.take(first)
		limiter.take(second)
		limiter.Release(types.NamespacedName{Name: "idle"})
		g.Expect(*wakes).To(HaveExactElements(slotLifetime))
		limiter.Release(first)
		g.Expect(*wakes).To(HaveExactElements(slotLifetime, time.Duration(0)))
		g.Expect(limiter.take(second)).To(BeTrue())
	})
}

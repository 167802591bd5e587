package act

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/stretch"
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
		g, stored := NewWithT(t), &v1alpha1.LeaseGuard{Name: first.Name}
		stored.Status.Stretch = v1alpha1.StretchStatus{Phase: v1alpha1.PhaseUndoing, Since: metav1.Now()}
		running, _ := newLimiter()
		restarted, wakes := newLimiter(stored)
		g.Expect(running.take(first, false)).To(BeTrue())

		time.Sleep(slotLifetime - time.Second)
		g.Expect(running.take(second, false)).To(BeFalse(), "a slot counts before any status shows it")
		g.Expect(restarted.take(second, false)).To(BeFalse())
		g.Expect(*wakes).To(HaveExactElements(time.Second))
		time.Sleep(time.Second)
		g.Expect(running.take(second, false)).To(BeTrue())
		g.Expect(restarted.take(second, false)).To(BeTrue())
	})
}

func TestAGuardThatWaitsIsWokenOnlyWhenASlotIsFreed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		limiter, wakes := newLimiter()
		limiter.take(first, false)
		limiter.take(second, false)
		limiter.Release(types.NamespacedName{Name: "idle"})
		g.Expect(*wakes).To(HaveExactElements(slotLifetime))
		limiter.Release(first)
		g.Expect(*wakes).To(HaveExactElements(slotLifetime, time.Duration(0)))
		g.Expect(limiter.take(second, false)).To(BeTrue())
	})
}

func TestOnlyPlannedMaintenanceGoesBeyondTheLimit(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		step    stretch.Step
		status  v1alpha1.StretchStatus
		planned bool
	}{
		"a window opens":              {stretch.Reserve, v1alpha1.StretchStatus{Until: metav1.NewTime(now.Add(time.Hour))}, true},
		"timeouts start a stretch":    {stretch.Reserve, v1alpha1.StretchStatus{}, false},
		"the same, after a window":    {stretch.Reserve, v1alpha1.StretchStatus{Until: metav1.NewTime(now.Add(-time.Hour))}, false},
		"a window ends":               {stretch.ReserveUndo, v1alpha1.StretchStatus{}, true},
		"a stretch for timeouts ends": {stretch.ReserveUndo, v1alpha1.StretchStatus{LastNeeded: metav1.NewTime(now)}, false},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			limiter, _ := newLimiter()
			limiter.PlannedLimit = 2
			planned := isPlanned(&snapshot.Snapshot{Clock: &snapshot.Clock{Now: now}}, stretch.Plan{Step: c.step, Status: c.status})
			g.Expect(limiter.take(first, false)).To(BeTrue())
			g.Expect(limiter.take(second, planned)).To(Equal(c.planned))
			g.Expect(limiter.take(types.NamespacedName{Name: "third"}, planned)).To(BeFalse())
		})
	}
}

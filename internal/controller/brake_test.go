package controller

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

func TestABlockedRolloutDoesNotHoldItsPlaceForEver(t *testing.T) {
	g, now := NewWithT(t), time.Now()
	blocked, waiting := types.NamespacedName{Name: "blocked"}, types.NamespacedName{Name: "waiting"}
	stored := []v1alpha1.LeaseGuard{{ObjectMeta: metav1.ObjectMeta{Name: blocked.Name}}}
	stored[0].Status.Stretch = v1alpha1.StretchStatus{Phase: v1alpha1.PhaseUndoing, Since: metav1.NewTime(now)}

	running, restarted := newBrake(1), newBrake(1)
	g.Expect(running.take(blocked, nil, now)).To(BeTrue())
	g.Expect(running.take(waiting, nil, now)).To(BeFalse(), "a place counts before any status shows it")
	for _, b := range []*brake{running, restarted} {
		g.Expect(b.take(waiting, stored, now.Add(placeLifetime-time.Second))).To(BeFalse())
		g.Expect(b.take(waiting, stored, now.Add(placeLifetime))).To(BeTrue())
	}
}

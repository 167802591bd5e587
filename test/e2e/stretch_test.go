//go:build e2e

package e2e

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// rolloutTime is how long a stretch may take to be verified or rolled back.
const rolloutTime = 2 * time.Minute

var (
	pinnedGuard    = fixture.Workload.PinnedGuard
	beStockOrEnded = Or(match.Stock(), HaveField("Status.Phase", corev1.PodFailed))
	unknownFlags   = &v1alpha1.Knobs{LeaseDuration: "--lease", RenewDeadline: "--renew"}
)

func beRolledBack(why ...string) types.GomegaMatcher {
	return And(match.NotStretched(v1alpha1.StretchedRolledBack, why...), match.Led(), HaveField("Status.Stretch.Phase", BeEmpty()))
}

// withReadiness keeps a pod that exits at once from ever counting as available.
func withReadiness(w fixture.Workload) fixture.Workload {
	w.Container.ReadinessProbe = &corev1.Probe{
		TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(fixture.LeadingPort)}, PeriodSeconds: 1,
	}
	return w
}

var _ = Describe("A stretch", Label("stretch"), func() {
	DescribeTable("takes on the Lease, and is undone when the guard is deleted",
		func(ctx context.Context, kind v1alpha1.TargetKind, build func(fixture.Workload) client.Object) {
			w := fixture.Elector{Election: quick}.Workload(newNamespace(ctx), "target")
			guard := pinnedGuard(w)
			guard.Spec.TargetRef.Kind = kind
			Expect(w.Create(ctx, k8s, build(w), guard)).To(Succeed())

			Eventually(ctx, latest(guard)).WithTimeout(rolloutTime).Should(match.Stretched("--leader-elect-lease-duration=137s --leader-elect-renew-deadline=65s"))
			Expect(lockOf(w)(ctx)).To(HaveField("Record.Duration", 137*time.Second))
			Expect(latest(guard)(ctx)).To(HaveField("Status.Losses", BeEmpty()))

			kubectl(ctx, "delete", "leaseguard", "--namespace", w.Namespace, guard.Name, "--timeout", rolloutTime.String())
			Eventually(ctx, podsOf(w)).Should(HaveEach(match.Stock()))
			Eventually(ctx, lockOf(w)).Should(HaveField("Record.Duration", quick.LeaseDuration))
		},
		Entry("of a Deployment", v1alpha1.KindDeployment, func(w fixture.Workload) client.Object { return w.Deployment(2) }),
		Entry("of a StatefulSet", v1alpha1.KindStatefulSet, func(w fixture.Workload) client.Object { return w.StatefulSet(1) }),
		Entry("of a DaemonSet", v1alpha1.KindDaemonSet, func(w fixture.Workload) client.Object { return w.DaemonSet() }),
	)

	DescribeTable("is rolled back, and not tried again, when",
		func(ctx context.Context, kind v1alpha1.TargetKind, elector fixture.Elector, knobs *v1alpha1.Knobs, why string) {
			w := withReadiness(elector.Workload(newNamespace(ctx), "target"))
			guard, target := pinnedGuard(w), client.Object(w.Deployment(1))
			if guard.Spec.TargetRef.Kind, guard.Spec.Stretch.Knobs = kind, knobs; kind == v1alpha1.KindStatefulSet {
				target = w.StatefulSet(1)
			}
			Expect(w.Create(ctx, k8s, target, guard)).To(Succeed())

			Eventually(ctx, latest(guard)).WithTimeout(rolloutTime).Should(beRolledBack(why))
			Consistently(ctx, podsOf(w)).WithTimeout(3 * time.Second).Should(HaveEach(beStockOrEnded))
			Expect(latest(guard)(ctx)).To(And(HaveField("Finalizers", BeEmpty()), HaveField("Status.Stretch.Phase", BeEmpty())))
		},
		Entry("the new pods ignore it", v1alpha1.KindDeployment, fixture.Elector{Election: quick, IgnoreTimingFlags: true}, nil, "ignores it"),
		Entry("a StatefulSet is stuck on a pod that crashes", v1alpha1.KindStatefulSet, fixture.Elector{}, unknownFlags, "keeps exiting"),
	)

	It("with a wrong flag is rolled back while the old pods serve", func(ctx context.Context) {
		w := withReadiness(fixture.Elector{}.Workload(newNamespace(ctx), "target"))
		deployment, guard := w.Deployment(2), pinnedGuard(w)
		Expect(w.Create(ctx, k8s, deployment)).To(Succeed())
		Eventually(ctx, latest(deployment)).Should(HaveField("Status.AvailableReplicas", BeEquivalentTo(2)))
		leader, began := leaderOf(ctx, w), time.Now()
		guard.Spec.Stretch.Knobs = unknownFlags
		create(ctx, guard)

		Eventually(ctx, func() (*v1alpha1.LeaseGuard, error) {
			Expect(latest(deployment)(ctx)).To(HaveField("Status.AvailableReplicas", BeEquivalentTo(2)))
			return latest(guard)(ctx)
		}).WithTimeout(rolloutTime).Should(beRolledBack("keeps exiting"))
		AddReportEntry("rolled back after", time.Since(began))
		Expect(leaderOf(ctx, w).UID).To(Equal(leader.UID))
		Expect(lockOf(w)(ctx)).To(HaveField("Record.Transitions", BeZero()))
	})
})

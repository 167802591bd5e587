//go:build e2e

package e2e

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// pinnedGuard stretches at once, without waiting for timeouts.
func pinnedGuard(w fixture.Workload) *v1alpha1.LeaseGuard {
	guard := w.Guard()
	guard.Spec.Stretch = v1alpha1.StretchSpec{Pinned: true, Standbys: v1alpha1.StandbysHonorRecord}
	return guard
}

// rolloutTime is how long a stretch may take to be verified or rolled back.
const rolloutTime = 2 * time.Minute

var beStock = HaveField("Labels", Not(HaveKey(v1alpha1.StretchedLabel)))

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
			Eventually(ctx, podsOf(w)).Should(HaveEach(beStock))
			Eventually(ctx, lockOf(w)).Should(HaveField("Record.Duration", quick.LeaseDuration))
		},
		Entry("of a Deployment", v1alpha1.KindDeployment, func(w fixture.Workload) client.Object { return w.Deployment(2) }),
		Entry("of a StatefulSet", v1alpha1.KindStatefulSet, func(w fixture.Workload) client.Object { return w.StatefulSet(1) }),
		Entry("of a DaemonSet", v1alpha1.KindDaemonSet, func(w fixture.Workload) client.Object { return w.DaemonSet() }),
	)

	DescribeTable("is rolled back, and not tried again, when the new pods",
		func(ctx context.Context, elector fixture.Elector, knobs *v1alpha1.Knobs, why string) {
			w := elector.Workload(newNamespace(ctx), "target")
			guard := pinnedGuard(w)
			guard.Spec.Stretch.Knobs = knobs
			Expect(w.Create(ctx, k8s, w.Deployment(1), guard)).To(Succeed())

			Eventually(ctx, latest(guard)).WithTimeout(rolloutTime).Should(And(
				match.NotStretched(v1alpha1.StretchedRolledBack, why), match.Led(), HaveField("Status.Stretch.Phase", BeEmpty())))
			Consistently(ctx, podsOf(w)).WithTimeout(3 * time.Second).Should(HaveEach(Or(beStock, HaveField("Status.Phase", corev1.PodFailed))))
			Expect(latest(guard)(ctx)).To(And(HaveField("Finalizers", BeEmpty()), HaveField("Status.Stretch.Phase", BeEmpty())))
		},
		Entry("crash on a flag that they do not know", fixture.Elector{}, &v1alpha1.Knobs{LeaseDuration: "--lease", RenewDeadline: "--renew"}, "keeps exiting"),
		Entry("ignore it", fixture.Elector{Election: quick, IgnoreTimingFlags: true}, nil, "ignores it"),
	)
})

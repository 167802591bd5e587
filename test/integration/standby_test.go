package integration

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/operator"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/match"
)

var _ = Describe("A replica that does not lead", func() {
	// Its holder is a replica that has died, with an hour of its Lease left.
	var own *coordinationv1.Lease
	BeforeEach(func(ctx context.Context) {
		own = &coordinationv1.Lease{
			Namespace: cluster.OperatorNamespace, Name: operator.LeaseName,
			Spec: coordinationv1.LeaseSpec{HolderIdentity: new("dead"), LeaseDurationSeconds: new(int32(3600))},
		}
		create(ctx, own)
		DeferCleanup(func(ctx context.Context) error { return k8s.Delete(ctx, own) })
		restartOperator("--leader-elect")
	})

	It("releases the Lease of a pod that has stopped and gone, and records nothing but that", func(ctx context.Context) {
		w := brisk.Workload(newNamespace(ctx), "app")
		guard, pod := w.Guard(), runPod(ctx, w, "", newNode(ctx))
		lease, watching := leaseFor(ctx, w, processIn(pod), 137, time.Now()), watchOpened("pods", w.Namespace)
		Expect(w.Create(ctx, k8s, w.Deployment(1), guard)).To(Succeed())
		Eventually(watching).Should(BeTrue())

		stopAndRemove(ctx, pod)
		Eventually(ctx, latest(lease)).Should(beReleased)
		Eventually(ctx, latest(guard)).Should(And(match.Did(v1alpha1.ActionLeaseReleased), HaveField("Status.Conditions", BeEmpty())))
		Expect(latest(own)(ctx)).To(HaveField("Spec.HolderIdentity", HaveValue(Equal("dead"))))

		By("taking over, with the action kept")
		change(ctx, own, func() { own.Spec.HolderIdentity = nil })
		Eventually(ctx, latest(guard)).Should(And(match.Ready(), match.Did(v1alpha1.ActionLeaseReleased)))
	})
})

package integration

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

var beReleased = HaveField("Spec.HolderIdentity", HaveValue(BeEmpty()))

var _ = Describe("A Lease whose holder's hostname is reused", func() {
	DescribeTable("is released when its pod exits", func(ctx context.Context, predecessorEnded bool) {
		w, node := fixture.Elector{}.Workload(newNamespace(ctx), "app"), newNode(ctx)
		guard := w.Guard()
		Expect(w.Create(ctx, k8s, w.Deployment(1), guard)).To(Succeed())
		predecessor := runPod(ctx, w, "app-0", node)
		Eventually(ctx, latest(guard)).Should(match.Ready())
		if predecessorEnded {
			reportExit(ctx, predecessor, corev1.PodSucceeded)
		}
		forceDelete(ctx, predecessor)
		pod := runPod(ctx, w, "app-0", node)
		lease := leaseFor(ctx, w, "app-0_"+string(uuid.NewUUID()), 137, time.Now().Add(-5*time.Second))
		stop := keepRenewing(lease, 0)
		Eventually(ctx, latest(guard)).Should(match.Led())
		Eventually(ctx, latest(lease)).Should(HaveField("Spec.RenewTime.Time", BeTemporally(">", time.Now().Add(time.Second))))
		stop()

		reportExit(ctx, pod, corev1.PodRunning)
		if predecessorEnded {
			Eventually(ctx, latest(lease)).Should(beReleased)
		} else {
			Consistently(ctx, latest(lease)).ShouldNot(beReleased)
		}
	},
		Entry("if the earlier pod of that name had ended", true),
		Entry("unless the earlier pod of that name was removed while it ran, and may be the holder", false),
	)
})

//go:build e2e

package e2e

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

// returningNodeSpecs share one outage of both workers, since most of their time is LeaseGuard's wait for a kubelet.
func (n *threeNodes) returningNodeSpecs() {
	const (
		gracePeriodSeconds = 10
		// outage is longer than a kubelet in good health may take to stop a deleted pod.
		outage = 40 * time.Second
		// clearedWithin is a minute of heartbeats and the grace period, with time for a kubelet to reconnect.
		clearedWithin = 2 * time.Minute
		poolLabel     = "leaseguard.test/pool"
	)
	namespace := n.sharedNamespace()
	var cut, unattended, rejected *witnessed

	BeforeAll(func(ctx context.Context) {
		kubectl(ctx, "label", "node", n.node3.Name, poolLabel+"=controllers")
		start := func(name string, selector map[string]string) *witnessed {
			w := n.forLife(*namespace, name)
			holder := w.LeadingThroughGracePeriod(gracePeriodSeconds).Pod(name + "-holder")
			holder.Spec.NodeSelector = selector
			w.startForLife(ctx, holder)
			return w
		}
		cut = start("cut", map[string]string{corev1.LabelHostname: n.node2.Name})
		unattended = start("unattended", map[string]string{corev1.LabelHostname: n.node3.Name})
		rejected = start("rejected", map[string]string{poolLabel: "controllers"})

		By("cutting off one worker, and stopping the other's kubelet")
		Expect(n.node2.CutOff(ctx)).To(Succeed())
		Expect(n.node3.StopKubelet(ctx)).To(Succeed())
		outageEnd := time.After(outage)
		unattended.forceDeleteHolder(ctx)
		Expect(n.node3.Node(ctx)).To(HaveField("Status.Conditions", ContainElement(And(HaveField("Type", corev1.NodeReady), HaveField("Status", corev1.ConditionTrue)))))
		kubectl(ctx, "label", "node", n.node3.Name, poolLabel+"-")
		Expect(n.node2.AwaitNotReady(ctx)).To(Succeed())
		cut.forceDeleteHolder(ctx)
		<-outageEnd

		By("bringing both back, with every holder still leading")
		Expect([]*witnessed{cut, unattended, rejected}).To(HaveEach(WithTransform((*witnessed).holderTerm, HaveField("Over", false))))
		Expect(n.node2.Heal(ctx)).To(Succeed())
		Expect(n.node3.StartKubelet(ctx)).To(Succeed())
	})

	It("deletes the lock of a running holder that the restarted kubelet rejects, after its process has ended", func(ctx context.Context) {
		Eventually(ctx, latest(rejected.holder)).Should(HaveField("Status.Reason", "NodeAffinity"))
		rejected.expectHandover(ctx, clearedWithin)
	})

	It("deletes the lock of a holder that was force-deleted while cut off, after its process has ended", func(ctx context.Context) {
		cut.expectHandover(ctx, clearedWithin)
	})

	It("deletes the lock of a holder that was force-deleted from a Ready node without a kubelet, after its process has ended", func(ctx context.Context) {
		unattended.expectHandover(ctx, clearedWithin)
	})
}

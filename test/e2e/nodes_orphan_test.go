//go:build e2e

package e2e

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
)

func (n *threeNodes) orphanSpecs() {
	namespace := n.sharedNamespace()
	var offForLife, offElector *witnessed

	// One worker is off from the start, so that it turns NotReady while the specs on the other run.
	BeforeAll(func(ctx context.Context) {
		offForLife, offElector = n.forLife(*namespace, "off-for-life"), n.elector(*namespace, "off-elector", neverExpires)
		offForLife.startForLife(ctx, offForLife.OnNode(n.node3.Name).Pod("off-holder"))
		offElector.startLeaderOn(ctx, n.node3)
		offElector.addStandby(ctx)
		offElector.awaitRenewal(ctx)
		Expect(n.node3.PowerOff(ctx)).To(Succeed())
	})

	It("deletes the lock of a holder that the kubelet evicted", func(ctx context.Context) {
		w := n.forLife(*namespace, "evicted")
		w.startForLife(ctx, w.OnNode(n.node2.Name).Evictable().LeadingThroughGracePeriod(10).Pod("evicted-holder"))
		Expect(n.node2.EvictByKubelet(ctx, w.holder)).To(Succeed())
		w.expectHandover(ctx, promptly)
	})

	It("deletes the lock of an evicted holder whose container's status is unknown", func(ctx context.Context) {
		w := n.forLife(*namespace, "unknown")
		holder := w.OnNode(n.node2.Name).Evictable().Pod("unknown-holder")
		fixture.AddSlowContainer(holder)
		w.startForLife(ctx, holder)
		// For its first second as Failed the container reads Waiting. The pause leaves only the lasting status to act on.
		guard := w.Guard()
		change(ctx, guard, func() { guard.Annotations = map[string]string{v1alpha1.PausedAnnotation: "true"} })
		Expect(n.node2.EvictByKubelet(ctx, w.holder)).To(Succeed())
		Eventually(ctx, latest(w.holder)).Should(HaveField("Status.ContainerStatuses", ContainElement(And(
			HaveField("Name", fixture.ContainerName), HaveField("State.Terminated", HaveValue(HaveField("Reason", "ContainerStatusUnknown")))))))
		change(ctx, guard, func() { guard.Annotations = nil })
		w.expectHandover(ctx, promptly)
	})

	It("deletes the lock of a force-deleted holder once its node has rebooted", func(ctx context.Context) {
		w := n.forLife(*namespace, "rebooted")
		// The grace period outlasts the spec, so the new boot ID is the only proof.
		w.startForLife(ctx, w.OnNode(n.node2.Name).LeadingThroughGracePeriod(600).Pod("rebooted-holder"))
		Expect(n.node2.CutOff(ctx)).To(Succeed())
		w.forceDeleteHolder(ctx)
		w.expectLockLeftAlone(ctx, 4*time.Second)

		Expect(n.node2.Reboot(ctx)).To(Succeed())
		w.expectHandover(ctx, promptly)
	})

	Context("on a node that is off", func() {
		BeforeAll(func(ctx context.Context) {
			Expect(n.node3.AwaitNotReady(ctx)).To(Succeed())
			By("leaving its locks alone while it is only NotReady")
			Expect(offForLife.repairs(ctx)).To(BeEmpty())
			Expect(offElector.repairs(ctx)).To(BeEmpty())
			Expect(n.node3.MarkOutOfService(ctx)).To(Succeed())
		})

		It("deletes a lock after the out-of-service taint", func(ctx context.Context) { offForLife.expectHandover(ctx, promptly) })

		It("releases a Lease after the out-of-service taint", func(ctx context.Context) { offElector.expectHandover(ctx, promptly) })
	})
}

//go:build e2e

package e2e

import (
	"context"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fleet"
	"leaseguard.io/leaseguard/test/match"
)

// stretchedSpecs end with no operator.
func (n *threeNodes) stretchedSpecs() {
	namespace := n.sharedNamespace()
	var stretched, bridged, deposed member
	var operator fleet.Operator

	BeforeAll(func(ctx context.Context) {
		operator = fleet.Operator{Client: k8s}
		Expect(operator.Confine(ctx)).To(Succeed())
		Expect(operator.ActFrom(ctx, n.node2.Name)).To(Succeed())
		stretched = n.memberOf(n.candidate(*namespace, "stretched", false), fleet.Stretched, v1alpha1.SideEffectsExternal)
		bridged = n.memberOf(n.candidate(*namespace, "bridged", true), fleet.Bridged, v1alpha1.SideEffectsExternal)
		deposed = n.memberOf(n.candidate(newNamespace(ctx), "deposed", false), fleet.Stretched, v1alpha1.SideEffectsExternal)
		deposed.guard.Spec.Stretch.LeaseDuration, deposed.guard.Spec.Stretch.RenewDeadline = "24s", "11s"
		started := make(chan struct{})
		go func() {
			defer close(started)
			defer GinkgoRecover()
			startFleet(ctx, n.node3, deposed)
		}()
		startFleet(ctx, n.node2, stretched, bridged)
		<-started
		// Now, so that its lease runs out while the other specs run.
		Expect(testCluster.SignalPod(ctx, deposed.holder, syscall.SIGSTOP)).To(Succeed())
	})

	It("hands over after a plain drain of a node that also has LeaseGuard's acting replica", func(ctx context.Context) {
		Expect(operator.ActFrom(ctx, n.node2.Name)).To(Succeed())
		// The selector leaves out what earlier specs left on the node.
		Expect(n.node2.DrainWith(ctx, "--pod-selector=app.kubernetes.io/name in (leaseguard,stretched,bridged)")).To(Succeed())
		stretched.expectHandover(ctx, promptly)
		bridged.expectSuccessor(ctx, promptly)
	})

	It("stops a deposed leader before its stretched deadline would", func(ctx context.Context) {
		Eventually(ctx, latest(deposed.guard)).Should(match.Did(v1alpha1.ActionDeposedPodDeleted))
		Expect(deposed.latestTerm().Pod).NotTo(Equal(deposed.holder.Name))
		// It fails only if the kubelet has already killed the process.
		_ = testCluster.SignalContainer(ctx, &deposed.holder.Status.ContainerStatuses[0], syscall.SIGCONT)
		Eventually(ctx, deposed.holderTerm).Should(And(HaveField("Over", true), HaveField("Lost", false)))
	})

	It("hands over from a leader that is killed together with the acting replica", func(ctx context.Context) {
		Expect(fleetOf(stretched, bridged).AwaitSteady(ctx, 2)).To(Succeed())
		noteLeaders(ctx, stretched, bridged)
		Expect(testCluster.SignalPod(ctx, must(operator.Acting(ctx)), syscall.SIGKILL)).To(Succeed())
		Expect(testCluster.SignalPod(ctx, stretched.holder, syscall.SIGKILL)).To(Succeed())
		// Sooner than LeaseGuard's own Lease of 20 s could pass to the other replica.
		stretched.expectHandover(ctx, promptly*3/4)
	})

	It("hands over from a bridged pod that is replaced with the operator gone", func(ctx context.Context) {
		Expect(operator.Stop(ctx)).To(Succeed())
		noteLeaders(ctx, bridged)
		Expect(bridged.term.Bridged).To(BeTrue())
		Expect(k8s.Delete(ctx, bridged.holder)).To(Succeed())
		bridged.expectSuccessor(ctx, promptly)
	})
}

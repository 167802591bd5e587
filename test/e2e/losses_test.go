//go:build e2e

package e2e

import (
	"context"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

var _ = Describe("The end of a leader's term", Label("losses"), func() {
	var (
		w     fixture.Workload
		guard *v1alpha1.LeaseGuard
	)
	prepare := func(ctx context.Context, elector fixture.Elector) {
		elector.Election = quick
		w = elector.Workload(newNamespace(ctx), "target")
		guard = w.Guard()
	}
	timeouts := func(count int) OmegaMatcher { return HaveField("Status.Timeouts", BeEquivalentTo(count)) }

	DescribeTable("counts as a timeout when the leader is cut off", func(ctx context.Context, elector fixture.Elector) {
		prepare(ctx, elector)
		leader := guardLeading(ctx, w, guard, w.Deployment(1))
		for count := 1; count <= 2; count++ {
			awaitRenewals(ctx, w)
			cutOff(ctx, leader, cluster.Drop)
			Eventually(ctx, latest(guard)).Should(HaveField("Status.Losses", HaveLen(count)))
			Expect(testCluster.Reconnect(ctx, leader)).To(Succeed())
			Eventually(ctx, latest(guard)).Should(And(match.Led(), timeouts(count)))
		}
		Expect(latest(guard)(ctx)).To(And(
			match.Condition(v1alpha1.ConditionElectionStable, metav1.ConditionFalse, v1alpha1.ReasonAPITimeout),
			match.NotStretched(v1alpha1.StretchedNotNeeded, "2 of the 3"),
		))
	},
		Entry("by its log", fixture.Elector{}),
		Entry("with no log at all", fixture.Elector{Silent: true}),
		Entry("with an identity that the restart reuses", fixture.Elector{BareIdentity: true}),
	)

	DescribeTable("is a loss, and no timeout, after", func(ctx context.Context, signal syscall.Signal, cause v1alpha1.LossCause) {
		prepare(ctx, fixture.Elector{})
		leader := guardLeading(ctx, w, guard, w.Deployment(1))
		awaitRenewals(ctx, w)
		Expect(testCluster.SignalPod(ctx, leader, signal)).To(Succeed())
		Eventually(ctx, latest(guard)).Should(And(match.Losses(cause), match.Led(), timeouts(0), HaveField("Status.Findings", BeEmpty())))
	},
		Entry("an OOM kill", fixture.SignalExhaustMemory, v1alpha1.CauseOOMKilled),
		Entry("a crash", syscall.SIGKILL, v1alpha1.CauseCrashed),
	)

	DescribeTable("is Forbidden, and no timeout, when RBAC is withdrawn", func(ctx context.Context, elector fixture.Elector) {
		prepare(ctx, elector)
		guardLeading(ctx, w, guard, w.Deployment(1))
		awaitRenewals(ctx, w)
		Expect(k8s.Delete(ctx, w.RoleBinding())).To(Succeed())
		Eventually(ctx, latest(guard)).Should(And(match.Losses(v1alpha1.ReasonForbidden), match.NotLed(v1alpha1.ReasonForbidden), timeouts(0)))
	},
		Entry("by its log", fixture.Elector{}),
		Entry("with no log at all", fixture.Elector{Silent: true}),
	)

	DescribeTable("is no loss in a rollout or a handover", func(ctx context.Context, elector fixture.Elector) {
		prepare(ctx, elector)
		first := guardLeading(ctx, w, guard, w.Deployment(2))
		kubectl(ctx, "rollout", "restart", "--namespace", w.Namespace, "deployment/target")
		Eventually(ctx, podsOf(w)).Should(And(HaveLen(2), HaveEach(HaveField("Annotations", HaveKey("kubectl.kubernetes.io/restartedAt")))))
		second := leaderOf(ctx, w)
		deleteAndWait(ctx, second)
		Expect(leaderOf(ctx, w).Name).NotTo(BeElementOf(first.Name, second.Name))

		Eventually(ctx, latest(guard)).Should(And(match.Led(), HaveField("Status.Terms", ContainElement(HaveField("Pod", second.Name)))))
		Consistently(ctx, latest(guard)).WithTimeout(3 * time.Second).Should(And(HaveField("Status.Losses", BeEmpty()), HaveField("Status.Findings", BeEmpty())))
	},
		Entry("of a controller that releases its Lease", fixture.Elector{ReleaseOnExit: true}),
		Entry("of one that does not", fixture.Elector{}),
	)
})

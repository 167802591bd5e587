//go:build e2e

package e2e

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

var _ = Describe("A real kube-controller-manager", Serial, Label("stall"), func() {
	It("restarts under repeated API stalls, is stretched, and then sits through a 60 s stall that crashes its twin", func(ctx context.Context) {
		namespace := newNamespace(ctx)
		guarded, twin := fixture.ControllerManager{}.Workload(namespace, "guarded"), fixture.ControllerManager{}.Workload(namespace, "twin")
		deployment, guard := guarded.Deployment(1), guarded.Guard()
		Expect(twin.Create(ctx, k8s, twin.Deployment(1))).To(Succeed())
		guardLeading(ctx, guarded, guard, deployment)

		for count := 1; count <= 3; count++ {
			awaitRenewals(ctx, guarded)
			Expect(latest(guard)(ctx)).To(match.NotStretched(v1alpha1.StretchedNotNeeded))
			stallAPIServer(ctx, 15*time.Second)
			Eventually(ctx, latest(guard)).Should(HaveField("Status.Timeouts", BeEquivalentTo(count)))
			if count == 2 {
				By("keeping the count across a restart of the operator")
				Expect(latest(guard)(ctx)).To(And(
					findings(v1alpha1.ReasonControlPlaneStall),
					match.Condition(v1alpha1.ConditionElectionStable, metav1.ConditionFalse, v1alpha1.ReasonControlPlaneStall),
				))
				restartOperator(ctx)
			}
		}

		Eventually(ctx, latest(guard)).Should(match.Stretched("--leader-elect-renew-deadline="))
		Expect(lockOf(guarded)(ctx)).To(HaveField("Record.Duration", 137*time.Second))
		Expect(latest(deployment)(ctx)).To(HaveField("Spec.Template.Spec", Equal(deployment.Spec.Template.Spec)), "only the template's metadata changes")

		Expect(kubectl(ctx, "rollout", "history", "--namespace", namespace, "deployment/guarded")).To(ContainSubstring("LeaseGuard guarded (StretchApplied)"))

		leader := leaderOf(ctx, guarded)
		awaitRenewals(ctx, twin)
		twinRestarts, err := twin.Restarts(ctx, k8s)
		Expect(err).NotTo(HaveOccurred())
		long := timedStall(ctx, time.Minute)

		Eventually(ctx, restartsOf(twin)).Should(BeNumerically(">", twinRestarts))
		awaitRenewals(ctx, guarded)
		Expect(leaderOf(ctx, guarded).UID).To(Equal(leader.UID))
		Expect(restartsOf(guarded)(ctx)).To(BeZero())
		Eventually(ctx, latest(guard)).Should(And(match.Stretched(), match.Led(),
			HaveField("Status.Losses", HaveLen(3)), HaveField("Status.Stretch.StallsSurvived", BeEquivalentTo(1))))
		expectStallsInHistory(ctx, namespace, []stall{long})
	})
})

//go:build e2e

package e2e

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

var _ = Describe("With only a policy, controllers that are added later", Label("fleet"), func() {
	It("are guarded, released after a kill, stretched after stalls, and relaxed when the policy goes", func(ctx context.Context) {
		namespace := newNamespace(ctx)
		policy := fixture.Policy(namespace, v1alpha1.GuardTemplate{Mode: v1alpha1.ModeEnforce, Stretch: v1alpha1.StretchTemplate{AfterTimeouts: 2}})
		create(ctx, policy)
		DeferCleanup(func(ctx context.Context) error { return client.IgnoreNotFound(k8s.Delete(ctx, policy)) })
		kubectl(ctx, "wait", "--for=condition=Ready", "--timeout=1m", "leaseguardpolicy/"+policy.Name)

		killed := &reign{Workload: fixture.Elector{Election: longLease}.Workload(namespace, "killed")}
		stalled := fixture.Elector{Election: quick}.Workload(namespace, "stalled")
		Expect(killed.Create(ctx, k8s, killed.Deployment(2))).To(Succeed())
		Expect(stalled.Create(ctx, k8s, stalled.Deployment(1))).To(Succeed())
		for _, w := range []fixture.Workload{killed.Workload, stalled} {
			leaderOf(ctx, w)
			Eventually(ctx, latest(w.PolicyGuard())).Should(And(match.Ready(), match.Led()))
			AddReportEntry(w.Name+" guarded after its first election", must(latest(w.PolicyGuard())(ctx)).CreationTimestamp.Sub(must(w.CurrentLock(ctx, k8s)).Created))
		}

		By("killing a leader whose lease outlasts the wait")
		killed.guard = killed.PolicyGuard()
		killed.noteLeader(ctx)
		began := time.Now()
		killed.crash(ctx)
		killed.expectSuccession(ctx)
		AddReportEntry("led again after the kill", time.Since(began))

		By("stalling a leader's calls twice")
		guard, leader := stalled.PolicyGuard(), leaderOf(ctx, stalled)
		for count := 1; count <= 2; count++ {
			awaitRenewals(ctx, stalled)
			cutOff(ctx, leader, cluster.Drop)
			Eventually(ctx, latest(guard)).Should(HaveField("Status.Losses", HaveLen(count)))
			Expect(testCluster.Reconnect(ctx, leader)).To(Succeed())
		}
		Eventually(ctx, latest(guard)).WithTimeout(rolloutTime).Should(match.Stretched("--leader-elect-lease-duration=137s"))
		Expect(lockOf(stalled)(ctx)).To(HaveField("Record.Duration", 137*time.Second))
		Eventually(ctx, latest(policy)).Should(HaveField("Status", And(
			HaveField("Guarded", BeEquivalentTo(2)), HaveField("Stretched", BeEquivalentTo(1)), HaveField("Unguarded", BeZero()))))
		AddReportEntry("kubectl get", "\n"+kubectl(ctx, "get", "leaseguardpolicy", policy.Name)+kubectl(ctx, "get", "leaseguards", "--namespace", namespace))

		Expect(k8s.Delete(ctx, policy)).To(Succeed())
		Eventually(ctx, testCluster.Kubectl).WithArguments("get", "leaseguards", "--namespace", namespace, "--output=name").WithTimeout(rolloutTime).Should(BeEmpty())
		Eventually(ctx, podsOf(stalled)).Should(HaveEach(match.Stock()))
		Eventually(ctx, lockOf(stalled)).Should(HaveField("Record.Duration", quick.LeaseDuration))
	})
})

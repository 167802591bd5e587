package integration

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

var _ = Describe("The stretch of a policy's guard", Label("policy"), func() {
	var (
		s      *stage
		w      fixture.Workload
		policy *v1alpha1.LeaseGuardPolicy
		guard  *v1alpha1.LeaseGuard
	)
	guards := func(ctx context.Context) ([]string, error) {
		s.play(ctx)
		return guardNames(s.namespace)(ctx)
	}
	BeforeEach(func(ctx context.Context) {
		s = newStage(ctx)
		w = fixture.Elector{Election: patient}.Workload(s.namespace, "app")
		policy = createPolicy(ctx, fixture.Policy(s.namespace, v1alpha1.GuardTemplate{Mode: v1alpha1.ModeEnforce, Stretch: v1alpha1.StretchTemplate{AfterTimeouts: 1}}))
		create(ctx, w.RBAC()...)
		s.add(ctx, w, w.Deployment(1))
		guard = w.PolicyGuard()
		Eventually(ctx, s.playing(guard)).Should(match.Led())
		// Only this guard's record shows that the stretch is needed, and that it is safe.
		changeStatus(ctx, guard, func() {
			guard.Status.Losses = []v1alpha1.Loss{{
				Time: metav1.Now(), Lock: "Lease/" + w.Lock.String(), Container: fixture.ContainerName,
				Cause: v1alpha1.LossCause(v1alpha1.ReasonAPITimeout), Scope: v1alpha1.ScopeControlPlane, HonorsRecordImage: w.Container.Image,
			}}
		})
		Eventually(ctx, s.playing(guard)).Should(match.Stretched())
	})

	It("is undone when the workload stops matching", func(ctx context.Context) {
		Eventually(ctx, func() (*v1alpha1.LeaseGuardPolicy, error) { s.play(ctx); return latest(policy)(ctx) }).Should(haveCount("Stretched", 1))
		change(ctx, policy, func() { policy.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "other"}} })
		Eventually(ctx, guards).Should(BeEmpty())
		Expect(s.play(ctx)).To(HaveExactElements(And(HaveField("Generation", BeEquivalentTo(3)), HaveField("Spec.Template", match.Stock()))))
	})

	It("passes to a guard that is written by hand later, with its history and its maintenance window, and without a restart", func(ctx context.Context) {
		until := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
		change(ctx, guard, func() { guard.Annotations[v1alpha1.StretchUntilAnnotation] = until })
		byHand := w.Guard()
		create(ctx, byHand)
		Eventually(ctx, guards).Should(ConsistOf(byHand.Name))
		Eventually(ctx, s.playing(byHand)).Should(And(match.Ready(), match.Stretched(), match.Losses(v1alpha1.ReasonAPITimeout), HaveField("Finalizers", HaveLen(1))))
		Expect(latest(byHand)(ctx)).To(HaveField("Annotations", Equal(map[string]string{v1alpha1.StretchUntilAnnotation: until})))
		Expect(s.play(ctx)).To(HaveExactElements(HaveField("Generation", BeEquivalentTo(2))))
		Eventually(ctx, latest(policy)).Should(And(haveCount("Guarded", 0), haveCount("HandWritten", 1)))

		By("giving the workload back to the policy when that guard goes")
		Expect(k8s.Delete(ctx, byHand)).To(Succeed())
		Eventually(ctx, guards).Should(ConsistOf(guard.Name))
	})
})

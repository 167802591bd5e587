package integration

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/kube"
	"leaseguard.io/leaseguard/test/match"
)

var _ = Describe("Diagnosis", Label("diagnosis"), func() {
	It("is PlatformDenied for a lock in a namespace that is being deleted", func(ctx context.Context) {
		leaving := &corev1.Namespace{GenerateName: "leaving-"}
		create(ctx, leaving)
		w := fixture.Elector{LeaseNamespace: leaving.Name}.Workload(newNamespace(ctx), "target")
		Expect(w.Create(ctx, k8s, w.Deployment(1))).To(Succeed())
		runPod(ctx, w, "target-0", newNode(ctx))
		Expect(k8s.Delete(ctx, leaving)).To(Succeed())
		create(ctx, w.Guard())
		Eventually(ctx, latest(w.Guard())).Should(And(match.NotLed(v1alpha1.ReasonPlatformDenied), HaveField("Status.Findings", HaveLen(1))))
	})

	It("evicts a pod that is older than its ServiceAccount, once the guard allows it", func(ctx context.Context) {
		w := fixture.Elector{}.Workload(newNamespace(ctx), "target")
		pod, guard := runPod(ctx, w, "target-0", newNode(ctx)), w.Guard()
		kube.AwaitLaterSecond(pod)
		Expect(w.Create(ctx, k8s, w.Deployment(1), guard)).To(Succeed())
		Eventually(ctx, latest(guard)).Should(And(match.NotLed(v1alpha1.ReasonUnauthorized), match.DidNothing()))

		change(ctx, guard, func() { guard.Spec.EvictStuckPods = true })
		Eventually(ctx, latest(guard)).Should(match.Did(v1alpha1.ActionPodEvicted))
		Expect(latest(pod)(ctx)).To(HaveField("DeletionTimestamp", Not(BeNil())))
	})

	It("learns that a healthy Lease in another namespace is in reach, once LeaseGuard may ask", func(ctx context.Context) {
		w := fixture.Elector{LeaseNamespace: newNamespace(ctx)}.Workload(newNamespace(ctx), "target")
		Expect(w.Create(ctx, k8s, w.Deployment(1))).To(Succeed())
		leaseFor(ctx, w, runPod(ctx, w, "target-0", newNode(ctx)).Name, 600, time.Now())
		restore := withdraw(ctx, "create", "subjectaccessreviews")
		create(ctx, w.Guard())
		Eventually(ctx, latest(w.Guard())).Should(match.NotReady(v1alpha1.ReadyPermissionDenied))
		restore(ctx)
		Eventually(ctx, latest(w.Guard())).Should(And(match.Ready(), HaveField("Status.Locks", HaveEach(HaveField("InReach", true)))))
	})
})

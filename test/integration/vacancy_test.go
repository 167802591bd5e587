package integration

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

func onlyFinding(reason v1alpha1.FindingReason, phrases ...string) OmegaMatcher {
	return And(match.Finding(reason, phrases...), HaveField("Status.Findings", HaveLen(1)))
}

var _ = Describe("A guard with no leader to show", func() {
	var (
		w     fixture.Workload
		guard *v1alpha1.LeaseGuard
		node  *corev1.Node
	)
	BeforeEach(func(ctx context.Context) {
		w, node = hasty.Workload(newNamespace(ctx), "app"), newNode(ctx)
		guard = w.Guard()
		Expect(w.Create(ctx, k8s, w.Deployment(1))).To(Succeed())
	})

	It("never calls a Lease from yesterday held, and blames the node once that is lost", func(ctx context.Context) {
		guard.Spec.Stretch.Knobs = hastyKnobs.DeepCopy()
		pod := stretchedPod(ctx, w, node)
		reportRunning(ctx, pod, time.Now().Add(-48*time.Hour))
		leaseFor(ctx, w, processIn(pod), 600, time.Now().Add(-24*time.Hour))
		create(ctx, guard)
		Eventually(ctx, func(ctx context.Context) (*v1alpha1.LeaseGuard, error) {
			current, err := latest(guard)(ctx)
			Expect(current).NotTo(match.Led())
			return current, err
		}).Should(And(match.NotLed(v1alpha1.ReasonLeaderSilent), onlyFinding(v1alpha1.ReasonLeaderSilent, "has had no working leader since")))
		setReady(ctx, node, corev1.ConditionUnknown)
		Eventually(ctx, latest(guard)).Should(And(match.NotLed(v1alpha1.ReasonNodeLost), onlyFinding(v1alpha1.ReasonNodeLost, node.Name, "is not Ready")))
	})

	DescribeTable("blames itself for a lock that the pods do not use", func(ctx context.Context, kind v1alpha1.LockKind, name string, hold func(context.Context, *corev1.Pod) string) {
		right := guard.Spec.Locks[0]
		meant := hold(ctx, runPod(ctx, w, "", node))
		guard.Spec.Locks = []v1alpha1.LockReference{{Kind: kind, Name: name}}
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(And(
			match.NotReady(v1alpha1.ReadyLockNotFound, "Did you mean "+meant+"/"+w.Namespace+"/app?"), onlyFinding(v1alpha1.ReasonInvalidLock),
			match.Condition(v1alpha1.ConditionLeaderElected, metav1.ConditionUnknown, v1alpha1.ElectionNotObserved)))

		right.Kind = v1alpha1.LockKind(meant)
		change(ctx, guard, func() { guard.Spec.Locks[0] = right })
		Eventually(ctx, latest(guard)).Should(And(match.Ready(), match.Led(), HaveField("Status.Findings", BeEmpty())))
	},
		Entry("by its name", v1alpha1.KindLease, "ap", func(ctx context.Context, pod *corev1.Pod) string {
			keepRenewing(leaseFor(ctx, w, processIn(pod), 15, time.Now()), 0)
			return "Lease"
		}),
		Entry("by its kind", v1alpha1.KindLease, "app", func(ctx context.Context, pod *corev1.Pod) string {
			lockFor(ctx, w, pod)
			return "ConfigMap"
		}),
	)
})

package integration

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// withdraw takes a verb on a resource from the operator's ClusterRole, until restore or the spec's end.
func withdraw(ctx context.Context, verb, resource string) (restore func(context.Context)) {
	GinkgoHelper()
	role := &rbacv1.ClusterRole{Name: "leaseguard"}
	var full []rbacv1.PolicyRule
	change(ctx, role, func() {
		full, role.Rules = role.Rules, nil
		for _, rule := range full {
			for _, each := range rule.Resources {
				narrow := *rule.DeepCopy()
				narrow.Resources = []string{each}
				if narrow.Verbs = slices.DeleteFunc(narrow.Verbs, func(v string) bool { return v == verb && each == resource }); len(narrow.Verbs) > 0 {
					role.Rules = append(role.Rules, narrow)
				}
			}
		}
	})
	restore = func(ctx context.Context) { change(ctx, role, func() { role.Rules = full }) }
	DeferCleanup(restore)
	return restore
}

// expectNoHotLoop counts the operator's requests about a namespace for two seconds.
func expectNoHotLoop(namespace string) {
	GinkgoHelper()
	var requests atomic.Int32
	intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.Contains(request.URL.Path, namespace) {
			requests.Add(1)
		}
		return next.RoundTrip(request)
	})
	Consistently(requests.Load).WithTimeout(2 * time.Second).Should(BeNumerically("<", 30))
}

var _ = Describe("Ready", func() {
	var (
		w     fixture.Workload
		guard *v1alpha1.LeaseGuard
	)
	BeforeEach(func(ctx context.Context) {
		w = fixture.LeaderForLife{}.Workload(newNamespace(ctx), "app")
		guard = w.Guard()
	})

	It("is False while the target does not exist", func(ctx context.Context) {
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(match.NotReady(v1alpha1.ReadyTargetNotFound, "Deployment/app"))
		expectNoHotLoop(w.Namespace)
		create(ctx, w.Deployment(1))
		Eventually(ctx, latest(guard)).Should(And(match.Ready(), match.NotLed(v1alpha1.ElectionNoCandidates)))
	})

	It("is False while the container does not exist", func(ctx context.Context) {
		deployment := w.Deployment(0)
		guard.Spec.Locks[0].Container = "operator"
		create(ctx, deployment, guard)
		Eventually(ctx, latest(guard)).Should(match.NotReady(v1alpha1.ReadyContainerNotFound, `"operator"`, "it has manager"))
		change(ctx, deployment, func() { deployment.Spec.Template.Spec.Containers[0].Name = "operator" })
		Eventually(ctx, latest(guard)).Should(And(match.Ready(),
			match.Condition(v1alpha1.ConditionLeaderElected, metav1.ConditionTrue, v1alpha1.ElectionNoLeaderNeeded)))
	})

	It("is False for an unknown controller with no locks, an unknown profile, or a time that cannot be read", func(ctx context.Context) {
		locks := guard.Spec.Locks
		guard.Spec.Locks = nil
		create(ctx, w.Deployment(0), guard)
		Eventually(ctx, latest(guard)).Should(match.NotReady(v1alpha1.ReadyNoLocks, "spec.locks"))
		change(ctx, guard, func() { guard.Spec.Locks, guard.Spec.Profile = locks, "no-such" })
		Eventually(ctx, latest(guard)).Should(match.NotReady(v1alpha1.ReadyInvalidSpec, "spec.profile"))
		change(ctx, guard, func() {
			guard.Spec.Profile, guard.Annotations = "", map[string]string{v1alpha1.StretchUntilAnnotation: "tomorrow"}
		})
		Eventually(ctx, latest(guard)).Should(match.NotReady(v1alpha1.ReadyInvalidSpec, v1alpha1.StretchUntilAnnotation))
	})

	DescribeTable("is False while LeaseGuard lacks a permission, and the orphan is deleted once it is granted", func(ctx context.Context, verb, resource string) {
		Expect(w.Create(ctx, k8s, w.Deployment(1))).To(Succeed())
		holder := runPod(ctx, w, "holder", newNode(ctx))
		orphan := lockFor(ctx, w, holder)
		reportExit(ctx, holder, corev1.PodFailed)
		restore := withdraw(ctx, verb, resource)
		create(ctx, guard)

		Eventually(ctx, latest(guard)).Should(match.NotReady(v1alpha1.ReadyPermissionDenied, "cannot "+verb, resource))
		expectNoHotLoop(w.Namespace)
		Expect(exists(orphan)(ctx)).To(BeTrue())
		restore(ctx)
		Eventually(ctx, latest(guard)).Should(And(match.Ready(), match.Did(v1alpha1.ActionLockDeleted)))
	},
		Entry("to list", "list", "pods"),
		Entry("to watch", "watch", "configmaps"),
		Entry("to look again, which is not the same as finding nothing", "get", "pods"),
		Entry("to act", "delete", "configmaps"),
	)

	DescribeTable("stays True when the API server refuses for a moment, as it does when it starts", func(ctx context.Context, method, resource string) {
		target := newLed(ctx, w.Namespace, "app", newNode(ctx))
		var refused, served atomic.Bool
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			switch {
			case request.Method != method || !strings.Contains(request.URL.Path, resource):
			case refused.Swap(true):
				served.Store(true)
			default:
				request = request.Clone(request.Context())
				// The operator may not do that, so the refusal is the API server's own.
				request.Header.Set("Impersonate-User", "nobody")
			}
			return next.RoundTrip(request)
		})
		reportExit(ctx, target.leader, corev1.PodRunning)
		Eventually(ctx, func(ctx context.Context) bool {
			Expect(latest(target.guard)(ctx)).To(match.Ready())
			return served.Load()
		}).Should(BeTrue())
	},
		Entry("evidence", http.MethodGet, "/serviceaccounts/"),
		Entry("a repair", http.MethodPatch, "/leases/"),
	)

	It("does not keep a deleted guard over a lock that LeaseGuard may not read", func(ctx context.Context) {
		withdraw(ctx, "list", "configmaps")
		guard.Finalizers = []string{v1alpha1.UndoFinalizer}
		deployment := w.Deployment(0)
		deployment.Spec.Template.Labels[v1alpha1.StretchedLabel] = "true"
		stopOperator()
		create(ctx, deployment, guard)
		Expect(k8s.Delete(ctx, guard)).To(Succeed())
		startOperator()
		Eventually(ctx, exists(guard)).Should(BeFalse())
		Expect(latest(deployment)(ctx)).To(HaveField("Spec.Template.Labels", Not(HaveKey(v1alpha1.StretchedLabel))))
	})

	DescribeTable("is False for the younger of two guards, until the older goes", func(ctx context.Context, share func(younger *v1alpha1.LeaseGuard)) {
		other := fixture.LeaderForLife{LockName: w.Lock.Name}.Workload(w.Namespace, "another")
		Expect(w.Create(ctx, k8s, w.Deployment(1), other.Deployment(1))).To(Succeed())
		guard.Annotations = map[string]string{v1alpha1.PausedAnnotation: "true"}
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(match.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReadyPaused))

		younger := other.Guard()
		share(younger)
		holder := runPod(ctx, w, "holder", newNode(ctx))
		orphan := lockFor(ctx, w, holder)
		reportExit(ctx, holder, corev1.PodFailed)
		create(ctx, younger)
		Eventually(ctx, latest(younger)).Should(And(match.NotReady(v1alpha1.ReadyConflict, w.Namespace+"/app"), match.Finding(v1alpha1.ReasonOrphanedLock)))
		Consistently(ctx, exists(orphan)).Should(BeTrue())

		Expect(k8s.Delete(ctx, guard)).To(Succeed())
		Eventually(ctx, latest(younger)).Should(And(match.Ready(), match.Did(v1alpha1.ActionLockDeleted)))
	},
		Entry("that name one target", func(younger *v1alpha1.LeaseGuard) { younger.Spec.TargetRef.Name = "app" }),
		Entry("that name one lock", func(*v1alpha1.LeaseGuard) {}),
	)

	It("is not taken from a guard by an older one that names its lock from another namespace, and may not act on it", func(ctx context.Context) {
		outsider := fixture.LeaderForLife{}.Workload(newNamespace(ctx), "outsider")
		outsider.Lock = w.Lock
		older := outsider.Guard()
		Expect(w.Create(ctx, k8s, w.Deployment(1), outsider.Deployment(1))).To(Succeed())
		holder := runPod(ctx, w, "holder", newNode(ctx))
		orphan := lockFor(ctx, w, holder)
		reportExit(ctx, holder, corev1.PodFailed)
		create(ctx, older)
		Eventually(ctx, latest(older)).Should(match.Finding(v1alpha1.ReasonOrphanedLock))
		Consistently(ctx, exists(orphan)).Should(BeTrue())

		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(And(match.Ready(), match.Did(v1alpha1.ActionLockDeleted)))
	})
})

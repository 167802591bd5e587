package integration

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/survey"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

var _ = Describe("A policy", Label("policy"), func() {
	var (
		namespace string
		node      *corev1.Node
		policy    *v1alpha1.LeaseGuardPolicy
	)
	BeforeEach(func(ctx context.Context) {
		namespace, node = newNamespace(ctx), newNode(ctx)
		policy = createPolicy(ctx, fixture.Policy(namespace, v1alpha1.GuardTemplate{}))
	})

	It("observes each kind of election that comes later, and no workload that opts out, is not selected or is LeaseGuard", func(ctx context.Context) {
		Eventually(ctx, latest(policy)).Should(beReadyAs(v1alpha1.ReadyObserving, "only report"))
		elsewhere := elect(ctx, node, newNamespace(ctx), "elsewhere")
		shy := elect(ctx, node, namespace, "shy", func(e *elected) {
			e.deployment.Spec.Template.Annotations = map[string]string{v1alpha1.IgnoreAnnotation: "true"}
		})
		elect(ctx, node, namespace, "leaseguard")
		forLife := fixture.LeaderForLife{}.Workload(namespace, "for-life")
		Expect(forLife.Create(ctx, k8s, forLife.Deployment(1))).To(Succeed())
		lockFor(ctx, forLife, runPod(ctx, forLife, "for-life-5d8f7c9b64-x7k2p", node))
		app := elect(ctx, node, namespace, "app")
		system := elect(ctx, node, namespace, namespace, func(e *elected) { e.Lock.Namespace = metav1.NamespaceSystem })
		DeferCleanup(func(ctx context.Context) error { return k8s.Delete(ctx, system.lease) })

		for _, w := range []fixture.Workload{app.Workload, forLife, system.Workload} {
			Expect(awaitGuard(ctx, w).Spec).To(And(HaveField("Locks", w.Guard().Spec.Locks), HaveField("Mode", v1alpha1.ModeObserve)))
		}
		Eventually(ctx, latest(policy)).Should(And(haveCount("Guarded", 3), haveCount("OptedOut", 1), haveCount("Unguarded", 0)))
		Expect(guardNames(namespace)(ctx)).To(HaveLen(3))
		Expect(guardNames(elsewhere.Namespace)(ctx)).To(BeEmpty())
		Expect(new(relay).start().Run(ctx, "discover", "--namespace", namespace).Stdout).To(And(ContainSubstring("name: shy"), Not(ContainSubstring("name: leaseguard"))))

		By("following an annotation and a deletion")
		change(ctx, shy.deployment, func() { shy.deployment.Spec.Template.Annotations[v1alpha1.IgnoreAnnotation] = "false" })
		change(ctx, app.deployment, func() { app.deployment.Annotations = map[string]string{v1alpha1.IgnoreAnnotation: "true"} })
		Expect(k8s.Delete(ctx, forLife.Deployment(1))).To(Succeed())
		Eventually(ctx, guardNames(namespace)).Should(ConsistOf("shy-deployment", system.PolicyGuard().Name))

		Expect(k8s.Delete(ctx, policy)).To(Succeed())
		Eventually(ctx, guardNames(namespace)).Should(BeEmpty())
	})

	It("keeps the fields that its template sets, unsets those that leave it, and leaves the rest alone", func(ctx context.Context) {
		guard := awaitGuard(ctx, elect(ctx, node, namespace, "app").Workload)
		change(ctx, policy, func() {
			policy.Spec.Template = v1alpha1.GuardTemplate{Mode: v1alpha1.ModeEnforce, ReleaseLeases: new(false), Stretch: v1alpha1.StretchTemplate{AfterTimeouts: 7}}
		})
		templated := And(HaveField("Spec.Mode", v1alpha1.ModeEnforce), HaveField("Spec.ReleaseLeases", HaveValue(BeFalse())), HaveField("Spec.Stretch.AfterTimeouts", BeEquivalentTo(7)))
		Eventually(ctx, latest(guard)).Should(templated)

		Expect(k8s.Patch(ctx, guard, client.RawPatch("application/merge-patch+json", []byte(
			`{"metadata":{"annotations":{"leaseguard.io/paused":"true"}},"spec":{"stretch":{"afterTimeouts":2,"window":"5h"}}}`)))).To(Succeed())
		edited := And(HaveField("Paused()", true), HaveField("Spec.Stretch.Window", v1alpha1.Duration("5h")))
		Eventually(ctx, latest(guard)).Should(And(templated, edited))

		change(ctx, policy, func() { policy.Spec.Template = v1alpha1.GuardTemplate{} })
		Eventually(ctx, latest(guard)).Should(And(edited, HaveField("UID", guard.UID),
			HaveField("Spec.Mode", v1alpha1.ModeObserve), HaveField("Spec.ReleaseLeases", HaveValue(BeTrue())), HaveField("Spec.Stretch.AfterTimeouts", BeEquivalentTo(3))))
	})

	It("hands a guard to a policy of higher priority, and takes it back", func(ctx context.Context) {
		guard := awaitGuard(ctx, elect(ctx, node, namespace, "app").Workload)
		narrow := fixture.Policy(namespace, v1alpha1.GuardTemplate{StabilityWindow: "2h"})
		narrow.Name, narrow.Spec.Priority = "z-"+namespace, 1
		createPolicy(ctx, narrow)
		Eventually(ctx, latest(guard)).Should(And(HaveField("Policy()", narrow.Name), HaveField("Spec.StabilityWindow", v1alpha1.Duration("2h"))))
		Eventually(ctx, latest(policy)).Should(And(haveCount("Guarded", 0), haveCount("Overridden", 1)))
		Expect(k8s.Delete(ctx, narrow)).To(Succeed())
		Eventually(ctx, latest(guard)).Should(And(HaveField("Policy()", policy.Name), HaveField("Spec.StabilityWindow", v1alpha1.Duration("1h")), HaveField("UID", guard.UID)))
	})

	It("names no lock that the workload may not write, and none that another tenant offers it", func(ctx context.Context) {
		tenant := newNamespace(ctx)
		victim := elect(ctx, node, namespace, "victim")
		offered := victim.Workload
		offered.Lock.Namespace = tenant
		create(ctx, offered.Role(), offered.RoleBinding())
		leaseFor(ctx, offered, processIn(victim.pod), 3600, time.Now())
		pointer := fixture.Elector{LeaseNamespace: tenant, LeaseName: "victim"}.Workload(namespace, "pointer")
		create(ctx, pointer.Deployment(1))
		powerless := elect(ctx, node, namespace, "powerless", withoutRights)

		Eventually(ctx, latest(policy)).Should(And(haveCount("Guarded", 1), haveCount("Unguarded", 2),
			haveUnguarded(v1alpha1.UnguardedLockNotWritable, "ServiceAccount pointer"), haveUnguarded(v1alpha1.UnguardedLockNotWritable, "ServiceAccount powerless")))
		Expect(guardNames(namespace)(ctx)).To(ConsistOf("victim-deployment"))
		Expect(awaitGuard(ctx, victim.Workload).Spec.Locks).To(Equal(victim.Guard().Spec.Locks))

		By("guarding both once they have the right")
		role := powerless.Role()
		change(ctx, role, func() { role.Rules = victim.Rules })
		create(ctx, pointer.Role(), pointer.RoleBinding())
		Eventually(ctx, guardNames(namespace)).Should(HaveLen(3))
	})

	It("names the lock that a known controller holds instead of its profile's, and reports a sidecar's that it cannot find", func(ctx context.Context) {
		const snapshots = "registry.k8s.io/sig-storage/snapshot-controller:v8.6.0"
		start := func(name, lease string, images ...string) *elected {
			e := elect(ctx, node, namespace, name, func(e *elected) {
				e.Lock.Name, e.Rules[0].ResourceNames, e.deployment.Spec.Template.Spec.Containers = lease, nil, nil
				e.deployment.Annotations = map[string]string{v1alpha1.IgnoreAnnotation: "true"}
				for i, image := range images {
					e.deployment.Spec.Template.Spec.Containers = append(e.deployment.Spec.Template.Spec.Containers,
						corev1.Container{Name: fmt.Sprint("c", i), Image: image, Args: []string{"--leader-election"}})
				}
			})
			// It opts in only once it holds its Lease, or its guard would first name the profile's.
			Eventually(ctx, latest(policy)).Should(haveCount("OptedOut", 1))
			change(ctx, e.deployment, func() { e.deployment.Annotations = nil })
			Eventually(ctx, latest(policy)).Should(haveCount("OptedOut", 0))
			return e
		}
		Expect(awaitGuard(ctx, start("renamed", "another-name", snapshots).Workload).Spec.Locks).To(HaveExactElements(HaveField("Name", "another-name")))

		driver := start("driver", "snapshot-controller-leader", snapshots, "registry.k8s.io/sig-storage/csi-provisioner:v5.1.0").deployment
		changeStatus(ctx, driver, func() {
			driver.Status = appsv1.DeploymentStatus{ObservedGeneration: driver.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1}
		})
		Eventually(ctx, latest(policy)).Should(And(haveCount("Guarded", 2), haveUnguarded(v1alpha1.UnguardedLockUnknown, "container c1: its Lease bears the CSI driver's name")))
	})

	It("does not take a sidecar whose flags name the Lease for the container that holds it", func(ctx context.Context) {
		app := elect(ctx, node, namespace, "app", func(e *elected) {
			e.deployment.Annotations = map[string]string{v1alpha1.IgnoreAnnotation: "true"}
			spec := &e.deployment.Spec.Template.Spec
			spec.Containers = append(spec.Containers, corev1.Container{Name: "sidecar", Image: "sidecar", Args: []string{"--leader-election-id=app"}})
		})
		Expect(new(relay).start().Run(ctx, "discover", "--namespace", namespace).Stdout).To(And(ContainSubstring("kind: Lease\n"), Not(ContainSubstring("container"))))
		change(ctx, app.deployment, func() { app.deployment.Annotations = nil })
		Expect(awaitGuard(ctx, app.Workload).Spec.Locks).To(HaveExactElements(HaveField("Container", "")))
	})

	It("bounds the guards of a tenant, and the locks of a guard", func(ctx context.Context) {
		change(ctx, policy, func() { policy.Spec.MaxGuardsPerNamespace = 2 })
		greedy := elect(ctx, node, namespace, "greedy")
		guard := awaitGuard(ctx, greedy.Workload)
		elect(ctx, node, namespace, "second")
		elect(ctx, node, namespace, "third")
		for i := range v1alpha1.MaxLocks {
			greedy.Lock.Name = fmt.Sprint("another-", i)
			leaseFor(ctx, greedy.Workload, processIn(greedy.pod), 3600, time.Now())
		}

		Eventually(ctx, latest(policy)).Should(And(haveCount("Guarded", 2),
			haveUnguarded(v1alpha1.UnguardedTooManyGuards, "limit of 2"), haveUnguarded(v1alpha1.UnguardedTooManyLocks, "more")))
		Expect(guardNames(namespace)(ctx)).To(HaveLen(2))
		Eventually(ctx, latest(guard)).Should(HaveField("Spec.Locks", And(HaveLen(v1alpha1.MaxLocks), ContainElement(HaveField("Name", "greedy")))))
	})

	It("follows a bounded part of a tenant's workloads, and keeps the guard of one that finds no room", func(ctx context.Context) {
		guard := awaitGuard(ctx, elect(ctx, node, namespace, "z-last-in-the-list").Workload)
		// Each size fills what the one before has left.
		for i, size := 0, 1<<20; size >= 1; i++ {
			junk := fixture.Elector{}.Workload(namespace, fmt.Sprintf("junk-%02d", i)).Deployment(0)
			junk.Spec.Template.Spec.Containers[0].Args = []string{strings.Repeat("x", size)}
			create(ctx, junk)
			DeferCleanup(func(ctx context.Context) error { return k8s.Delete(ctx, junk) })
			if i >= survey.MaxWorkloadBytes>>20-2 {
				size /= 2
			}
		}
		tooMany := haveUnguarded(v1alpha1.UnguardedTooManyWorkloads, "16 MiB")
		Eventually(ctx, latest(policy)).Should(tooMany)
		stopOperator()
		change(ctx, policy, func() { policy.Spec.Template.StabilityWindow = "2h" })
		startOperator()
		Eventually(ctx, latest(policy)).Should(And(HaveField("Status.ObservedGeneration", policy.Generation), tooMany, haveCount("Guarded", 1)))
		Expect(latest(guard)(ctx)).To(And(HaveField("UID", guard.UID), HaveField("Spec.StabilityWindow", guard.Spec.StabilityWindow)))
	})

	It("removes nothing through a rollout, failed lookups and watches, or a missing CRD", func(ctx context.Context) {
		app := elect(ctx, node, namespace, "app")
		guard := awaitGuard(ctx, app.Workload)
		forceDelete(ctx, app.pod)
		Expect(k8s.Delete(ctx, app.lease)).To(Succeed())
		change(ctx, app.deployment, func() { app.deployment.Spec.Template.Spec.Containers[0].Image = "next" })

		var failing atomic.Value
		var refused atomic.Int32
		failing.Store("/leaseguardpolicies")
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if path, _ := failing.Load().(string); strings.HasSuffix(request.URL.Path, path) {
				refused.Add(1)
				return refusal(http.StatusNotFound, "no route"), nil
			}
			return next.RoundTrip(request)
		})
		restartOperator()
		byHand := fixture.Elector{}.Workload(newNamespace(ctx), "absent").Guard()
		create(ctx, byHand)
		Eventually(ctx, latest(byHand)).Should(match.NotReady(v1alpha1.ReadyTargetNotFound))
		Eventually(refused.Load).Should(BeNumerically(">", 1))

		failing.Store("/apis/apps/v1/deployments")
		Eventually(ctx, latest(policy)).Should(And(beReadyAs(v1alpha1.ReadyLookupFailed, "watching workloads"), haveCount("Guarded", 1)))

		failing.Store("/subjectaccessreviews")
		elect(ctx, node, namespace, "later")
		Eventually(ctx, latest(policy)).Should(And(beReadyAs(v1alpha1.ReadyObserving, ""), haveUnguarded(v1alpha1.UnguardedLookupFailed, "no route")))

		failing.Store(namespace + "/leaseguards")
		Eventually(ctx, latest(policy)).Should(haveUnguarded(v1alpha1.UnguardedWriteFailed, "could not create"))
		failing.Store("nothing")
		Eventually(ctx, latest(policy)).Should(And(haveCount("Guarded", 2), haveCount("Unguarded", 0)))
		Expect(latest(guard)(ctx)).To(And(HaveField("UID", guard.UID), HaveField("Spec.Locks", guard.Spec.Locks)))
	})

	It("asks nothing while Leases are renewed, and watches no whole kind once it is gone", func(ctx context.Context) {
		app := elect(ctx, node, namespace, "app")
		keepRenewing(app.lease, 0)
		Eventually(ctx, latest(awaitGuard(ctx, app.Workload))).Should(match.Led())
		Eventually(ctx, latest(policy)).Should(And(haveCount("Guarded", 1), haveCount("Unhealthy", 0)))
		requests := recordRequests()
		// Each poll outlasts an idle pass.
		Eventually(func() []string { requests(); time.Sleep(6 * time.Second); return requests() }).ShouldNot(
			ContainElement(Or(ContainSubstring(namespace), ContainSubstring("reviews"), ContainSubstring("limit="))))

		wholeKind := ContainElement(HavePrefix("GET /apis/apps/v1/deployments?"))
		restartOperator()
		Eventually(requests).Should(wholeKind)
		stopOperator()
		Expect(k8s.Delete(ctx, policy)).To(Succeed())
		requests()
		startOperator()
		Eventually(ctx, guardNames(namespace)).Should(BeEmpty())
		Consistently(requests).ShouldNot(wholeKind)
	})

	It("stays within a narrow install, and says so", func(ctx context.Context) {
		unserved := newNamespace(ctx)
		requests := recordRequests()
		stopOperator()
		requests()
		restartOperator("--read-only", "--watch-namespaces="+namespace)
		change(ctx, policy, func() { policy.Spec.NamespaceSelector, policy.Spec.Template.Mode = nil, v1alpha1.ModeEnforce })
		DeferCleanup(func(ctx context.Context) error { return k8s.Delete(ctx, policy) })
		elect(ctx, node, unserved, "app")
		Eventually(ctx, latest(awaitGuard(ctx, elect(ctx, node, namespace, "app").Workload))).Should(match.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReadyObserving))
		Eventually(ctx, latest(policy)).Should(And(haveCount("Guarded", 1), beReadyAs(v1alpha1.ReadyObserving, "read-only. This install sees only the namespaces "+namespace)))
		Expect(requests()).NotTo(ContainElement(MatchRegexp(`/v1/(deployments|statefulsets|daemonsets|leases|configmaps|pods)|` + unserved)))
	})

	It("says what is wrong with a selector", func(ctx context.Context) {
		change(ctx, policy, func() {
			policy.Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "a", Operator: "Is"}}}
		})
		Eventually(ctx, latest(policy)).Should(beReadyAs(v1alpha1.ReadyInvalidSpec, `spec.selector: "Is" is not a valid`))
	})
})

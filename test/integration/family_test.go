package integration

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

func guardLocks(names ...string) OmegaMatcher {
	locks := make([]OmegaMatcher, len(names))
	for i, name := range names {
		locks[i] = HaveField("Name", name)
	}
	return HaveField("Status.Locks", ConsistOf(locks))
}

var _ = Describe("A family of locks", func() {
	const (
		knative = "gcr.io/knative-releases/knative.dev/serving/cmd/controller:v1.22.0"
		route   = "controller.knative.dev.serving.pkg.reconciler.route.reconciler."
	)
	var (
		w      fixture.Workload
		guard  *v1alpha1.LeaseGuard
		pod    *corev1.Pod
		holder string
	)
	container := func(name, image string, args ...string) corev1.Container {
		return corev1.Container{Name: name, Image: image, Args: args}
	}
	// run starts a pod of a Deployment whose guard names no locks, and is yet to be created.
	run := func(ctx context.Context, containers ...corev1.Container) {
		GinkgoHelper()
		w = brisk.Workload(newNamespace(ctx), "app")
		deployment := w.Deployment(1)
		pod, guard = w.Pod(""), w.Guard()
		deployment.Spec.Template.Spec.Containers, pod.Spec.Containers, guard.Spec.Locks = containers, containers, nil
		pod.GenerateName, pod.Spec.NodeName, pod.Spec.RestartPolicy = "app-5d8f7c9b64-", newNode(ctx).Name, corev1.RestartPolicyAlways
		Expect(w.Create(ctx, k8s, deployment, pod)).To(Succeed())
		reportRunning(ctx, pod, time.Now().Add(-10*time.Minute))
		holder = processIn(pod)
	}
	// lease lasts for longer than any spec.
	lease := func(ctx context.Context, name, holder string) *coordinationv1.Lease {
		GinkgoHelper()
		w.Lock.Name = name
		return leaseFor(ctx, w, holder, 3600, time.Now().Add(-5*time.Second))
	}

	byHand := Entry("by a guard without locks", func(ctx context.Context) { create(ctx, guard) })
	enforce := func(ctx context.Context) *v1alpha1.LeaseGuardPolicy {
		return createPolicy(ctx, fixture.Policy(w.Namespace, v1alpha1.GuardTemplate{Mode: v1alpha1.ModeEnforce}))
	}
	byPolicy := Entry("by a policy", func(ctx context.Context) {
		enforce(ctx)
		guard = awaitGuard(ctx, w)
	})

	DescribeTable("is guarded whole, with members that come later, and released whole", func(ctx context.Context, startGuarding func(context.Context)) {
		run(ctx, container("controller", knative))
		members := []*coordinationv1.Lease{lease(ctx, route+"00-of-03", holder), lease(ctx, route+"01-of-03", holder)}
		another := lease(ctx, "webhook.certificates.00-of-01", "webhook-5d8f7b9c4-x2k9p_"+string(uuid.NewUUID()))
		startGuarding(ctx)
		Eventually(ctx, latest(guard)).Should(guardLocks(route+"00-of-03", route+"01-of-03"))
		members = append(members, lease(ctx, route+"02-of-03", holder))
		Eventually(ctx, latest(guard)).Should(guardLocks(route+"00-of-03", route+"01-of-03", route+"02-of-03"))

		reportExit(ctx, pod, corev1.PodRunning)
		for _, member := range members {
			Eventually(ctx, latest(member)).Should(beReleased)
		}
		Eventually(ctx, latest(guard)).Should(And(match.Losses(v1alpha1.CauseCrashed), HaveField("Status.Locks", HaveLen(3))))
		Expect(latest(another)(ctx)).NotTo(beReleased)
	}, byHand, byPolicy)

	It("is left to the profile by discover, so that later members join", func(ctx context.Context) {
		run(ctx, container("controller", knative))
		lease(ctx, route+"00-of-01", holder)
		plugin := new(relay).start()
		Expect(plugin.Run(ctx, "discover", "--namespace", w.Namespace).Stdout).To(And(ContainSubstring("name: app"), Not(ContainSubstring("locks:"))))
		lease(ctx, "outside-the-family", holder)
		Expect(plugin.Run(ctx, "discover", "--namespace", w.Namespace).Stdout).To(And(ContainSubstring("outside-the-family"), ContainSubstring(route)))
	})

	It("is reported by a policy until a pod holds one", func(ctx context.Context) {
		run(ctx, container("controller", knative))
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if strings.HasSuffix(request.URL.Path, "/pods/"+pod.Name+"/log") {
				return httptest.NewRecorder().Result(), nil
			}
			return next.RoundTrip(request)
		})
		policy := enforce(ctx)
		Eventually(ctx, latest(policy)).Should(haveUnguarded(v1alpha1.UnguardedLockUnknown, "deploy"))
		lease(ctx, route+"00-of-01", holder)
		Eventually(ctx, latest(policy)).Should(And(haveCount("Guarded", 1), haveCount("Unguarded", 0)))
	})

	It("is guarded up to the limit, and the rest is reported", func(ctx context.Context) {
		run(ctx, container("controller", knative))
		for i := range v1alpha1.MaxLocks + 2 {
			lease(ctx, fmt.Sprintf("%s%02d-of-99", route, i), holder)
		}
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(And(
			match.Ready(), HaveField("Status.Locks", HaveLen(v1alpha1.MaxLocks)), match.Finding(v1alpha1.ReasonTooManyLocks, fmt.Sprint(v1alpha1.MaxLocks+2, " locks"))))
	})

	It("follows a shard to its new Lease", func(ctx context.Context) {
		const shard = "source-controller-leader-election-"
		run(ctx, container("manager", "ghcr.io/fluxcd/source-controller:v1.4.1",
			"--enable-leader-election", "--watch-label-selector=shard=a", "--leader-election-retry-period=1s"))
		w.Lock.Name = shard + "old"
		old := leaseFor(ctx, w, holder, 2, time.Now().Add(-time.Hour))
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(guardLocks(old.Name))
		lease(ctx, shard+"new", holder)
		Eventually(ctx, latest(guard)).Should(guardLocks(shard + "new"))
	})

	It("has Istio's ConfigMaps, while its own revision holds them", func(ctx context.Context) {
		run(ctx, container("discovery", "docker.io/istio/pilot:1.30.3", "discovery"))
		heldBy := func(holder string) map[string]string {
			return map[string]string{resourcelock.LeaderElectionRecordAnnotationKey: fmt.Sprintf(`{"holderIdentity":%q,"leaseDurationSeconds":3600}`, holder)}
		}
		ingress := &corev1.ConfigMap{Namespace: w.Namespace, Name: "istio-leader", Annotations: heldBy(pod.Name)}
		lease(ctx, "istio-gateway-deployment-default", pod.Name)
		create(ctx, ingress, guard)
		Eventually(ctx, latest(guard)).Should(guardLocks("istio-leader", "istio-gateway-deployment-default"))
		change(ctx, ingress, func() { ingress.Annotations = heldBy("istiod-canary-5d8f7b9c4-x2k9p") })
		Eventually(ctx, latest(guard)).Should(guardLocks("istio-gateway-deployment-default"))
	})

	Describe("of a CSI driver that has no --drivername", func() {
		provisioner := container("csi-provisioner", "public.ecr.aws/csi-components/csi-provisioner:v6.3.0-eksbuild.4", "--leader-election=true")
		driver := container("ebs-plugin", "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.63.1", "controller")
		attacher := container("csi-attacher", "public.ecr.aws/csi-components/csi-attacher:v4.12.0-eksbuild.5", "--leader-election=true")

		DescribeTable("has the provisioner's Lease, whose holder names no pod", func(ctx context.Context, startGuarding func(context.Context)) {
			run(ctx, provisioner, driver, attacher)
			provisioning, attaching := lease(ctx, "ebs-csi-aws-com", "1799409600000-8081-ebs-csi-aws-com"), lease(ctx, "external-attacher-leader-ebs-csi-aws-com", pod.Name)
			lease(ctx, "other-io", "1799409600000-17-other-io")
			startGuarding(ctx)
			Eventually(ctx, latest(guard)).Should(guardLocks(provisioning.Name, attaching.Name))
		}, byHand, byPolicy)

		It("has the provisioner's Lease, which is released, and needs no more lists", func(ctx context.Context) {
			run(ctx, provisioner, driver, attacher)
			provisioning, attaching := lease(ctx, "ebs-csi-aws-com", holder), lease(ctx, "external-attacher-leader-ebs-csi-aws-com", pod.Name)
			lease(ctx, "external-attacher-leader-other-io", "other-5d8f7b9c4-x2k9p")
			stop := keepRenewing(provisioning, 0)
			keepRenewing(attaching, 0)
			create(ctx, guard)
			Eventually(ctx, latest(guard)).Should(And(guardLocks(provisioning.Name, attaching.Name), match.Led()))

			var lists atomic.Int32
			intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
				if strings.HasSuffix(request.URL.Path, w.Namespace+"/leases") && !request.URL.Query().Has("fieldSelector") {
					lists.Add(1)
				}
				return next.RoundTrip(request)
			})
			stop()
			reportExit(ctx, pod, corev1.PodRunning)
			Eventually(ctx, latest(provisioning)).Should(beReleased)
			Expect(latest(attaching)(ctx)).NotTo(beReleased)
			Expect(lists.Load()).To(BeZero())
		})

		It("is reported where nothing names that Lease", func(ctx context.Context) {
			run(ctx, provisioner, driver, container("snapshots", "registry.k8s.io/sig-storage/snapshot-controller:v8.6.0", "--leader-election"))
			keepRenewing(lease(ctx, "snapshot-controller-leader", pod.Name), 0)
			create(ctx, guard)
			Eventually(ctx, latest(guard)).Should(And(match.Ready(), match.Finding(v1alpha1.ReasonLockNotFound, "container csi-provisioner", "--drivername"),
				match.Condition(v1alpha1.ConditionLeaderElected, metav1.ConditionUnknown, v1alpha1.ElectionNotObserved, "does not watch")))
		})

		It("is not Ready where that Lease is the only one", func(ctx context.Context) {
			run(ctx, provisioner, driver)
			create(ctx, guard)
			Eventually(ctx, latest(guard)).Should(match.NotReady(v1alpha1.ReadyNoLocks, "container csi-provisioner", "--drivername", "spec.locks"))
		})
	})
})

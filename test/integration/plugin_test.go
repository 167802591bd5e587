package integration

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/cli"
	"leaseguard.io/leaseguard/internal/operator"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
	"leaseguard.io/leaseguard/test/plugin"
)

// relay stands between the plugin and the API server, to record its requests and to hide the CRD.
type relay struct {
	requests     *gbytes.Buffer
	notInstalled bool
	dateSkew     time.Duration
}

func (r *relay) start() plugin.Plugin {
	GinkgoHelper()
	upstream, err := url.Parse(environment.Config.Host)
	Expect(err).NotTo(HaveOccurred())
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.Transport, err = rest.TransportFor(environment.Config)
	Expect(err).NotTo(HaveOccurred())
	proxy.ModifyResponse = func(response *http.Response) error {
		response.Header.Set("Date", time.Now().Add(r.dateSkew).UTC().Format(http.TimeFormat))
		return nil
	}
	r.requests = gbytes.NewBuffer()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprintln(r.requests, request.Method, request.URL, request.Header.Get("Accept"))
		if r.notInstalled && strings.Contains(request.URL.Path, v1alpha1.GroupVersion.Group) {
			http.NotFound(w, request)
			return
		}
		proxy.ServeHTTP(w, request)
	}))
	DeferCleanup(server.Close)
	kubeconfig := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(os.WriteFile(kubeconfig, nil, 0o600)).To(Succeed())
	return plugin.Plugin{"--kubeconfig", kubeconfig, "--server", server.URL}
}

var _ = Describe("kubectl leaseguard", Label("plugin"), func() {
	const uuid = "_0b9f6a52-1c3d-4e5f-8a7b-9c0d1e2f3a4b"
	var (
		namespace  string
		node       *corev1.Node
		between    *relay
		leaseguard plugin.Plugin
	)
	BeforeEach(func(ctx context.Context) {
		namespace, node, between = newNamespace(ctx), newNode(ctx), &relay{notInstalled: true}
		leaseguard = between.start().With("--namespace", namespace)
	})

	// deploy runs one pod of a controller whose flags say nothing, so that only its holder ties it to a lock.
	deploy := func(ctx context.Context, name string, args ...string) (fixture.Workload, *corev1.Pod) {
		GinkgoHelper()
		w := fixture.Elector{}.Workload(namespace, name)
		w.Container.Args = args
		Expect(w.Create(ctx, k8s, w.Deployment(1))).To(Succeed())
		return w, runPod(ctx, w, name+"-5d8f7c9b64-x7k2p", node)
	}
	// rewrite changes the API server's own record of who wrote a Lease, and when.
	rewrite := func(ctx context.Context, lease *coordinationv1.Lease, edit func(*metav1.ManagedFieldsEntry)) {
		GinkgoHelper()
		change(ctx, lease, func() { edit(&lease.ManagedFields[0]) })
	}
	age := func(ctx context.Context, lease *coordinationv1.Lease) {
		GinkgoHelper()
		rewrite(ctx, lease, func(entry *metav1.ManagedFieldsEntry) {
			// A change of the time alone would be ignored.
			entry.Manager, entry.Time = "holder", new(metav1.NewTime(time.Now().Add(-time.Hour)))
		})
	}
	anHourAgo := time.Now().Add(-time.Hour)

	It("tells a stale holder from one with a slow clock at once, by the API server's clock", func(ctx context.Context) {
		hung, hungPod := deploy(ctx, "hung")
		reportRunning(ctx, hungPod, anHourAgo.Add(-time.Minute))
		stale := leaseFor(ctx, hung, hungPod.Name+uuid, 15, anHourAgo)
		age(ctx, stale)
		Expect(k8s.Patch(ctx, stale, client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"labels":{"a":"b"}}}`)), client.FieldOwner("labeller"))).To(Succeed())
		slow, slowPod := deploy(ctx, "slow")
		reportRunning(ctx, slowPod, anHourAgo.Add(-time.Minute))
		leaseFor(ctx, slow, slowPod.Name+uuid, 60, anHourAgo)

		Expect(leaseguard.Elections(ctx, "--wait=0")).To(HaveExactElements(
			plugin.Election("Deployment/hung", cli.Vacant, v1alpha1.ReasonLeaderless),
			plugin.Election("Deployment/slow", cli.Held),
		))
		Expect(leaseguard.Run(ctx, "doctor", "lease/hung").Code).To(Equal(2))
		Expect(leaseguard.Run(ctx, "doctor", "pod", slowPod.Name).Code).To(BeZero())
		Expect(leaseguard.Run(ctx, "doctor", "sts/hung")).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("no election of StatefulSet/hung"))))
	})

	It("watches a lock whose age the API server did not record", func(ctx context.Context) {
		for _, name := range []string{"live", "stopped"} {
			w, pod := deploy(ctx, name)
			lease := leaseFor(ctx, w, pod.Name+uuid, 2, time.Now())
			rewrite(ctx, lease, func(entry *metav1.ManagedFieldsEntry) { *entry = metav1.ManagedFieldsEntry{} })
			if name == "live" {
				keepRenewing(lease, 0)
			}
		}
		Expect(leaseguard.Elections(ctx, "--wait=0")).To(HaveEach(HaveField("Locks", HaveEach(HaveField("State", cli.Unknown)))))
		Expect(leaseguard.Elections(ctx)).To(HaveExactElements(
			plugin.Election("Deployment/stopped", cli.Vacant), plugin.Election("Deployment/live", cli.Held)))
	})

	It("is not misled by a proxy whose clock is ahead", func(ctx context.Context) {
		between.dateSkew = time.Hour
		w, pod := deploy(ctx, "live")
		keepRenewing(leaseFor(ctx, w, pod.Name+uuid, 15, time.Now()), 0)
		Expect(leaseguard.Elections(ctx)).To(ConsistOf(plugin.Election("Deployment/live", cli.Held)))
	})

	It("discovers every kind of lock, and no look-alike, heartbeat or leftover", func(ctx context.Context) {
		w, pod := deploy(ctx, "shop")
		leaseFor(ctx, w, pod.Name+uuid, 60, time.Now())
		named := func(name string) fixture.Workload { other := w; other.Lock.Name = name; return other }
		lockFor(ctx, named("shop-lock"), pod)
		create(ctx, &corev1.ConfigMap{Namespace: namespace, Name: "old-style", Annotations: map[string]string{
			resourcelock.LeaderElectionRecordAnnotationKey: fmt.Sprintf(`{"holderIdentity":%q,"leaseDurationSeconds":60,"renewTime":%q}`,
				pod.Name, time.Now().UTC().Format(time.RFC3339)),
		}})

		lockFor(ctx, named("shop-sys-config"), pod)
		withData := lockFor(ctx, named("data-lock"), pod)
		change(ctx, withData, func() { withData.Data = map[string]string{"a": "b"} })
		lockFor(ctx, named("build-lock"), runPod(ctx, fixture.Elector{}.Workload(namespace, "build"), "build-1", node))
		leaseFor(ctx, named(pod.Name), pod.Name, 60, time.Now())
		age(ctx, leaseFor(ctx, named("earlier-id"), "shop-7c6b5d4f98-bcdfg"+uuid, 15, anHourAgo))

		Expect(leaseguard.Run(ctx, "discover")).To(Equal(plugin.Result{Stdout: `apiVersion: leaseguard.io/v1alpha1
kind: LeaseGuard
metadata:
  name: shop
  namespace: ` + namespace + `
spec:
  locks:
  - kind: ConfigMap
    name: old-style
  - kind: Lease
    name: shop
  - kind: ConfigMap
    name: shop-lock
  mode: Observe
  targetRef:
    kind: Deployment
    name: shop
`}))
		Expect(leaseguard.Run(ctx, "discover", "--mode=Enforce", "-ojson").Stdout).To(And(ContainSubstring(`"kind": "List"`), ContainSubstring(`"mode": "Enforce"`)))
		Expect(leaseguard.Run(ctx, "doctor")).To(And(HaveField("Code", 0), HaveField("Stdout", MatchRegexp(`- +Lease/earlier-id +Vacant`))))
	})

	It("finds a known controller that never made its lock, and leaves a Role in another namespace to be asked for", func(ctx context.Context) {
		elsewhere := newNamespace(ctx)
		w := fixture.Elector{}.Workload(namespace, "aws")
		w.Container.Image, w.Container.Args = "public.ecr.aws/eks/aws-load-balancer-controller:v2.9.0", []string{"--leader-election-namespace=" + elsewhere}
		create(ctx, w.ServiceAccount(), w.Deployment(1))
		reportRunning(ctx, runPod(ctx, w, "aws-5d8f7c9b64-x7k2p", node), time.Now())

		Expect(leaseguard.Elections(ctx)).To(ConsistOf(HaveField("Findings", ContainElement(HaveField("Reason", v1alpha1.ReasonForbidden)))))
		Expect(leaseguard.Run(ctx, "discover").Stdout).To(And(ContainSubstring("name: aws"), Not(ContainSubstring("locks"))))
		Expect(leaseguard.Run(ctx, "doctor", "--remedies")).To(And(HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring("Left out"))))
		Expect(leaseguard.Run(ctx, "doctor", "deploy/aws", "--remedies").Stdout).To(ContainSubstring("namespace: " + elsewhere))
	})

	It("ties a Lease to its workload in another namespace, as cert-manager's in kube-system", func(ctx context.Context) {
		w := fixture.Elector{LeaseNamespace: namespace}.Workload(newNamespace(ctx), "issuer")
		Expect(w.Create(ctx, k8s, w.Deployment(1))).To(Succeed())
		leaseFor(ctx, w, runPod(ctx, w, "issuer-5d8f7c9b64-x7k2p", node).Name+"-external-cert-manager-controller", 600, time.Now())
		Expect(leaseguard.Run(ctx, "doctor").Stdout).To(MatchRegexp(`%s +Deployment/issuer +Lease/%s/issuer +Held`, w.Namespace, namespace))
		Expect(leaseguard.Run(ctx, "discover").Stdout).To(BeEmpty(), "its guard does not belong in this namespace")
	})

	It("reports the risk with nothing installed, and gates on it without passing an unknown", func(ctx context.Context) {
		run := func(name string, seconds int32, args ...string) {
			w, pod := deploy(ctx, name, args...)
			leaseFor(ctx, w, pod.Name+uuid, seconds, time.Now())
		}
		timings := func(renew string) []string {
			return []string{"--leader-elect-lease-duration=600s", "--leader-elect-renew-deadline=" + renew, "--leader-elect-retry-period=2s"}
		}
		Expect(leaseguard.Run(ctx, "doctor", "--survive=1s")).To(And(HaveField("Code", 3), HaveField("Stderr", ContainSubstring("no election was found"))))
		run("a-sturdy", 600, timings("40s")...)
		run("b-frail", 600, timings("10s")...)
		Expect(leaseguard.Run(ctx, "doctor")).To(And(HaveField("Code", 0), HaveField("Stdout", And(
			MatchRegexp(`b-frail +None +7s +12s .*\nDeployment/a-sturdy +None +37s +42s `),
			HaveSuffix("An API stall of 12s restarts 1 of 2 controllers; 1 will survive.\n")))))
		Expect(leaseguard.Run(ctx, "doctor", "--survive=7s")).To(And(HaveField("Code", 0), HaveField("Stderr", BeEmpty())))
		Expect(leaseguard.Run(ctx, "doctor", "--survive=8s", "--allow-unknown")).To(And(HaveField("Code", 3), HaveField("Stderr", ContainSubstring("b-frail is sure to survive only 7s"))))

		run("c-opaque", 90)
		named := HaveField("Stderr", ContainSubstring("c-opaque: no flag or profile gives its renew deadline"))
		Expect(leaseguard.Run(ctx, "doctor", "--survive=7s")).To(And(HaveField("Code", 3), named))
		Expect(leaseguard.Run(ctx, "doctor", "--survive=7s", "--allow-unknown")).To(And(HaveField("Code", 0), named))
		Expect(leaseguard.Run(ctx, "doctor", "deploy/c-opaque").Stdout).To(ContainSubstring("Stretch: With spec.stretch.method: Bridge"))
		Expect(leaseguard.Run(ctx, "doctor", "--allow-unknown").Code).To(Equal(1))
	})

	It("shows the timings that a stretch has set", func(ctx context.Context) {
		between.notInstalled = false
		s := &stage{namespace: namespace, node: node, casts: map[string]*cast{}}
		w := fixture.Elector{Election: patient}.Workload(namespace, "app")
		s.add(ctx, w, w.Deployment(1))
		create(ctx, w.PinnedGuard())
		Eventually(ctx, s.playing(w.Guard())).Should(match.Stretched())
		Expect(leaseguard.Run(ctx, "doctor").Stdout).To(And(ContainSubstring(" 137/65/2s "), MatchRegexp(`Guarding +62s +67s .* InForce`)))
	})

	It("shows how close a guarded leader has come to its deadline", func(ctx context.Context) {
		between.notInstalled = false
		s := &stage{namespace: namespace, node: node, casts: map[string]*cast{}}
		w := fixture.Elector{Election: patient}.Workload(namespace, "app")
		s.add(ctx, w, w.Deployment(1))
		guard := w.Guard()
		create(ctx, guard)
		Eventually(ctx, s.playing(guard)).Should(match.Led())
		changeStatus(ctx, guard, func() {
			// So near that no pause of a busy machine replaces it.
			guard.Status.History.ClosestCall = &v1alpha1.ClosestCall{
				Ended: metav1.Now(), Gap: metav1.Duration{Duration: 119 * time.Second}, Limit: &metav1.Duration{Duration: 120 * time.Second},
			}
		})
		Expect(leaseguard.Run(ctx, "doctor").Stdout).To(MatchRegexp(`CLOSEST.*\nDeployment/app +Guarding +7s +12s +119s of 120s `))
	})

	It("marks a status as stale once the operator has gone, but not for a reader who cannot tell", func(ctx context.Context) {
		between.notInstalled = false
		own := &coordinationv1.Lease{Namespace: cluster.OperatorNamespace, Name: operator.LeaseName}
		DeferCleanup(func(ctx context.Context) error { return client.IgnoreNotFound(k8s.Delete(ctx, own)) })
		restartOperator("--leader-elect")
		w, _ := deploy(ctx, "shop")
		guard := w.Guard()
		guard.Annotations = map[string]string{v1alpha1.PausedAnnotation: "true"}
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(match.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReadyPaused))
		Eventually(ctx, leaseguard.Run).WithArguments("status").Should(And(
			HaveField("Stdout", HavePrefix("LeaseGuard %s/shop for Deployment/shop, paused\n", namespace)), HaveField("Stderr", BeEmpty())))

		stopOperator()
		Eventually(ctx, leaseguard.Run).WithArguments("status").Should(HaveField("Stdout", And(HavePrefix("Stale:"), ContainSubstring("last renewed"))))
		Expect(k8s.Delete(ctx, own)).To(Succeed())
		Expect(leaseguard.Run(ctx, "doctor").Stdout).To(MatchRegexp(`Deployment/shop +Stale`))
		Expect(leaseguard.Run(ctx, "maintenance", "prepare", "--for=1h")).To(And(HaveField("Code", 2), HaveField("Stdout", ContainSubstring("is not running"))))
		Expect(leaseguard.Run(ctx, "status", "-oyaml")).To(And(HaveField("Stdout", HavePrefix("apiVersion")), HaveField("Stderr", HavePrefix("Stale:"))))

		role := w.Role()
		change(ctx, role, func() {
			role.Rules = []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"leaseguards"}, Verbs: []string{"list"}}}
		})
		Eventually(ctx, leaseguard.Run).WithArguments("status", "--as=system:serviceaccount:"+namespace+":shop").Should(And(
			HaveField("Code", 0), HaveField("Stdout", Not(ContainSubstring("Stale"))), HaveField("Stderr", ContainSubstring("whether LeaseGuard is running"))))
	})

	It("writes one guard for a static pod and its namesakes", func(ctx context.Context) {
		for _, node := range []*corev1.Node{node, newNode(ctx)} {
			mirror := &corev1.Pod{
				Namespace: metav1.NamespaceSystem, Name: "kube-scheduler-" + node.Name,
				Labels:      map[string]string{"component": "kube-scheduler", "tier": "control-plane"},
				Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "hash"},
				Spec: corev1.PodSpec{NodeName: node.Name, HostNetwork: true, Containers: []corev1.Container{{
					Name: "kube-scheduler", Image: "registry.k8s.io/kube-scheduler:v1.34.3",
					Command: []string{"kube-scheduler", "--kubeconfig=/etc/kubernetes/scheduler.conf", "--leader-elect=true"},
				}}},
			}
			create(ctx, mirror)
			DeferCleanup(forceDelete, mirror)
		}
		guards := leaseguard.Run(ctx, "discover", "--namespace", metav1.NamespaceSystem).Stdout
		Expect(guards).To(And(ContainSubstring("kind: Pod\n    name: kube-scheduler-node-"), Not(ContainSubstring("---"))))
	})

	It("sees a control plane stall in losses on two nodes at once", func(ctx context.Context) {
		for _, name := range []string{"first", "second"} {
			node = newNode(ctx)
			w, pod := deploy(ctx, name)
			changeStatus(ctx, pod, func() {
				status := &pod.Status.ContainerStatuses[0]
				status.RestartCount, status.LastTerminationState.Terminated = 1, &corev1.ContainerStateTerminated{
					ExitCode: 1, StartedAt: metav1.NewTime(anHourAgo), FinishedAt: metav1.NewTime(time.Now().Add(-2 * time.Minute)),
					Message: "error retrieving resource lock " + w.Lock.String() + ": etcdserver: request timed out\nleader election lost\n",
				}
			})
			leaseFor(ctx, w, pod.Name+uuid, 60, time.Now())
		}
		stalled := HaveField("Findings", ContainElement(HaveField("Reason", v1alpha1.ReasonControlPlaneStall)))
		Expect(leaseguard.Elections(ctx)).To(HaveExactElements(stalled, stalled))
	})

	It("reports what it can with few permissions, and keeps a holder's escapes from the terminal", func(ctx context.Context) {
		w, _ := deploy(ctx, "shop")
		leaseFor(ctx, w, "\x1b[2Jshop\x1b]0;title\a", 60, time.Now())
		as := leaseguard.With("--as=system:serviceaccount:" + namespace + ":shop")
		between.notInstalled = false
		Expect(as.Run(ctx, "doctor")).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("nothing here can be read"))))

		role := w.Role()
		change(ctx, role, func() {
			role.Rules = []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"leases"}, Verbs: []string{"list"}}}
		})
		Eventually(ctx, as.Run).WithArguments("doctor").Should(And(
			HaveField("Code", 0), HaveField("Stdout", And(MatchRegexp(`Lease/shop +Held +shop +60/`), Not(ContainSubstring("\x1b")))),
			HaveField("Stderr", And(ContainSubstring("may not list deployments"), ContainSubstring("may not list configmaps"))),
		))
	})

	It("reads no pod at large, no ConfigMap data and no node Lease, and writes nothing", func(ctx context.Context) {
		w, pod := deploy(ctx, "shop")
		leaseFor(ctx, w, pod.Name+uuid, 60, time.Now())
		unrelated := fixture.Elector{}.Workload(namespace, "web")
		unrelated.Container.Args = nil
		create(ctx, unrelated.Deployment(1))

		Expect(leaseguard.Run(ctx, "doctor").Code).To(BeZero())
		Expect(strings.Split(strings.TrimSpace(string(between.requests.Contents())), "\n")).To(ConsistOf(
			MatchRegexp(`^GET \S+/leases\?fieldSelector=\S+kube-node-lease .*protobuf`), MatchRegexp(`^GET \S+/configmaps .*as=PartialObjectMetadataList`),
			MatchRegexp(`^GET \S+/pods\?labelSelector=\S+shop .*protobuf`), MatchRegexp(`^GET \S+/leaseguards `),
			MatchRegexp(`^GET \S+/deployments `), MatchRegexp(`^GET \S+/statefulsets `), MatchRegexp(`^GET \S+/daemonsets `),
		))
	})

	It("shares one list of pods among the many elections of a namespace, and gives each its own holder", func(ctx context.Context) {
		const elections = 20
		for i := range elections {
			w, pod := deploy(ctx, fmt.Sprintf("shop%02d", i))
			leaseFor(ctx, w, pod.Name+uuid, 60, time.Now())
		}
		out := leaseguard.Run(ctx, "doctor").Stdout
		for i := range elections {
			Expect(out).To(MatchRegexp(`Deployment/shop%02[1]d +Lease/shop%02[1]d +Held +shop%02[1]d-\S+ +\S+ +-\n`, i))
		}
		Expect(strings.Count(string(between.requests.Contents()), "/pods")).To(BeNumerically("<", elections/2))
	})

	It("says that status needs the operator, and what guards there are", func(ctx context.Context) {
		Expect(leaseguard.Run(ctx, "status")).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("not installed"))))
		between.notInstalled = false
		Expect(leaseguard.Run(ctx, "status", "shop")).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring(`no guard is named "shop"`))))
		w, _ := deploy(ctx, "shop")
		create(ctx, w.Guard())
		Expect(leaseguard.Run(ctx, "status", "lg/shop", "-oyaml").Stdout).To(And(ContainSubstring("kind: LeaseGuard"), Not(ContainSubstring("managedFields"))))
		Expect(leaseguard.With("__complete").Run(ctx, "status", "").Stdout).To(HavePrefix("shop\n"))
	})
})

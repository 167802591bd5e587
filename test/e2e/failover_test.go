//go:build e2e

package e2e

import (
	"context"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// longLease outlasts every wait of these specs, so that only a release can bring a new leader.
var longLease = fixture.Election{LeaseDuration: 137 * time.Second, RenewDeadline: 107 * time.Second, RetryPeriod: time.Second}

// reign is a guarded leader that has been seen to renew.
type reign struct {
	fixture.Workload
	guard  *v1alpha1.LeaseGuard
	leader *corev1.Pod
	record lock.Record
}

func startReign(ctx context.Context, w fixture.Workload, kind v1alpha1.TargetKind, object client.Object) *reign {
	GinkgoHelper()
	r := &reign{Workload: w, guard: w.Guard()}
	r.guard.Spec.TargetRef.Kind = kind
	guardLeading(ctx, w, r.guard, object)
	r.noteLeader(ctx)
	return r
}

func (r *reign) noteLeader(ctx context.Context) {
	GinkgoHelper()
	awaitRenewals(ctx, r.Workload)
	current, err := r.CurrentLock(ctx, k8s)
	Expect(err).NotTo(HaveOccurred())
	r.leader, r.record = leaderOf(ctx, r.Workload), current.Record
	if r.guard.Spec.TargetRef.Kind != v1alpha1.KindDeployment && lock.ParseIdentity(r.record.Holder).Unique {
		Eventually(ctx, latest(r.guard)).Should(loggedAcquisition(r.record.Holder))
	}
}

// loggedAcquisition matches a guard that has read in a pod's log that it is this holder.
func loggedAcquisition(holder string) OmegaMatcher {
	return HaveField("Status.Locks", ConsistOf(HaveField("LastSeen", HaveValue(And(HaveField("Holder", holder), HaveField("LoggedAcquisition", true))))))
}

func (r *reign) crash(ctx context.Context) {
	Expect(testCluster.SignalPod(ctx, r.leader, syscall.SIGKILL)).To(Succeed())
}

func (r *reign) runOutOfMemory(ctx context.Context) {
	Expect(testCluster.SignalPod(ctx, r.leader, fixture.SignalExhaustMemory)).To(Succeed())
}

func (r *reign) evict(ctx context.Context) {
	Expect(k8s.SubResource("eviction").Create(ctx, r.leader, &policyv1.Eviction{})).To(Succeed())
}

func (r *reign) rollOut(ctx context.Context) {
	kubectl(ctx, "rollout", "restart", "--namespace", r.Namespace, r.guard.Spec.TargetRef.String())
}

func (r *reign) expectSuccession(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, latest(r.guard)).Should(match.Did(v1alpha1.ActionLeaseReleased))
	Eventually(ctx, lockOf(r.Workload)).Should(And(
		HaveField("Record.Holder", Not(BeElementOf("", r.record.Holder))), HaveField("Record.Transitions", r.record.Transitions+1)))
	Eventually(ctx, latest(r.guard)).Should(match.Led())
}

var _ = Describe("A dead holder's Lease", Label("failover"), func() {
	var namespace string
	BeforeEach(func(ctx context.Context) { namespace = newNamespace(ctx) })

	It("is released at once, but not without a guard, in Observe or where the guard turns that off", func(ctx context.Context) {
		reigns := map[string]*reign{}
		for _, name := range []string{"twin", "observed", "off", "guarded"} {
			w := fixture.Elector{Election: longLease}.Workload(namespace, name)
			reigns[name] = &reign{Workload: w, guard: w.Guard()}
			Expect(w.Create(ctx, k8s, w.Deployment(1))).To(Succeed())
		}
		guarded, observed, off := reigns["guarded"], reigns["observed"], reigns["off"]
		observed.guard.Spec.Mode, off.guard.Spec.ReleaseLeases = v1alpha1.ModeObserve, new(false)
		create(ctx, observed.guard, off.guard, guarded.guard)
		for _, r := range reigns {
			r.noteLeader(ctx)
		}
		delete(reigns, "guarded")
		for _, r := range reigns {
			r.crash(ctx)
		}
		for _, r := range reigns {
			Eventually(ctx, restartsOf(r.Workload)).Should(BeEquivalentTo(1))
		}

		guarded.crash(ctx)
		guarded.expectSuccession(ctx)
		for name, r := range reigns {
			Expect(lockOf(r.Workload)(ctx)).To(HaveField("Record.Holder", r.record.Holder), name)
		}

		By("lifting each restriction")
		change(ctx, observed.guard, func() { observed.guard.Spec.Mode = v1alpha1.ModeEnforce })
		change(ctx, off.guard, func() { off.guard.Spec.ReleaseLeases = nil })
		create(ctx, reigns["twin"].guard)
		for _, r := range reigns {
			r.expectSuccession(ctx)
		}
	})

	DescribeTable("is released after a crash, an OOM kill, an eviction and a rollout",
		func(ctx context.Context, kind v1alpha1.TargetKind, build func(fixture.Workload) client.Object) {
			w := fixture.Elector{Election: longLease}.Workload(namespace, "target")
			r := startReign(ctx, w, kind, build(w))
			for _, end := range []func(context.Context){r.crash, r.evict, r.runOutOfMemory, r.rollOut} {
				end(ctx)
				r.expectSuccession(ctx)
				r.noteLeader(ctx)
			}
			Expect(latest(r.guard)(ctx)).To(HaveField("Status.Actions", HaveLen(4)))
		},
		Entry("in a Deployment", v1alpha1.KindDeployment, func(w fixture.Workload) client.Object { return w.Deployment(1) }),
		Entry("in a StatefulSet", v1alpha1.KindStatefulSet, func(w fixture.Workload) client.Object { return w.StatefulSet(1) }),
	)

	It("is released although a StatefulSet's next pod of that name already runs", func(ctx context.Context) {
		w := fixture.Elector{Election: longLease}.Workload(namespace, "target")
		r := startReign(ctx, w, v1alpha1.KindStatefulSet, w.StatefulSet(1))
		change(ctx, r.guard, func() { r.guard.Annotations = map[string]string{v1alpha1.PausedAnnotation: "true"} })
		r.evict(ctx)
		Eventually(ctx, latest(r.leader)).Should(And(HaveField("UID", Not(Equal(r.leader.UID))), HaveField("Status.Phase", corev1.PodRunning)))
		Expect(latest(r.guard)(ctx)).To(match.DidNothing())

		change(ctx, r.guard, func() { r.guard.Annotations = nil })
		r.expectSuccession(ctx)
	})

	It("is released before a deleted guard goes, when a StatefulSet's last stretched pod held it", func(ctx context.Context) {
		w := fixture.Elector{Election: quick}.Workload(namespace, "target")
		guard := w.PinnedGuard()
		guard.Spec.TargetRef.Kind = v1alpha1.KindStatefulSet
		guardLeading(ctx, w, guard, w.StatefulSet(1))
		Eventually(ctx, latest(guard)).WithTimeout(2 * time.Minute).Should(match.Stretched())
		(&reign{Workload: w, guard: guard}).noteLeader(ctx)
		Expect(k8s.Delete(ctx, guard)).To(Succeed())
		Eventually(ctx, lockOf(w)).Should(HaveField("Record.Duration", quick.LeaseDuration))
	})

	DescribeTable("is released in a rollout when the identity is",
		func(ctx context.Context, elector fixture.Elector, name, holder string) {
			elector.Election, elector.BareIdentity = longLease, true
			w := elector.Workload(namespace, name)
			r := startReign(ctx, w, v1alpha1.KindDeployment, w.Deployment(1))
			Expect(r.record.Holder).To(MatchRegexp(holder))
			r.rollOut(ctx)
			r.expectSuccession(ctx)
		},
		Entry("suffixed", fixture.Elector{IdentitySuffix: "-external-cert-manager-controller"}, "target", `^target-\w+-\w+-external-cert-manager-controller$`),
		Entry("sanitised", fixture.Elector{SanitizeIdentity: true}, "csi.example", `^csi-example-\w+-\w+$`),
	)

	It("goes to a standby when the identity is a bare pod name, whose restarted container cannot resume", func(ctx context.Context) {
		w := fixture.Elector{Election: longLease, BareIdentity: true}.Workload(namespace, "target")
		r := startReign(ctx, w, v1alpha1.KindStatefulSet, w.StatefulSet(2))
		// A profile vouches that the restarted process renews before it leads.
		change(ctx, r.guard, func() { r.guard.Spec.Profile = "cluster-autoscaler" })
		cutOff(ctx, r.leader, cluster.Reject)
		// The kubelet's times are whole seconds, so an exit in the second of the last renewal proves nothing.
		Eventually(ctx, lockOf(w)).Should(Satisfy(func(l lock.Lock) bool { return time.Since(l.Record.Renewed) > time.Second }))
		r.crash(ctx)
		r.expectSuccession(ctx)
	})

	It("is released when the identity holds the node's name, once it has fallen silent", func(ctx context.Context) {
		w := fixture.Elector{Election: longLease, Port: 18081}.Workload(namespace, "target")
		daemons := w.DaemonSet()
		daemons.Spec.Template.Spec.HostNetwork = true
		r := startReign(ctx, w, v1alpha1.KindDaemonSet, daemons)
		Expect(r.record.Holder).To(HavePrefix(r.leader.Spec.NodeName + "_"))
		r.crash(ctx)
		r.expectSuccession(ctx)
	})
})

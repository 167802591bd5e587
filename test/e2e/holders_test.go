//go:build e2e

package e2e

import (
	"context"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// provenLeader waits until the guard has read in a log which container holds the Lease, and returns its pod and the holder.
func provenLeader(ctx context.Context, w fixture.Workload, guard *v1alpha1.LeaseGuard) (*corev1.Pod, string) {
	GinkgoHelper()
	var seen *v1alpha1.Sighting
	Eventually(ctx, func(g Gomega) {
		current, err := w.CurrentLock(ctx, k8s)
		g.Expect(err).NotTo(HaveOccurred())
		// An exit within a second of the acquisition cannot be told from the exit before it.
		g.Expect(current.Record.Renewed.Sub(current.Record.Acquired)).To(BeNumerically(">", time.Second))
		stored, err := latest(guard)(ctx)
		g.Expect(stored, err).To(And(match.Led(), loggedAcquisition(current.Holder())))
		seen = stored.Status.Locks[0].LastSeen
	}).Should(Succeed())
	pod := &corev1.Pod{}
	Expect(k8s.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: seen.Pod}, pod)).To(Succeed())
	return pod, seen.Holder
}

func killContainer(ctx context.Context, pod *corev1.Pod, name string) {
	GinkgoHelper()
	Expect(testCluster.SignalContainer(ctx, new(workload.ContainerStatus(pod, name)), syscall.SIGKILL)).To(Succeed())
}

var _ = Describe("A holder that no list of formats knows", Label("failover"), func() {
	plain := func(*appsv1.Deployment) {}
	onHostNetwork := func(d *appsv1.Deployment) {
		// Its pods share the node's port.
		d.Spec.Replicas, d.Spec.Strategy.Type, d.Spec.Template.Spec.HostNetwork = new(int32(1)), appsv1.RecreateDeploymentStrategyType, true
	}

	DescribeTable("is stretched, and released after a crash and after a delete", func(ctx context.Context, elector fixture.Elector, edit func(*appsv1.Deployment)) {
		elector.Election = quick
		w := elector.Workload(newNamespace(ctx), "target")
		deployment, guard := w.Deployment(2), w.PinnedGuard()
		edit(deployment)
		Expect(w.Create(ctx, k8s, deployment, guard)).To(Succeed())
		Eventually(ctx, latest(guard)).WithTimeout(rolloutTime).Should(match.Stretched("--leader-elect-lease-duration=137s"))

		leader, holder := provenLeader(ctx, w, guard)
		expectSuccessor := func() {
			GinkgoHelper()
			ended := time.Now()
			// The stretched lease outlasts this wait.
			Eventually(ctx, lockOf(w)).Should(HaveField("Record.Holder", Not(BeElementOf("", holder))))
			AddReportEntry("next leader after", time.Since(ended))
			leader, holder = provenLeader(ctx, w, guard)
		}
		crashed := leader.UID
		killContainer(ctx, leader, fixture.ContainerName)
		expectSuccessor()
		Eventually(ctx, latest(guard)).Should(HaveField("Status.Losses", ContainElement(And(HaveField("PodUID", crashed), HaveField("Container", fixture.ContainerName)))))
		Expect(k8s.Delete(ctx, leader)).To(Succeed())
		expectSuccessor()
	},
		Entry("with its pod's name and a random part", fixture.Elector{Identity: "{hostname}-{random}"}, plain),
		Entry("with its node's name and a random part, as cilium-operator", fixture.Elector{Identity: "{hostname}-{random}", Port: 18082}, onHostNetwork),
		Entry("with a time and a driver's name, as csi-provisioner", fixture.Elector{Identity: "{millis}-8081-csi-example-com"}, plain),
		Entry("with a bare UUID", fixture.Elector{Identity: "{uuid}"}, plain),
		Entry("beside a sidecar that has the same flags", fixture.Elector{}, func(d *appsv1.Deployment) { fixture.AddSidecar(&d.Spec.Template.Spec) }),
	)

	It("keeps its Lease, and loses nothing, when its sidecar exits", func(ctx context.Context) {
		w := fixture.Elector{Election: longLease}.Workload(newNamespace(ctx), "target")
		deployment, guard := w.Deployment(1), w.Guard()
		fixture.AddSidecar(&deployment.Spec.Template.Spec)
		Expect(w.Create(ctx, k8s, deployment, guard)).To(Succeed())
		leader, holder := provenLeader(ctx, w, guard)

		killContainer(ctx, leader, fixture.SidecarName)
		Eventually(ctx, latest(leader)).Should(HaveField("Status.ContainerStatuses", ContainElement(HaveField("RestartCount", BeEquivalentTo(1)))))
		awaitRenewals(ctx, w)
		Expect(latest(guard)(ctx)).To(And(match.DidNothing(), match.Losses[v1alpha1.LossCause](), loggedAcquisition(holder),
			HaveField("Status.Locks", ConsistOf(HaveField("Container", fixture.ContainerName)))))
	})

	It("is stretched on request although no log ties it to a pod, and the guard says that it cannot release it", func(ctx context.Context) {
		w := fixture.Elector{Election: quick, Identity: "{uuid}", Silent: true, ReleaseOnExit: true}.Workload(newNamespace(ctx), "target")
		guard := w.PinnedGuard()
		Expect(w.Create(ctx, k8s, w.Deployment(1), guard)).To(Succeed())
		Eventually(ctx, latest(guard)).WithTimeout(rolloutTime).Should(And(match.Stretched("cannot release"),
			match.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReadyGuarding, "cannot release", "cannot be tied")))
	})
})

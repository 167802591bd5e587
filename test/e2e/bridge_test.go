//go:build e2e

package e2e

import (
	"context"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/bridge/inject"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

func bridgeGuard(w fixture.Workload) *v1alpha1.LeaseGuard {
	guard := pinnedGuard(w)
	guard.Spec.Stretch.Method = v1alpha1.MethodBridge
	return guard
}

// awaitBridge returns the leader once the bridge is in force.
func awaitBridge(ctx context.Context, w fixture.Workload, guard *v1alpha1.LeaseGuard) *corev1.Pod {
	GinkgoHelper()
	Eventually(ctx, latest(guard)).WithTimeout(rolloutTime).Should(match.Stretched("the bridge"))
	leader := leaderOf(ctx, w)
	Expect(leader).To(Satisfy(lock.Bridged))
	return leader
}

// expectReconciling shows that a manager's watch and writes reach the API server.
func expectReconciling(ctx context.Context, leader *corev1.Pod) {
	GinkgoHelper()
	work := &corev1.ConfigMap{Namespace: leader.Namespace, GenerateName: "work-"}
	create(ctx, work)
	// After an outage, client-go waits up to a minute before it watches again, and as long again before it lists.
	Eventually(ctx, latest(work)).WithTimeout(3 * time.Minute).Should(HaveField("Annotations", HaveKeyWithValue(fixture.ReconciledBy, leader.Name)))
}

var _ = Describe("The bridge", Label("bridge"), func() {
	var namespace string
	BeforeEach(func(ctx context.Context) { namespace = newNamespace(ctx) })

	It("is turned on by the printed patch, in a restricted namespace under an arbitrary UID beside another sidecar, and outlasts its own restart and a cut", func(ctx context.Context) {
		kubectl(ctx, "label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
		w := fixture.Manager{}.Workload(namespace, "target")
		deployment, guard := w.Deployment(1), pinnedGuard(w)
		deployment.Spec.Template.Spec.Containers[0].SecurityContext.RunAsUser = new(int64(1000670000))
		neighbour := fixture.Elector{ReleaseOnExit: true}.Workload(namespace, "neighbour")
		sidecar := neighbour.Pod("").Spec.Containers[0]
		sidecar.Name, sidecar.RestartPolicy = neighbour.Name, new(corev1.ContainerRestartPolicyAlways)
		deployment.Spec.Template.Spec.InitContainers = []corev1.Container{sidecar}
		sizes := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}
		deployment.Spec.Template.Spec.Containers[0].Resources = corev1.ResourceRequirements{Limits: sizes}
		deployment.Spec.Template.Spec.InitContainers[0].Resources = corev1.ResourceRequirements{Limits: sizes}
		guard.Spec.Locks[0].Container = fixture.ContainerName
		Expect(w.Create(ctx, k8s, deployment, guard)).To(Succeed())
		Eventually(ctx, latest(guard)).Should(match.NotStretched(v1alpha1.StretchedNoKnob, "kubectl patch"))
		guard, err := latest(guard)(ctx)
		Expect(err).NotTo(HaveOccurred())
		paste(ctx, regexp.MustCompile(`kubectl patch .*'`).FindString(meta.FindStatusCondition(guard.Status.Conditions, v1alpha1.ConditionStretched).Message), "")

		leader := awaitBridge(ctx, w, guard)
		Expect(leader.Spec.InitContainers[1].SecurityContext.RunAsUser).To(HaveValue(BeEquivalentTo(1000670000)))
		Expect(leader.Status.QOSClass).To(Equal(corev1.PodQOSGuaranteed))
		Expect(lockOf(w)(ctx)).To(HaveField("Record.Duration", 137*time.Second))
		Eventually(ctx, lockOf(neighbour)).Should(And(HaveField("Record.Holder", HavePrefix(leader.Name)), HaveField("Record.Duration", 15*time.Second)))

		By("killing the sidecar")
		Expect(testCluster.KillContainer(ctx, new(workload.ContainerStatus(leader, lock.BridgeContainer)))).To(Succeed())
		Eventually(ctx, latest(leader)).Should(HaveField("Status.InitContainerStatuses",
			ContainElement(And(HaveField("Name", lock.BridgeContainer), HaveField("RestartCount", BeEquivalentTo(1))))))
		Expect(kubectl(ctx, "logs", "-n", namespace, leader.Name, "-c", lock.BridgeContainer, "--previous")).To(ContainSubstring("restarted=false"))
		awaitRenewals(ctx, w)
		Expect(kubectl(ctx, "logs", "-n", namespace, leader.Name, "-c", lock.BridgeContainer)).To(ContainSubstring("restarted=true"))
		expectReconciling(ctx, leader)

		By("cutting the pod off for longer than its own lease")
		cutOff(ctx, leader, cluster.Reject)
		Eventually(ctx, lockOf(w)).Should(Satisfy(func(l lock.Lock) bool { return time.Since(l.Record.Renewed) > 16*time.Second }))
		Expect(testCluster.Reconnect(ctx, leader)).To(Succeed())
		Eventually(ctx, latest(guard)).Should(And(match.Led(), match.Stretched(), HaveField("Status.Losses", BeEmpty()),
			HaveField("Status.Stretch.StallsSurvived", BeEquivalentTo(1)),
			HaveField("Status.Stretch.LastStall.Length.Duration", BeNumerically(">=", 16*time.Second))))
		Expect(restartsOf(w)(ctx)).To(BeZero())
		Eventually(ctx, metricsReader(ctx, namespace)).Should(
			ContainSubstring("leaseguard_stalls_survived_total{guard=\"target\",guard_namespace=%q} 1\n", namespace))
	})

	It("lets a leader that stays cut off stop before any standby may start", func(ctx context.Context) {
		const recorded = 22 * time.Second
		own := fixture.Election{LeaseDuration: 8 * time.Second, RenewDeadline: 4 * time.Second, RetryPeriod: time.Second}
		w := fixture.Elector{Election: own, ReleaseOnExit: true}.Workload(namespace, "target")
		guard := bridgeGuard(w)
		// The standby is to wait out the Lease, so that the bound alone keeps the two apart.
		guard.Spec.Stretch.LeaseDuration, guard.Spec.ReleaseLeases = v1alpha1.Duration(recorded.String()), new(false)
		Expect(w.Create(ctx, k8s, w.Deployment(2), guard)).To(Succeed())
		leader := awaitBridge(ctx, w, guard)
		awaitRenewals(ctx, w)

		cutOff(ctx, leader, cluster.Drop)
		var last, next lock.Record
		Eventually(ctx, lockOf(w)).Should(Satisfy(func(l lock.Lock) bool {
			if next = l.Record; lock.ParseIdentity(next.Holder).CouldBe(leader) {
				last = next
			}
			return next.Holder != last.Holder
		}))
		leader, err := latest(leader)(ctx)
		Expect(err).NotTo(HaveOccurred())
		run, exited := workload.LastExit(leader, fixture.ContainerName)
		Expect(exited).To(BeTrue())
		AddReportEntry("After the last confirmed renewal", map[string]time.Duration{
			"the leader had stopped": run.EndedBy().Sub(last.Renewed), "the standby led": next.Acquired.Sub(last.Renewed),
		})
		Expect(run.Index).To(BeZero())
		Expect(run.EndedBy()).To(BeTemporally(">", last.Renewed.Add(own.RetryPeriod+2*own.RenewDeadline+2*time.Second)), "it outlasts its own deadlines")
		Expect(run.EndedBy()).To(BeTemporally("<", last.Renewed.Add(recorded)))
		Expect(next.Acquired).To(BeTemporally(">", last.Renewed.Add(recorded)))
	})

	It("lets a plain drain take a BestEffort pod, and holds no Lease past the pod's end without the operator's help", func(ctx context.Context) {
		w := fixture.Elector{BareIdentity: true}.Workload(namespace, "target")
		deployment, guard := w.Deployment(1), bridgeGuard(w)
		deployment.Spec.Template.Labels["leaseguard.test/namespace"] = namespace
		deployment.Spec.Template.Spec.Containers[0].Resources = corev1.ResourceRequirements{}
		guard.Spec.ReleaseLeases = new(false)
		Expect(w.Create(ctx, k8s, deployment, guard)).To(Succeed())
		leader := awaitBridge(ctx, w, guard)
		Expect(leader.Status.QOSClass).To(Equal(corev1.PodQOSBestEffort))
		Expect(kubectl(ctx, "drain", leader.Spec.NodeName, "--ignore-daemonsets", "--dry-run=server", "--pod-selector=leaseguard.test/namespace="+namespace)).
			To(ContainSubstring(leader.Name))

		// With no successor, the record stays as the bridge left it.
		kubectl(ctx, "scale", "-n", namespace, "deployment/target", "--replicas=0")
		Eventually(ctx, lockOf(w)).Should(HaveField("Record.Holder", BeEmpty()))
		Expect(latest(guard)(ctx)).NotTo(match.Did(v1alpha1.ActionLeaseReleased))
	})

	DescribeTable("says why it leaves alone a pod that",
		func(ctx context.Context, edit func(*corev1.Container), why string) {
			w := fixture.Elector{}.Workload(namespace, "target")
			edit(&w.Container)
			deployment, guard := w.Deployment(1), bridgeGuard(w)
			Expect(w.Create(ctx, k8s, deployment, guard)).To(Succeed())
			Eventually(ctx, latest(guard)).Should(And(match.Led(), match.NotStretched(v1alpha1.StretchedBlocked, why), match.DidNothing()))
			Expect(latest(deployment)(ctx)).To(HaveField("Spec.Template", match.Stock()))
		},
		Entry("has its own kubeconfig", func(c *corev1.Container) { c.Env = []corev1.EnvVar{{Name: "KUBECONFIG", Value: "/etc/kubeconfig"}} }, "sets KUBECONFIG"),
		Entry("declares its port", func(c *corev1.Container) { c.Ports = []corev1.ContainerPort{{ContainerPort: inject.Port}} }, "uses port 19743"),
	)

	It("is rolled back when the controller goes around it in a way that its spec does not show", func(ctx context.Context) {
		w := fixture.Elector{OwnAddress: true}.Workload(namespace, "target")
		guard := bridgeGuard(w)
		Expect(w.Create(ctx, k8s, w.Deployment(1), guard)).To(Succeed())
		Eventually(ctx, latest(guard)).WithTimeout(rolloutTime).Should(beRolledBack("ignores it"))
	})

	Describe("is rolled back, and the old leader leads on, when", func() {
		expectRollback := func(ctx context.Context, w fixture.Workload, guard *v1alpha1.LeaseGuard, leader *corev1.Pod, why ...string) {
			GinkgoHelper()
			Eventually(ctx, latest(guard)).WithTimeout(rolloutTime).Should(beRolledBack(why...))
			Expect(leaderOf(ctx, w).UID).To(Equal(leader.UID))
			Expect(restartsOf(w)(ctx)).To(BeZero())
		}

		It("its port is taken on the node's network", func(ctx context.Context) {
			w := fixture.Elector{Port: inject.Port}.Workload(namespace, "target")
			deployment, guard := w.Deployment(1), bridgeGuard(w)
			deployment.Spec.Template.Spec.HostNetwork = true
			Expect(w.Create(ctx, k8s, deployment)).To(Succeed())
			leader := leaderOf(ctx, w)
			create(ctx, guard)
			expectRollback(ctx, w, guard, leader, lock.BridgeContainer, "address already in use")
		})

		It("its image cannot be pulled", func(ctx context.Context) {
			w := fixture.Elector{}.Workload(namespace, "target")
			deployment, guard := w.Deployment(1), bridgeGuard(w)
			// The image is a setting of the shared operator. A gate lets this spec change it for one pod, before that pod starts.
			deployment.Spec.Template.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "leaseguard.test/held"}}
			admit := func(edit func(*corev1.PodSpec)) {
				var held []corev1.Pod
				Eventually(ctx, podsOf(w)).Should(ContainElement(HaveField("Spec.SchedulingGates", Not(BeEmpty())), &held))
				change(ctx, &held[0], func() { edit(&held[0].Spec); held[0].Spec.SchedulingGates = nil })
			}
			Expect(w.Create(ctx, k8s, deployment)).To(Succeed())
			admit(func(*corev1.PodSpec) {})
			leader := leaderOf(ctx, w)
			create(ctx, guard)
			// Nothing listens there, on the test node's own loopback.
			admit(func(spec *corev1.PodSpec) { spec.InitContainers[0].Image = "127.0.0.1:1/leaseguard:absent" })
			expectRollback(ctx, w, guard, leader, lock.BridgeContainer, "ImagePull")
		})
	})
})

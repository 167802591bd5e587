//go:build e2e

package e2e

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/fleet"
	"leaseguard.io/leaseguard/test/match"
)

const (
	// faultLength is longer than LeaseGuard takes to fence a brief leader. It ends before TCP's retransmission at 25 s,
	// after which the next would come only at 51 s.
	faultLength = 22 * time.Second
	// tokenCache is how long an API server goes on accepting the token of a pod that is gone.
	tokenCache = 10 * time.Second
	// fencedWithin is far below the stretched lease, and below the 300 s after which Kubernetes evicts.
	fencedWithin = 2 * time.Minute
)

// fencingSpecs take the same leaders through each fault that must fence nobody, and then lose their node, which fences them.
func (n *threeNodes) fencingSpecs() {
	namespace := n.sharedNamespace()
	var stretched, bridged, scheduler, external member

	BeforeAll(func(ctx context.Context) {
		Expect(testCluster.LoadScheduler(ctx)).To(Succeed())
		DeferCleanup(n.node3.StopAPIServer)
		Expect(n.node3.StartAPIServer(ctx)).To(Succeed())
		// Only the leaders call the second API server, so its faults leave LeaseGuard's own calls healthy.
		Expect(testCluster.RouteAPICalls(ctx, map[string]*cluster.Worker{n.node2.Name: n.node3})).To(Succeed())

		stretched = n.memberOf(n.candidate(*namespace, "stretched", false), fleet.Stretched, v1alpha1.SideEffectsKubernetesOnly)
		bridged = n.memberOf(n.candidate(*namespace, "bridged", true), fleet.Bridged, v1alpha1.SideEffectsKubernetesOnly)
		scheduler = n.memberOf(fixture.Scheduler{Election: brief}.Workload(*namespace, "scheduler"), fleet.Stretched, v1alpha1.SideEffectsKubernetesOnly)
		external = n.memberOf(n.candidate(*namespace, "external", false), fleet.Stretched, v1alpha1.SideEffectsExternal)
		Expect(startFleet(ctx, n.node2, stretched, bridged, scheduler, external).PlaceOn(ctx, cluster.FirstNode, n.node2.Name)).To(Succeed())
	})

	It("fences nobody while one API server of two is frozen, and names that server", func(ctx context.Context) {
		thawOnceBlamed := func(ctx context.Context) error {
			defer func() { Expect(n.node3.ThawAPIServer(ctx)).To(Succeed()) }()
			Eventually(ctx, latest(stretched.guard)).Should(And(match.NotLed(v1alpha1.ReasonAPIServerFailing), findings(v1alpha1.ReasonAPIServerFailing)))
			return nil
		}
		expectNobodyFenced(ctx, n.node3.FreezeAPIServer, thawOnceBlamed, stretched, bridged, scheduler)
	})

	It("fences nobody while one API server of two is cut off from etcd", func(ctx context.Context) {
		expectNobodyFenced(ctx, n.node3.CutOffEtcd, n.node3.ReconnectEtcd, stretched, bridged, scheduler)
	})

	Context("with one API server", func() {
		BeforeAll(func(ctx context.Context) {
			Expect(errors.Join(testCluster.RouteAPICalls(ctx, nil), n.node3.StopAPIServer(ctx))).To(Succeed())
			expectRenewing(ctx, stretched, bridged, scheduler)
		})

		It("fences nobody in a stall of the control plane", func(ctx context.Context) {
			expectNobodyFenced(ctx, testCluster.FreezeAPIServer, testCluster.ThawAPIServer, stretched, bridged, scheduler)
		})

		It("fences nobody when leaders on two nodes are cut off together", func(ctx context.Context) {
			other := n.memberOf(n.candidate(newNamespace(ctx), "other", false), fleet.Stretched, v1alpha1.SideEffectsKubernetesOnly)
			startFleet(ctx, n.node3, other)
			expectNobodyFenced(ctx,
				func(ctx context.Context) error { return errors.Join(n.node2.CutOff(ctx), n.node3.CutOff(ctx)) },
				func(ctx context.Context) error { return errors.Join(n.node2.Heal(ctx), n.node3.Heal(ctx)) },
				stretched, bridged, scheduler, other)
		})
	})

	Context("when their node alone is cut off", func() {
		var lone member
		var waiting *corev1.Pod
		var cut time.Time

		BeforeAll(func(ctx context.Context) {
			Expect(n.node2.AwaitReady(ctx)).To(Succeed())
			lone = n.memberOf(n.candidate(newNamespace(ctx), "lone", false), fleet.Unstretched, v1alpha1.SideEffectsExternal)
			lone.guard.Spec.EvictStuckPods = true
			Expect(errors.Join(fleetOf(lone).Start(ctx, n.node2.Name), fleetOf(lone).PlaceOn(ctx, cluster.FirstNode))).To(Succeed())
			noteLeaders(ctx, lone)
			Expect(fleetOf(stretched).PlaceOn(ctx, cluster.FirstNode)).To(Succeed())

			By("handing the scheduler a pod that it reads only after the cut, and so keeps trying to bind")
			process := &scheduler.holder.Status.ContainerStatuses[0]
			waiting = fixture.Elector{}.Workload(*namespace, "waiting").OnNode(cluster.FirstNode).Pod("waiting")
			waiting.Spec.SchedulerName, waiting.Spec.ServiceAccountName = scheduler.Name, ""
			Expect(testCluster.SignalContainer(ctx, process, syscall.SIGSTOP)).To(Succeed())
			create(ctx, waiting)
			// With no kubelet, nothing stops the old leaders when the node heals.
			Expect(n.node2.StopKubelet(ctx)).To(Succeed())
			Expect(n.node2.CutOff(ctx)).To(Succeed())
			cut = time.Now()
			Expect(testCluster.SignalContainer(ctx, process, syscall.SIGCONT)).To(Succeed())
		})

		It("fences a stretched and a bridged leader, and releases once their tokens are dead", func(ctx context.Context) {
			for _, m := range []member{stretched, bridged} {
				m.expectFenced(ctx, cut)
			}
		})

		It("says that the node is lost, of a leader that was fenced and of one that was not", func(ctx context.Context) {
			Eventually(ctx, latest(stretched.guard)).Should(And(match.Led(), match.Losses(v1alpha1.ReasonNodeLost), findings(v1alpha1.ReasonNodeLost)))
			Eventually(ctx, latest(external.guard)).Should(And(match.NotLed(v1alpha1.ReasonNodeLost, n.node2.Name), findings(v1alpha1.ReasonNodeLost)))
			// doctor did not see the last renewal, and dates it by a whole second, so it calls the vacancy lasting a little later.
			Eventually(ctx, pluginIn(*namespace).Run).WithArguments("doctor", "deployment/"+external.Name).Should(
				And(HaveField("Code", 2), HaveField("Stdout", ContainSubstring("Critical: NodeLost"))))
			expectOneScreen(ctx, external.guard)
		})

		It("fences a real kube-scheduler, which binds no pod after its successor leads, also once the node heals", func(ctx context.Context) {
			successor := scheduler.expectFenced(ctx, cut)
			bindingsBy := func(pod *corev1.Pod) func(context.Context) ([]cluster.Request, error) {
				return func(ctx context.Context) ([]cluster.Request, error) {
					bindings, err := testCluster.Bindings(ctx, *namespace)
					return slices.DeleteFunc(bindings, func(r cluster.Request) bool { return r.Source != pod.Status.PodIP }), err
				}
			}
			Eventually(ctx, bindingsBy(successor)).Should(ContainElement(And(HaveField("Name", waiting.Name), HaveField("Code", BeEquivalentTo(http.StatusCreated)))))
			Expect(n.node2.Heal(ctx)).To(Succeed())
			Eventually(ctx, bindingsBy(scheduler.holder)).WithTimeout(fencedWithin).WithPolling(time.Second).ShouldNot(BeEmpty())
			// With a live token the answer would be Conflict, since the pod is bound.
			Expect(bindingsBy(scheduler.holder)(ctx)).To(HaveEach(HaveField("Code", BeEquivalentTo(http.StatusUnauthorized))))
		})

		It("evicts a leader that has no standby, long before Kubernetes would", func(ctx context.Context) {
			Eventually(ctx, latest(lone.guard)).Should(match.Did(v1alpha1.ActionPodEvicted))
			Eventually(ctx, lone.latestTerm).Should(HaveField("Pod", Not(Equal(lone.holder.Name))))
		})

		It("leaves a leader with external side effects alone, until its node is back from a reboot", func(ctx context.Context) {
			external.expectUntouched(ctx)
			Expect(fleetOf(external).PlaceOn(ctx, cluster.FirstNode, n.node2.Name)).To(Succeed())
			Expect(n.node2.Reboot(ctx)).To(Succeed())
			external.expectHandover(ctx, promptly)
		})
	})
}

// expectNobodyFenced holds a fault that silences the leaders, and checks that they lead on after it.
func expectNobodyFenced(ctx context.Context, cause, undo func(context.Context) error, members ...member) {
	GinkgoHelper()
	Expect(cause(ctx)).To(Succeed())
	time.Sleep(faultLength)
	ended := time.Now()
	Expect(undo(ctx)).To(Succeed())
	expectRenewing(ctx, members...)
	for _, m := range members {
		// The guard counts a stall only if the silence was longer than the original deadline, which is what fencing asks too.
		Eventually(ctx, latest(m.guard)).Should(HaveField("Status.Stretch.LastStall", HaveValue(
			HaveField("Ended.Time", BeTemporally(">", ended.Add(-faultLength/2))))), m.Name)
		m.expectUntouched(ctx)
	}
}

func expectRenewing(ctx context.Context, members ...member) {
	GinkgoHelper()
	since := time.Now()
	for _, m := range members {
		Eventually(ctx, m.RenewedSince).WithArguments(k8s, since).Should(Succeed(), m.Name)
	}
}

// expectUntouched checks that the holder still has its pod and its Lease.
func (m member) expectUntouched(ctx context.Context) {
	GinkgoHelper()
	Expect(m.holderDeletions(ctx)).To(BeEmpty(), m.Name)
	Expect(m.repairs(ctx)).To(BeEmpty(), m.Name)
	Expect(lockOf(m.Workload)(ctx)).To(HaveField("Holder()", HavePrefix(m.holder.Name)))
}

func (m member) holderDeletions(ctx context.Context) ([]cluster.Request, error) {
	requests, err := testCluster.OperatorRequests(ctx, m.term.From)
	return slices.DeleteFunc(requests, func(r cluster.Request) bool {
		return !r.IsWrite() || r.DryRun || client.ObjectKey{Namespace: r.Namespace, Name: r.Name} != client.ObjectKeyFromObject(m.holder)
	}), err
}

// expectFenced checks the order of the deletion and the release, and returns the successor.
func (m member) expectFenced(ctx context.Context, silenced time.Time) (successor *corev1.Pod) {
	GinkgoHelper()
	Eventually(ctx, latest(m.guard)).WithTimeout(fencedWithin).Should(match.Did(v1alpha1.ActionLeaderFenced))
	Eventually(ctx, m.repairs).WithTimeout(fencedWithin).WithPolling(time.Second).ShouldNot(BeEmpty())
	deletions := must(m.holderDeletions(ctx))
	Expect(deletions).To(HaveEach(HaveField("Time", BeTemporally(">", silenced))))
	Expect(m.repairs(ctx)).To(HaveEach(HaveField("Time", BeTemporally(">", deletions[0].Time.Add(tokenCache)))))
	successor = leaderOf(ctx, m.Workload)
	Expect(successor.Spec.NodeName).To(Equal(cluster.FirstNode))
	GinkgoWriter.Printf("%s was deleted %s after it fell silent\n", m.holder.Name, deletions[0].Time.Sub(silenced).Round(100*time.Millisecond))
	return successor
}

package integration

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/kube"
	"leaseguard.io/leaseguard/test/match"
)

var _ = Describe("A leader-for-life lock", func() {
	var (
		w      fixture.Workload
		guard  *v1alpha1.LeaseGuard
		node   *corev1.Node
		holder *corev1.Pod
		held   *corev1.ConfigMap
	)
	BeforeEach(func(ctx context.Context) {
		w = fixture.LeaderForLife{}.Workload(newNamespace(ctx), "app")
		Expect(w.Create(ctx, k8s, w.Deployment(1))).To(Succeed())
		node, guard = newNode(ctx), w.Guard()
		holder = runPod(ctx, w, "holder", node)
		held = lockFor(ctx, w, holder)
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(And(match.Led(), HaveField("Status.Locks", ConsistOf(HaveField("LastSeen.Node", node.Name)))))
	})
	expectKept := func(ctx context.Context, why string) {
		GinkgoHelper()
		Eventually(ctx, latest(guard)).Should(match.NotLed(v1alpha1.ReasonHolderUnverifiable, why))
		Consistently(ctx, exists(held)).Should(BeTrue())
	}
	expectStopping := func(ctx context.Context) {
		GinkgoHelper()
		Eventually(ctx, latest(guard)).Should(match.NotLed(v1alpha1.ReasonOrphanedLock, "the kubelet of node "+node.Name+" has had 95 s"))
		Consistently(ctx, exists(held)).Should(BeTrue())
	}

	It("is deleted on an out-of-service taint only once the node is not Ready", func(ctx context.Context) {
		markOutOfService(ctx, node)
		Consistently(ctx, exists(held)).Should(BeTrue())
		setReady(ctx, node, corev1.ConditionUnknown)
		Eventually(ctx, exists(held)).Should(BeFalse())
	})

	DescribeTable("is kept for a pod that was force-deleted from a lost node, across a restart, until", func(ctx context.Context, prove func(context.Context, *corev1.Node)) {
		setReady(ctx, node, corev1.ConditionUnknown)
		expectKept(ctx, "not Ready")
		stopOperator()
		forceDelete(ctx, holder)
		startOperator()
		expectKept(ctx, "may still run on node "+node.Name)
		setReady(ctx, node, corev1.ConditionTrue)
		expectStopping(ctx)
		prove(ctx, node)
		Eventually(ctx, exists(held)).Should(BeFalse())
	},
		Entry("the node is out of service", func(ctx context.Context, node *corev1.Node) {
			setReady(ctx, node, corev1.ConditionUnknown)
			markOutOfService(ctx, node)
		}),
		Entry("the node has rebooted", reboot),
	)

	It("is kept for a pod that was force-deleted from a Ready node, whose earlier reboot proves nothing", func(ctx context.Context) {
		stopOperator()
		reboot(ctx, node)
		forceDelete(ctx, holder)
		startOperator()
		expectStopping(ctx)

		By("giving the node's name to another machine")
		changeStatus(ctx, node, func() { node.Status.NodeInfo = corev1.NodeSystemInfo{MachineID: "other", BootID: "other"} })
		expectKept(ctx, "another machine")
	})

	It("is deleted at once for a pod that its kubelet evicted, and kept for one that it rejected", func(ctx context.Context) {
		changeStatus(ctx, holder, func() {
			holder.Status.Phase, holder.Status.Reason, holder.Status.Message = corev1.PodFailed, "Evicted", "Pod was rejected: The node had condition: [DiskPressure]. "
			holder.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "ContainerStatusUnknown", ExitCode: 137}}
		})
		expectStopping(ctx)
		changeStatus(ctx, holder, func() { holder.Status.Message = "The node was low on resource: ephemeral-storage." })
		Eventually(ctx, exists(held)).Should(BeFalse())
	})

	It("is kept for a pod that the pod garbage collector failed and removed after its Node was deleted", func(ctx context.Context) {
		Expect(k8s.Delete(ctx, node)).To(Succeed())
		changeStatus(ctx, holder, func() {
			holder.Status.Phase = corev1.PodFailed
			holder.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "DeletionByPodGC"}}
		})
		expectKept(ctx, "no word from its kubelet")
		forceDelete(ctx, holder)
		expectKept(ctx, "no longer exists, but its process may still run")
	})

	It("is kept when a live holder that the selector no longer matches loses its owner reference", func(ctx context.Context) {
		change(ctx, holder, func() { holder.Labels = nil })
		kube.AwaitLaterSecond(held)
		runPod(ctx, w, "successor", node)
		change(ctx, held, func() { held.OwnerReferences = nil })
		Consistently(ctx, exists(held)).Should(BeTrue())
		reportExit(ctx, holder, corev1.PodSucceeded)
		Eventually(ctx, exists(held)).Should(BeFalse())
	})

	It("gets an Event of its own beside another that is deleted with it", func(ctx context.Context) {
		w.Lock.Name = "second-lock"
		lockFor(ctx, w, holder)
		change(ctx, guard, func() { guard.Spec.Locks = append(guard.Spec.Locks, w.Guard().Spec.Locks...) })
		Eventually(ctx, latest(guard)).Should(And(match.Led(), HaveField("Status.Locks", HaveLen(2))))
		reportExit(ctx, holder, corev1.PodFailed)
		Eventually(ctx, func() ([]corev1.Event, error) {
			events := &corev1.EventList{}
			err := k8s.List(ctx, events, client.InNamespace(w.Namespace), client.MatchingFields{"reason": string(v1alpha1.ActionLockDeleted), "involvedObject.kind": "LeaseGuard"})
			return events.Items, err
		}).Should(ConsistOf(HaveField("Related.Name", held.Name), HaveField("Related.Name", "second-lock")))
	})

	It("is kept when a pod of the holder's name appears after the watch showed its end", func(ctx context.Context) {
		var raced atomic.Bool
		first := holder.DeepCopy()
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			defer GinkgoRecover()
			if strings.HasSuffix(request.URL.Path, "/configmaps/"+held.Name) && raced.CompareAndSwap(false, true) {
				forceDelete(ctx, first)
				runPod(ctx, w, first.Name, node)
			}
			return next.RoundTrip(request)
		})
		reportExit(ctx, holder, corev1.PodSucceeded)
		Eventually(raced.Load).Should(BeTrue())
		Eventually(ctx, latest(guard)).Should(And(match.Led(), HaveField("Status.Locks", ConsistOf(HaveField("LastSeen.PodUID", Not(Equal(holder.UID)))))))
		Consistently(ctx, exists(held)).Should(BeTrue())
	})

	It("is kept when something other than the API server answers 404 for the holder", func(ctx context.Context) {
		var lying, asked atomic.Bool
		lying.Store(true)
		holderPath := "/pods/" + holder.Name
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if lying.Load() && strings.HasSuffix(request.URL.Path, holderPath) {
				asked.Store(true)
				return &http.Response{
					StatusCode: http.StatusNotFound, Header: http.Header{"Content-Type": {"text/plain"}}, Body: io.NopCloser(strings.NewReader("no such backend")),
				}, nil
			}
			return next.RoundTrip(request)
		})
		stopAndRemove(ctx, holder)
		Eventually(asked.Load).Should(BeTrue())
		Consistently(ctx, exists(held)).Should(BeTrue())
		lying.Store(false)
		Eventually(ctx, exists(held)).Should(BeFalse())
	})
})

var _ = Describe("A leader-for-life lock whose holder was gone before the first look", func() {
	It("is kept while any node may run it, also once that Node is deleted", func(ctx context.Context) {
		w, lost := fixture.LeaderForLife{}.Workload(newNamespace(ctx), "app"), newNode(ctx)
		setReady(ctx, lost, corev1.ConditionUnknown)
		heartbeat := &coordinationv1.Lease{Namespace: corev1.NamespaceNodeLease, Name: lost.Name}
		holder := runPod(ctx, w, "holder", lost)
		held, guard := lockFor(ctx, w, holder), w.Guard()
		forceDelete(ctx, holder)
		Expect(w.Create(ctx, k8s, heartbeat, w.Deployment(1), guard)).To(Succeed())
		Eventually(ctx, latest(guard)).Should(match.NotLed(v1alpha1.ReasonHolderUnverifiable, "never saw", lost.Name+", which is not Ready"))

		Expect(k8s.Delete(ctx, lost)).To(Succeed())
		Expect(k8s.Delete(ctx, heartbeat)).To(Succeed())
		Eventually(ctx, latest(guard)).Should(match.NotLed(v1alpha1.ReasonHolderUnverifiable, "Node object was deleted"))
		Consistently(ctx, exists(held)).Should(BeTrue())
	})
})

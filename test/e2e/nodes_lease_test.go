//go:build e2e

package e2e

import (
	"context"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/cluster"
)

// shortCut is within the renew deadline of neverExpires, and longer than the silence that LeaseGuard asks of a doubtful holder.
const shortCut = 10 * time.Second

func (n *threeNodes) liveLeaseSpecs() {
	It("keeps a live leader's Lease after its node's clock was stepped back, and releases it when the leader dies", func(ctx context.Context) {
		w := n.elector(newNamespace(ctx), "stepped", neverExpires)
		w.startLeaderOn(ctx, n.node2)
		w.killHolder(ctx)
		w.expectHandover(ctx, promptly)
		Eventually(ctx, restartsOf(w.Workload)).Should(BeEquivalentTo(1))
		w.awaitLeader(ctx, w.Namespace)
		w.addStandby(ctx)

		By("dating the container's earlier exit after every renewal")
		Expect(n.node2.StepClockBack(ctx, time.Hour, w.holder)).To(Succeed())
		Eventually(ctx, latest(w.holder)).Should(HaveField("Status.ContainerStatuses",
			ConsistOf(HaveField("LastTerminationState.Terminated.FinishedAt.Time", BeTemporally(">", time.Now().Add(time.Minute))))))
		w.expectLockLeftAlone(ctx, 6*time.Second)

		By("silencing the leader")
		cutOff(ctx, w.holder, cluster.Drop)
		w.expectLockLeftAlone(ctx, shortCut)
		Expect(testCluster.Reconnect(ctx, w.holder)).To(Succeed())
		w.expectStillLeading(ctx)

		By("killing the leader")
		w.killHolder(ctx)
		w.expectHandover(ctx, promptly)
	})

	DescribeTable("keeps the Lease of a leader in another namespace when a standby of the same name exits",
		func(ctx context.Context, silenced bool) {
			w, standby := n.startBehindNamesake(ctx)
			w.awaitRenewal(ctx)
			w.awaitRenewal(ctx)
			if silenced {
				cutOff(ctx, w.holder, cluster.Drop)
			}
			Expect(testCluster.SignalPod(ctx, standby, syscall.SIGKILL)).To(Succeed())
			w.expectLockLeftAlone(ctx, shortCut)
			Expect(restartsOf(w.Workload)(ctx)).To(BeEquivalentTo(1))
			Expect(testCluster.Reconnect(ctx, w.holder)).To(Succeed())
			w.expectStillLeading(ctx)
		},
		Entry("while the leader renews", false),
		Entry("just as the leader is cut off", true),
	)

	It("still releases the Lease of a StatefulSet's own leader that crashes", func(ctx context.Context) {
		w := n.elector(newNamespace(ctx), "op", neverExpires)
		Expect(w.Create(ctx, k8s, w.OnNode(n.node3.Name).StatefulSet(2))).To(Succeed())
		w.awaitLeader(ctx, w.Namespace)
		w.awaitRunningPods(ctx, 2)
		w.startGuard(ctx, v1alpha1.KindStatefulSet)
		Eventually(ctx, latest(w.Guard())).Should(loggedAcquisition(w.term.Identity))
		w.killHolder(ctx)
		w.expectHandover(ctx, promptly)
	})
}

// startBehindNamesake runs a guarded StatefulSet whose pod op-0 stands by, and then lets a pod op-0 in another namespace acquire the Lease.
func (n *threeNodes) startBehindNamesake(ctx context.Context) (w *witnessed, standby *corev1.Pod) {
	GinkgoHelper()
	w = n.elector(newNamespace(ctx), "op", neverExpires)
	taken := &coordinationv1.Lease{
		Namespace: w.Lock.Namespace, Name: w.Lock.Name,
		Spec: coordinationv1.LeaseSpec{HolderIdentity: new("predecessor"), LeaseDurationSeconds: new(int32(neverExpires.LeaseDuration.Seconds()))},
	}
	Expect(w.Create(ctx, k8s, taken, w.OnNode(n.node2.Name).StatefulSet(1))).To(Succeed())
	w.awaitRunningPods(ctx, 1)
	standby = &must(w.Pods(ctx, k8s))[0]

	// Suspended, so that it cannot win the free Lease.
	Expect(testCluster.SignalPod(ctx, standby, syscall.SIGSTOP)).To(Succeed())
	Expect(k8s.Delete(ctx, taken)).To(Succeed())
	election := neverExpires
	election.LeaseNamespace, election.LeaseName = w.Lock.Namespace, w.Lock.Name
	namesake := n.elector(newNamespace(ctx), "namesake", election).OnNode(n.node3.Name)
	Expect(namesake.Create(ctx, k8s, namesake.Pod(standby.Name))).To(Succeed())
	w.awaitLeader(ctx, namesake.Namespace)
	Expect(testCluster.SignalPod(ctx, standby, syscall.SIGCONT)).To(Succeed())

	w.startGuard(ctx, v1alpha1.KindStatefulSet)
	return w, standby
}

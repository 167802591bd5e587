//go:build e2e

package e2e

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// bridgedFleet is four unmodified controllers with no timing flags behind the bridge, and an unguarded twin of the last.
type bridgedFleet struct {
	members []*reign
	twin    fixture.Workload
}

// startBridgedFleet returns once every member leads through its bridge.
func startBridgedFleet(ctx context.Context) bridgedFleet {
	GinkgoHelper()
	Expect(testCluster.LoadOldControllerManager(ctx)).To(Succeed())
	namespace, byPodName := newNamespace(ctx), fixture.Elector{BareIdentity: true}
	fleet := bridgedFleet{twin: byPodName.Workload(namespace, "twin")}
	Expect(fleet.twin.Create(ctx, k8s, fleet.twin.StatefulSet(1))).To(Succeed())
	add := func(w fixture.Workload, kind v1alpha1.TargetKind, standbys v1alpha1.StandbyPolicy) {
		guard, object := bridgeGuard(w), client.Object(w.Deployment(1))
		if guard.Spec.TargetRef.Kind, guard.Spec.Stretch.Standbys = kind, standbys; kind == v1alpha1.KindStatefulSet {
			object = w.StatefulSet(1)
		}
		Expect(w.Create(ctx, k8s, object, guard)).To(Succeed())
		fleet.members = append(fleet.members, &reign{Workload: w, guard: guard})
	}
	add(fixture.Manager{}.Workload(namespace, "manager"), v1alpha1.KindDeployment, v1alpha1.StandbysHonorRecord)
	add(fixture.ControllerManager{}.Workload(namespace, "current"), v1alpha1.KindDeployment, "")
	add(fixture.ControllerManager{Old: true}.Workload(namespace, "old"), v1alpha1.KindDeployment, v1alpha1.StandbysAcceptRisk)
	add(byPodName.Workload(namespace, "single"), v1alpha1.KindStatefulSet, "")
	for _, member := range fleet.members {
		member.leader = awaitBridge(ctx, member.Workload, member.guard)
		current, err := member.CurrentLock(ctx, k8s)
		Expect(err).NotTo(HaveOccurred())
		member.record = current.Record
	}
	leaderOf(ctx, fleet.twin)
	return fleet
}

func (f bridgedFleet) expectSatThrough(ctx context.Context, began time.Time, length time.Duration) {
	for _, member := range f.members {
		Eventually(ctx, latest(member.guard)).Should(And(match.Led(), match.Stretched(), HaveField("Status.Losses", BeEmpty()),
			HaveField("Status.Stretch.StallsSurvived", BeEquivalentTo(1)),
			HaveField("Status.Stretch.LastStall.Length.Duration", BeNumerically("~", length, length/5))))
	}
	Eventually(ctx, restartsOf(f.twin)).Should(BeEquivalentTo(1))
	twin, _ := workload.LastExit(leaderOf(ctx, f.twin), fixture.ContainerName)
	AddReportEntry("The twin had exited after", twin.EndedBy().Sub(began))
	Expect(twin.EndedBy()).To(BeTemporally("<", began.Add(length/3)))

	// By now the kubelet has reported any restart, as it has the twin's.
	for _, member := range f.members {
		Expect(lockOf(member.Workload)(ctx)).To(HaveField("Record", Satisfy(member.record.SameTerm)), member.Name)
		Expect(latest(member.leader)(ctx)).To(And(HaveField("UID", member.leader.UID), WithTransform(
			func(pod *corev1.Pod) int32 { return workload.ContainerStatus(pod, fixture.ContainerName).RestartCount }, BeZero())), member.Name)
	}
	expectReconciling(ctx, f.members[0].leader)
}

//go:build e2e

package e2e

import (
	"context"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

var _ = Describe("A leader that is cut off", Label("diagnosis"), func() {
	It("is told apart from a stalled control plane, as with Consul, and gets a FlowSchema that works", func(ctx context.Context) {
		// A neighbour that keeps renewing shows that the node is well, whichever pods other specs cut off meanwhile.
		newPatient(ctx, fixture.Elector{}, 1).lead(ctx)
		p := newPatient(ctx, fixture.Elector{}, 2)
		leader := p.lead(ctx)
		Eventually(ctx, latest(p.deployment)).Should(HaveField("Status.ReadyReplicas", BeEquivalentTo(2)))
		cutOff(ctx, leader, cluster.Drop)
		Eventually(ctx, latest(p.guard)).Should(And(
			findings(v1alpha1.ReasonAPITimeout), match.Finding(v1alpha1.ReasonAPITimeout, "Only pod "+leader.Name, "healthy peer"),
			HaveField("Status.Losses", ConsistOf(HaveField("Scope", v1alpha1.ScopePod))), HaveField("Status.Timeouts", BeZero()),
		))
		Expect(testCluster.Reconnect(ctx, leader)).To(Succeed())

		level := &flowcontrolv1.PriorityLevelConfiguration{Name: "leader-election"}
		level, err := latest(level)(ctx)
		Expect(err).NotTo(HaveOccurred())
		Expect(priorityLevelOf(ctx, p.Workload)).NotTo(BeEquivalentTo(level.UID))
		applyRemedy(ctx, p.guard, v1alpha1.ReasonAPITimeout)
		Eventually(ctx, priorityLevelOf).WithArguments(p.Workload).Should(BeEquivalentTo(level.UID))
		Eventually(ctx, latest(p.guard)).Should(healthy())
	})

	It("is APIUnreachable when its connections are refused", func(ctx context.Context) {
		p := newPatient(ctx, fixture.Elector{}, 2)
		leader := p.lead(ctx)
		cutOff(ctx, leader, cluster.Reject)
		Eventually(ctx, latest(p.guard)).Should(findings(v1alpha1.ReasonAPIUnreachable))
		Expect(applyRemedy(ctx, p.guard, v1alpha1.ReasonAPIUnreachable)).To(ContainSubstring(leader.Name))
		Expect(testCluster.Reconnect(ctx, leader)).To(Succeed())
		Eventually(ctx, latest(p.guard)).Should(healthy())
	})

	It("is SingleReplicaElection when it has no peer, as with AKO, and the release that fixes it is named", func(ctx context.Context) {
		const affected, fixed = "leaseguard.test/ako/ako:1.13.1", "leaseguard.test/ako/ako:2.1.1"
		election := quick
		election.LeaseName = "ako-lease-lock"
		w := fixture.Elector{Election: election, BareIdentity: true}.Workload(newNamespace(ctx), "ako")
		w.Container.Image = affected
		program := cluster.Program{Package: "./test/fixture/program", Entrypoint: w.Container.Command[0]}
		Expect(testCluster.LoadProgram(ctx, program, affected)).To(Succeed())
		guard := w.Guard()
		guard.Spec.TargetRef.Kind, guard.Spec.Locks = v1alpha1.KindStatefulSet, nil

		leader := guardLeading(ctx, w, guard, w.StatefulSet(1))
		awaitRenewals(ctx, w)
		cutOff(ctx, leader, cluster.Drop)
		Eventually(ctx, latest(guard)).Should(And(
			findings(v1alpha1.ReasonAPITimeout, v1alpha1.ReasonSingleReplicaElection),
			HaveField("Status.Findings", ContainElement(HaveField("Remedy.Summary", ContainSubstring("AKO 2.1.1")))),
		))

		// That release holds no Lease with one replica, and neither does a pod whose image cannot be pulled.
		kubectl(ctx, "set", "image", "--namespace", w.Namespace, "statefulset/ako", fixture.ContainerName+"="+fixed)
		Eventually(ctx, latest(guard)).Should(And(
			findings(), match.Condition(v1alpha1.ConditionLeaderElected, metav1.ConditionTrue, v1alpha1.ElectionNoLeaderNeeded)))
	})
})

// priorityLevelOf reads the workload's Lease as its ServiceAccount, and returns the UID of the level that served the call.
func priorityLevelOf(ctx context.Context, w fixture.Workload) (string, error) {
	config := rest.CopyConfig(testCluster.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + w.Namespace + ":" + w.Name
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet,
		config.Host+"/apis/coordination.k8s.io/v1/namespaces/"+w.Lock.Namespace+"/leases/"+w.Lock.Name, http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	return response.Header.Get(flowcontrolv1.ResponseHeaderMatchedPriorityLevelConfigurationUID), response.Body.Close()
}

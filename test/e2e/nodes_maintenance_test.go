//go:build e2e

package e2e

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/test/witness"
)

func (n *threeNodes) maintenanceSpecs() {
	It("hands over after a drain, once the holders have used their grace periods", func(ctx context.Context) {
		const gracePeriodSeconds = 5
		namespace := newNamespace(ctx)
		forLife, elector := n.forLife(namespace, "for-life"), n.elector(namespace, "elector", neverExpires)
		forLife.startForLife(ctx, forLife.OnNode(n.node2.Name).LeadingThroughGracePeriod(gracePeriodSeconds).Pod("holder"))
		elector.Workload = elector.LeadingThroughGracePeriod(gracePeriodSeconds)
		elector.startLeaderOn(ctx, n.node2)
		elector.addStandby(ctx)

		DeferCleanup(n.node2.Uncordon)
		began := time.Now()
		Expect(n.node2.Drain(ctx)).To(Succeed())
		for _, w := range []*witnessed{elector, forLife} {
			w.expectHandover(ctx, promptly)
			Expect(w.holderTerm().To.Sub(began)).To(BeNumerically(">", (gracePeriodSeconds-1)*time.Second))
		}
	})

	It("hands over from a leader whose API server is frozen alone, and not back when that thaws", func(ctx context.Context) {
		election := neverExpires
		election.RenewDeadline = 6 * time.Second
		w := n.elector(newNamespace(ctx), "frozen", election)
		// Each replica calls the API server on its own node.
		w.Container.Env = append(w.Container.Env,
			corev1.EnvVar{Name: "KUBERNETES_SERVICE_HOST", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.hostIP"}}},
			corev1.EnvVar{Name: "KUBERNETES_SERVICE_PORT", Value: "6443"})
		DeferCleanup(n.node3.StopAPIServer)
		Expect(n.node3.StartAPIServer(ctx)).To(Succeed())
		w.startLeaderOn(ctx, n.node3)
		w.addStandby(ctx)

		Expect(n.node3.FreezeAPIServer(ctx)).To(Succeed())
		w.expectHandover(ctx, election.RenewDeadline+promptly)
		Expect(w.holderTerm().Lost).To(BeTrue())

		By("thawing it, with the old leader's renewals still queued")
		w.awaitLeader(ctx, w.Namespace)
		Expect(n.node3.ThawAPIServer(ctx)).To(Succeed())
		w.expectLockLeftAlone(ctx, 5*time.Second)
		w.expectStillLeading(ctx)
		Expect(witness.Overlaps(w.terms())).To(BeEmpty())
	})
}

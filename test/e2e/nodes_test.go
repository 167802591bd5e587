//go:build e2e

package e2e

import (
	"context"
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/witness"
)

const nodesLabel = "nodes"

// threeNodes is a cluster with the operator on its first node and no garbage collector, so that only LeaseGuard deletes a lock.
type threeNodes struct {
	node2, node3 *cluster.Worker
	witness      *witness.Witness
}

// Serial, because three more nodes on the same cores would make other specs' leaders miss renewals.
var _ = Describe("On three nodes", Label(nodesLabel), Serial, Ordered, ContinueOnFailure, func() {
	n := &threeNodes{}
	BeforeAll(n.start)

	Context("when a node returns", n.returningNodeSpecs)
	Context("when an exit is not the Lease holder's", n.liveLeaseSpecs)
	Context("when there is proof of a holder's end", n.orphanSpecs)
	Context("during maintenance", n.maintenanceSpecs)
	Context("when stretched leaders fall silent", n.fencingSpecs)
	Context("when stretched leaders are moved or deposed", n.stretchedSpecs)
})

func (n *threeNodes) start(ctx context.Context) {
	own := must(cluster.Start(ctx, GinkgoWriter))
	DeferCleanup(own.Stop)
	useCluster(ctx, own)
	// Before any worker joins, so that the operator runs on the first node.
	Expect(fixture.Install(ctx, own)).To(Succeed())
	Expect(fixture.LoadCandidate(ctx, own)).To(Succeed())
	Expect(own.DisableGarbageCollection(ctx)).To(Succeed())
	workers, err := own.AddWorkers(ctx, 2)
	if errors.Is(err, cluster.ErrNotNative) {
		Skip(err.Error())
	}
	Expect(err).NotTo(HaveOccurred())
	n.node2, n.node3 = workers[0], workers[1]
	n.witness = must(witness.Start(ctx, own.Dir()))
	DeferCleanup(n.witness.Close)
}

// restoreWorkers undoes any fault that a failed spec left in force.
func (n *threeNodes) restoreWorkers(ctx context.Context) {
	for _, w := range testCluster.Workers() {
		if w.IsOn() {
			Expect(errors.Join(w.Heal(ctx), w.StartKubelet(ctx))).To(Succeed())
		}
		Expect(errors.Join(w.MarkInService(ctx), w.Uncordon(ctx), w.PowerOn(ctx))).To(Succeed())
	}
}

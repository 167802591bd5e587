//go:build e2e

package e2e

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/fleet"
)

// brief is an election before its stretch. Its leader would give up after 7 s of silence.
var brief = fixture.Election{LeaseDuration: 9 * time.Second, RenewDeadline: 6 * time.Second, RetryPeriod: time.Second}

// member is a guarded Deployment that has yet to be started as part of a fleet.
type member struct {
	*witnessed
	guard *v1alpha1.LeaseGuard
}

// memberOf stretches for longer than any spec lasts, so that only a release brings a new leader.
func (n *threeNodes) memberOf(w fixture.Workload, variant fleet.Variant, effects v1alpha1.SideEffects) member {
	guard := variant.Of(w).Guard
	guard.Spec.SideEffects, guard.Spec.Stretch.LeaseDuration, guard.Spec.Stretch.RenewDeadline = effects, "20m", "8m"
	return member{&witnessed{Workload: w, witness: n.witness}, guard}
}

func (n *threeNodes) candidate(namespace, name string, bareIdentity bool) fixture.Workload {
	return fixture.Elector{Election: brief, BareIdentity: bareIdentity}.Workload(namespace, name).ReportingTo(n.witness)
}

func fleetOf(members ...member) fleet.Fleet {
	f := fleet.Fleet{Client: k8s, Namespace: members[0].Namespace}
	for _, m := range members {
		f.Members = append(f.Members, fleet.Member{Workload: m.Workload, Guard: m.guard})
	}
	return f
}

// startFleet leads from the worker, with standbys on the first node.
func startFleet(ctx context.Context, worker *cluster.Worker, members ...member) fleet.Fleet {
	GinkgoHelper()
	f := fleetOf(members...)
	Expect(f.Start(ctx, worker.Name)).To(Succeed())
	Expect(f.AddStandbys(ctx, cluster.FirstNode)).To(Succeed())
	noteLeaders(ctx, members...)
	for _, m := range members {
		Expect(m.holder.Spec.NodeName).To(Equal(worker.Name), m.Name)
	}
	return f
}

// noteLeaders sets each holder and term. A real program reports to no witness, so its term only dates the call.
func noteLeaders(ctx context.Context, members ...member) {
	GinkgoHelper()
	for _, m := range members {
		if m.holder, m.term = leaderOf(ctx, m.Workload), m.latestTerm(); m.term.From.IsZero() {
			m.term.From = time.Now()
		}
	}
}

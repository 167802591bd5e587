//go:build bench

package bench

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/fleet"
	"leaseguard.io/leaseguard/test/witness"
)

const stretchedLease = 137 * time.Second

var (
	stockElection = fixture.Election{LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second}
	guarded       = []fleet.Variant{fleet.Unstretched, fleet.Stretched, fleet.Bridged}
	variants      = append([]fleet.Variant{fleet.Twin}, guarded...)
)

// entrant is one controller of a lineup.
type entrant struct {
	fleet.Member
	variant fleet.Variant
	bare    bool
}

// lineup is every variant with each identity, which makes a row of the table.
type lineup struct {
	fleet.Fleet
	entrants []entrant
}

func (l *lineup) add(e entrant) {
	l.entrants, l.Members = append(l.entrants, e), append(l.Members, e.Member)
}

func (l lineup) only(wanted ...fleet.Variant) lineup {
	part := lineup{Client: l.Client, Namespace: l.Namespace}
	for _, e := range l.entrants {
		if slices.Contains(wanted, e.variant) {
			part.add(e)
		}
	}
	return part
}

func (b *neverWorseBench) newLineup(settings ...func(*v1alpha1.LeaseGuardSpec)) lineup {
	namespace := &corev1.Namespace{GenerateName: "row-"}
	b.ok(b.client.Create(b.ctx, namespace))
	l := lineup{Client: b.client, Namespace: namespace.Name}
	for _, variant := range variants {
		for _, identity := range []string{"uuid", "bare"} {
			elector := fixture.Elector{Election: stockElection, BareIdentity: identity == "bare"}
			member := variant.Of(elector.Workload(l.Namespace, string(variant)+"-"+identity).ReportingTo(b.witness))
			for _, set := range settings {
				if member.Guard != nil {
					set(&member.Guard.Spec)
				}
			}
			l.add(entrant{member, variant, elector.BareIdentity})
		}
	}
	return l
}

// start puts the standbys on the first node, and the leaders on the worker or else there too.
func (b *neverWorseBench) start(l lineup, worker *cluster.Worker) lineup {
	node := cluster.FirstNode
	if worker != nil {
		node = worker.Name
	}
	b.ok(l.Start(b.ctx, node))
	b.ok(l.AddStandbys(b.ctx, cluster.FirstNode))
	b.Expect(b.leaders(l)).To(HaveEach(HaveField("Spec.NodeName", node)))
	return l
}

// remove does not wait for the pods to go.
func (b *neverWorseBench) remove(l lineup) {
	b.ok(b.client.Delete(b.ctx, &corev1.Namespace{Name: l.Namespace}))
}

func (b *neverWorseBench) leaders(l lineup) (pods []*corev1.Pod) {
	for _, e := range l.entrants {
		pod, err := e.Leader(b.ctx, b.client)
		b.ok(err)
		pods = append(pods, pod)
	}
	return pods
}

func (b *neverWorseBench) terms(e entrant) []witness.Term { return b.witness.TermsOn(e.Lock.String()) }

// leaderless names the entrants that have no leader, or one from before since.
func (b *neverWorseBench) leaderless(l lineup, since time.Time) (names []string) {
	for _, e := range l.entrants {
		if term := b.witness.Latest(e.Lock.String()); term.Over || term.From.Before(since) {
			names = append(names, e.Name)
		}
	}
	return names
}

func (b *neverWorseBench) awaitSuccessors(l lineup, began time.Time) {
	b.Eventually(b.leaderless).WithArguments(l, began).Should(BeEmpty(), l.Namespace)
}

// measure adds a row, counted from since, once every entrant has a new leader after an event.
func (b *neverWorseBench) measure(l lineup, event string, g goal, began, since time.Time) {
	b.awaitSuccessors(l, began)
	b.t.Log(b.table.add(event, g, b.cells(l, since)), l.Namespace)
}

func (b *neverWorseBench) measureMeanwhile(l lineup, event string, g goal, began time.Time) {
	b.otherWaits.Go(func() {
		b.measure(l, event, g, began, began)
		b.remove(l)
	})
}

// replacePods waits for every old pod to go, since an old standby may lead in between. Both gaps then count.
func (b *neverWorseBench) replacePods(l lineup, replace func(context.Context) error) (began time.Time) {
	var old []corev1.Pod
	for _, e := range l.entrants {
		pods, err := e.Pods(b.ctx, b.client)
		b.ok(err)
		old = append(old, pods...)
	}
	began = time.Now()
	b.ok(replace(b.ctx))
	for _, pod := range old {
		b.Eventually(func() bool { return apierrors.IsNotFound(b.client.Get(b.ctx, client.ObjectKeyFromObject(&pod), &pod)) }).Should(BeTrue(), pod.Name)
	}
	return began
}

func (b *neverWorseBench) cells(l lineup, since time.Time) (cells []cell) {
	for _, e := range l.entrants {
		terms := b.terms(e)
		for _, overlap := range witness.Overlaps(terms) {
			b.t.Error(overlap)
		}
		cells = append(cells, cell{e, witness.Leaderless(terms, since)})
	}
	return cells
}

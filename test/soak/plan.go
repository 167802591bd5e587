package soak

import (
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// clusterFaultDelay lets some of a round's blows land just before its cluster fault, and the rest within it.
	clusterFaultDelay = 1500 * time.Millisecond
	blowsPerRound     = 4
)

// round is what happens at once. Each part has a random source of its own, so that their order does not matter.
type round struct {
	clusterFault
	random, churn *rand.Rand
	blows         []blow
}

// blow is a fault aimed at a target.
type blow struct {
	targetFault
	target *target
	delay  time.Duration
	random *rand.Rand
}

// deck deals every card once before it deals any again, so that a short run is varied too.
type deck[T any] struct{ all, left []T }

func (d *deck[T]) deal(random *rand.Rand) T {
	if len(d.left) == 0 {
		d.left = slices.Clone(d.all)
	}
	i := random.IntN(len(d.left))
	card := d.left[i]
	d.left = slices.Delete(d.left, i, i+1)
	return card
}

type plan struct {
	random        *rand.Rand
	fleet         []*target
	clusterFaults deck[clusterFault]
	targetFaults  deck[targetFault]
}

func newPlan(seed uint64, fleet []*target, withNodeFaults bool) *plan {
	p := &plan{
		random: rand.New(rand.NewPCG(seed, 0)), fleet: fleet,
		clusterFaults: deck[clusterFault]{all: clusterFaults}, targetFaults: deck[targetFault]{all: targetFaults},
	}
	if withNodeFaults {
		// The node faults are dealt first, so that a run of a few minutes has them all.
		p.clusterFaults = deck[clusterFault]{all: slices.Concat(clusterFaults, nodeFaults), left: slices.Clone(nodeFaults)}
		p.targetFaults.all = slices.Concat(targetFaults, forceDeletes)
	}
	return p
}

func (p *plan) fork() *rand.Rand { return rand.New(rand.NewPCG(p.random.Uint64(), 0)) }

// next draws a round, in which no target is hit twice.
func (p *plan) next(spareOperator bool) round {
	next := round{clusterFault: p.clusterFaults.deal(p.random), random: p.fork(), churn: p.fork()}
	for spareOperator && next.endsOperator {
		next.clusterFault = p.clusterFaults.deal(p.random)
	}
	for range blowsPerRound {
		fault := p.targetFaults.deal(p.random)
		suited := slices.DeleteFunc(slices.Clone(p.fleet), func(t *target) bool {
			return !fault.suits(t) || slices.ContainsFunc(next.blows, func(b blow) bool { return b.target == t })
		})
		if len(suited) > 0 && (!next.reboots || !fault.stalls) {
			next.blows = append(next.blows, blow{fault, pick(p.random, suited...), between(p.random, 0, 3*clusterFaultDelay), p.fork()})
		}
	}
	return next
}

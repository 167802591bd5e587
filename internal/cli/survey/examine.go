package survey

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/observe"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

const (
	pollInterval = 500 * time.Millisecond
	// evidenceTime bounds the wait for one target's evidence.
	evidenceTime = 20 * time.Second
)

// Options tune a diagnosis.
type Options struct {
	// Wait is how long a lock is watched if its age cannot be told at once.
	Wait time.Duration
	// Since is how far back losses count for an election that has no guard.
	Since time.Duration
	// Progress is called, from any goroutine, each time that a target is done.
	Progress func(done, total int)
}

// examination is what was seen of one target. Without a snapshot, only its locks could be read.
type examination struct {
	*source
	snapshot *snapshot.Snapshot
}

// Diagnose applies the operator's rules to each target, and returns the worst first.
func (s *Survey) Diagnose(ctx context.Context, options Options) ([]Election, error) {
	watchUntil := time.Now().Add(options.Wait)
	examinations := make([]examination, len(s.targets))
	var done atomic.Int32
	forEach(s.targets, func(i int, t target) {
		if t.guard != nil && !t.stored && options.Since > 0 {
			t.guard = t.guard.DeepCopy()
			t.guard.Spec.StabilityWindow = v1alpha1.Duration(options.Since.String())
		}
		examinations[i] = examination{source: newSource(s.inventory, t)}
		examinations[i].run(ctx, watchUntil)
		if options.Progress != nil {
			options.Progress(int(done.Add(1)), len(s.targets))
		}
	})
	compareStalls(examinations)
	elections := viewEach(examinations, (*examination).report)
	slices.SortStableFunc(elections, func(a, b Election) int { return b.urgency() - a.urgency() })
	return elections, ctx.Err()
}

func (x *examination) run(ctx context.Context, watchUntil time.Time) {
	for !x.look(ctx) && time.Now().Before(watchUntil) && ctx.Err() == nil {
		time.Sleep(pollInterval)
		x.again = true
	}
	if x.snapshot != nil {
		x.gather(ctx)
	}
}

// look reads the target once, and reports whether that settles who leads.
func (x *examination) look(ctx context.Context) (settled bool) {
	x.snapshot, settled = nil, true
	if guard := x.target.guard; guard != nil {
		s, err := observe.Take(ctx, x.source, guard, x.now)
		x.inventory.unseen.goOnWithout(err)
		switch {
		case err != nil:
		case s.Problem != nil:
			x.inventory.unseen.note(fmt.Sprintf("Guard %s/%s is not Ready: %s", guard.Namespace, guard.Name, s.Problem.Message))
		default:
			x.snapshot = s
			return !slices.ContainsFunc(s.Elections, func(e *snapshot.Election) bool { return x.stateOf(e) == snapshot.Undecided })
		}
	}
	for _, key := range x.target.locks {
		_, _, err := x.Lock(ctx, key)
		x.inventory.unseen.goOnWithout(err)
		settled = settled && x.trails[key].state(x.now()) != snapshot.Undecided
	}
	return settled
}

// stateOf does not take a running holder for a leader until something shows that it renews.
func (x *examination) stateOf(e *snapshot.Election) snapshot.State {
	if e.State == snapshot.Led && e.Shape == lock.Expiring {
		return x.trails[e.Key].state(x.snapshot.Clock.Now)
	}
	return e.State
}

func (x *examination) gather(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, evidenceTime)
	defer cancel()
	arrived := make(chan struct{}, 1)
	investigator := observe.NewInvestigator(ctx, x.inventory.evidence, func() {
		select {
		case arrived <- struct{}{}:
		default:
		}
	})
	// A person waits, and is told what failed.
	investigator.Tries = 1
	s := x.snapshot
	for investigator.Gather(s); s.Evidence.Pending; investigator.Gather(s) {
		select {
		case <-arrived:
		case <-ctx.Done():
			x.inventory.unseen.note(fmt.Sprintf("Some evidence about %s did not arrive in time.", s.Workload))
			s.Evidence.Pending = false
			return
		}
	}
	for _, err := range slices.Concat(s.Evidence.Refused, s.Evidence.Failed) {
		x.inventory.unseen.goOnWithout(err)
	}
}

// compareStalls shows each target the others' losses. That another leader survived says nothing: its deadline may be longer.
func compareStalls(examinations []examination) {
	var stalled []snapshot.Neighbour
	for _, x := range examinations {
		if x.snapshot == nil {
			continue
		}
		neighbour := snapshot.Neighbour{Target: x.snapshot.Workload.Namespace + "/" + x.snapshot.Workload.Ref.Name}
		for _, l := range loss.Account(x.snapshot).Losses {
			if loss.IsStall(l) {
				neighbour.Stalls = append(neighbour.Stalls, snapshot.NeighbourStall{
					Interval: snapshot.Interval{From: l.Time.Add(-knob.UsualRenew), To: l.Time.Time}, Node: l.Node,
				})
			}
		}
		if len(neighbour.Stalls) > 0 {
			stalled = append(stalled, neighbour)
		}
	}
	for _, x := range examinations {
		if s := x.snapshot; s != nil {
			own := s.Workload.Namespace + "/" + s.Workload.Ref.Name
			s.Evidence.Neighbours = func() []snapshot.Neighbour {
				return slices.DeleteFunc(slices.Clone(stalled), func(n snapshot.Neighbour) bool { return n.Target == own })
			}
		}
	}
}

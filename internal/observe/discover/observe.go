package discover

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/observe"
)

const (
	pollInterval = 500 * time.Millisecond
	// evidenceTime bounds the wait for one target's evidence.
	evidenceTime = 20 * time.Second
)

// Options tune an observation.
type Options struct {
	// Wait is how long a lock is watched if its age cannot be told at once.
	Wait time.Duration
	// Since is how far back losses count for an election that has no guard.
	Since time.Duration
	// Progress is called, from any goroutine, each time that a target is done.
	Progress func(done, total int)
}

// Observation is what was seen of one workload's locks, or of a lock of no known workload.
type Observation struct {
	// Workload is nil for such a lock.
	Workload *workload.Workload
	// Guard names the stored guard whose spec and status were used.
	Guard string
	// Snapshot is nil if only the Locks could be read. Then Log may say why the workload has none.
	Snapshot *snapshot.Snapshot
	Locks    []snapshot.TrackedLock
	Log      *electionlog.Summary
	Time     time.Time
}

type examination struct {
	*source
	snapshot *snapshot.Snapshot
}

// Observe looks at each election that was found.
func (s *Survey) Observe(ctx context.Context, options Options) ([]Observation, error) {
	watchUntil := time.Now().Add(options.Wait)
	observations := make([]Observation, len(s.targets))
	var done atomic.Int32
	forEach(s.targets, func(i int, t target) {
		if t.guard != nil && !t.stored && options.Since > 0 {
			t.guard = t.guard.DeepCopy()
			t.guard.Spec.StabilityWindow = v1alpha1.Duration(options.Since.String())
		}
		x := examination{source: newSource(s.inventory, t)}
		x.run(ctx, watchUntil)
		observations[i] = Observation{Workload: t.workload, Snapshot: x.snapshot, Log: t.log, Time: x.now()}
		if t.stored {
			observations[i].Guard = t.guard.Name
		}
		for _, key := range t.locks {
			l := x.locks[key]
			l.Key = key
			observations[i].Locks = append(observations[i].Locks, l)
		}
		if options.Progress != nil {
			options.Progress(int(done.Add(1)), len(s.targets))
		}
	})
	return observations, ctx.Err()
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
			return !slices.ContainsFunc(s.Elections, func(e *snapshot.Election) bool { return e.ConfirmedState(s.Clock.Now) == snapshot.Undecided })
		}
	}
	for _, key := range x.target.locks {
		l, history, err := x.Lock(ctx, key)
		x.inventory.unseen.goOnWithout(err)
		settled = settled && snapshot.RecordState(l, history, x.now()) != snapshot.Undecided
	}
	return settled
}

func (x *examination) gather(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, evidenceTime)
	defer cancel()
	arrived := make(chan struct{}, 1)
	investigator := observe.NewInvestigator(ctx, x.source, x.inventory.evidence, func() {
		select {
		case arrived <- struct{}{}:
		default:
		}
	})
	// A person waits, and is told what failed.
	investigator.Tries = 1
	s := x.snapshot
	for investigator.Gather(ctx, s); s.Evidence.Pending; investigator.Gather(ctx, s) {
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

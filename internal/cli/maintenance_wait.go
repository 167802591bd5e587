package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/observe/discover"
	"leaseguard.io/leaseguard/internal/rules/maintenance"
)

const (
	roundInterval = time.Second
	// roundTime bounds one look at the guards and their controllers, so that a stalled API server cannot outlast --timeout for long.
	roundTime = time.Minute
	// passingFailure is how long a failure that may pass is given to do so.
	passingFailure = 10 * time.Second
	// longWait is more than a healthy rollout takes.
	longWait = 30 * time.Second
	// lockWait is how long a round watches a lock whose holder it cannot otherwise confirm.
	lockWait       = 20 * time.Second
	parallelWrites = 8
)

// goal is what a maintenance command asks of each guard.
type goal interface {
	Change(guard *v1alpha1.LeaseGuard, now time.Time) maintenance.Change
	Judge(maintenance.Target) maintenance.Verdict
	Predict(maintenance.Target) maintenance.Verdict
	// conclude completes a result with its summary.
	conclude(*Maintenance)
}

// campaign takes the chosen guards to a goal.
type campaign struct {
	genericiooptions.IOStreams
	choice  guardChoice
	output  format
	owner   string
	dryRun  bool
	timeout time.Duration

	goal goal
	// asked are the guards that have been changed. Each is changed once: whoever undoes that is reported, not fought.
	asked map[types.UID]bool
}

// pursue looks again until nothing is left to wait for.
func (c *campaign) pursue(ctx context.Context) (Maintenance, error) {
	progress := newProgress(c.ErrOut)
	defer progress.show("")
	c.asked = map[types.UID]bool{}
	var waits waitReport
	deadline, lastWait := time.Now().Add(c.timeout), time.Now()
	for first := true; ; first = false {
		last := c.dryRun || !time.Now().Before(deadline)
		result, err := c.round(ctx, last)
		waiting := slices.DeleteFunc(slices.Clone(result.Guards), func(g GuardState) bool { return g.State != maintenance.Waiting })
		switch mayPass := slices.ContainsFunc(result.Guards, func(g GuardState) bool { return g.MayPass }); {
		case err != nil && (first || last):
			return result, err
		case err != nil:
			progress.step("Will try again: " + err.Error())
		case last || len(waiting) == 0 && (!mayPass || time.Since(lastWait) > passingFailure):
			result.DryRun, result.TimedOut = c.dryRun, len(waiting) > 0 && !c.dryRun
			c.goal.conclude(&result)
			return result, nil
		case len(waiting) > 0:
			lastWait = time.Now()
			waits.tell(progress, waiting, len(result.Guards), lastWait)
		}
		select {
		case <-ctx.Done():
			return result, fmt.Errorf("interrupted; LeaseGuard goes on, and this command can be run again: %w", ctx.Err())
		case <-time.After(roundInterval):
		}
	}
}

// waitReport says whom a command waits for.
type waitReport struct {
	line      string
	since     time.Time
	explained bool
}

// tell adds the reason, once, when nothing has moved for a while. Some waits would otherwise last until the timeout without a word.
func (w *waitReport) tell(progress *progress, waiting []GuardState, guards int, now time.Time) {
	name := waiting[0].Namespace + "/" + waiting[0].Name
	line := fmt.Sprintf("Waiting for %d of %d guards, such as %s...", len(waiting), guards, name)
	if line != w.line {
		*w = waitReport{line: line, since: now}
	} else if !w.explained && now.Sub(w.since) >= longWait {
		w.explained = true
		progress.note(name + ": " + waiting[0].Message)
	}
	progress.step(line)
}

// round judges by the guards' status. It reads pods and locks only once that leaves nothing to wait for, or for the last time.
func (c *campaign) round(ctx context.Context, last bool) (result Maintenance, err error) {
	ctx, cancel := context.WithTimeout(ctx, roundTime)
	defer cancel()
	guards, err := c.choice.list(ctx)
	if err != nil {
		return result, err
	}
	unchanged, operators := c.ask(ctx, guards), newOperators(c.choice.cluster)
	targets := make([]maintenance.Target, len(guards))
	for i, guard := range guards {
		targets[i] = maintenance.Target{Guard: guard, Stopped: operators.stopped(ctx, guard)}
	}
	result = Maintenance{Owner: c.owner, Guards: c.judge(targets, unchanged), Unseen: operators.unseen, allNamespaces: c.choice.namespace == ""}
	if last || !slices.ContainsFunc(result.Guards, func(g GuardState) bool { return g.State == maintenance.Waiting }) {
		if err := c.look(ctx, targets, &result); err != nil {
			return result, err
		}
		result.Guards = c.judge(targets, unchanged)
	}
	for _, g := range result.Guards {
		if g.State.Good() {
			result.Done++
		}
	}
	return result, nil
}

// ask changes the guards that are new to it, in place, and returns why each could not be.
func (c *campaign) ask(ctx context.Context, guards []*v1alpha1.LeaseGuard) []error {
	failures := make([]error, len(guards))
	change := func(guard *v1alpha1.LeaseGuard) maintenance.Change {
		return c.goal.Change(guard, c.choice.cluster.Now())
	}
	var group errgroup.Group
	group.SetLimit(parallelWrites)
	for i, guard := range guards {
		if !c.asked[guard.UID] {
			group.Go(func() error {
				guards[i], failures[i] = c.choice.annotate(ctx, guard, change, c.dryRun)
				return nil
			})
		}
	}
	// Each failure is its guard's own.
	_ = group.Wait()
	for i, guard := range guards {
		c.asked[guard.UID] = failures[i] == nil
	}
	return failures
}

func (c *campaign) judge(targets []maintenance.Target, unchanged []error) []GuardState {
	states := make([]GuardState, len(targets))
	for i, t := range targets {
		t.Now = c.choice.cluster.Now()
		states[i] = GuardState{Namespace: t.Guard.Namespace, Name: t.Guard.Name, Workload: t.Guard.Spec.TargetRef.String()}
		switch err := unchanged[i]; {
		case err != nil:
			states[i].Verdict = maintenance.Verdict{State: maintenance.Failed, Message: "The guard could not be changed: " + err.Error(), MayPass: !apierrors.IsForbidden(err)}
		case c.dryRun:
			states[i].Verdict = c.goal.Predict(t)
		default:
			states[i].Verdict = c.goal.Judge(t)
		}
	}
	return states
}

// look gives each target its snapshot, and the result the controllers that no guard covers.
func (c *campaign) look(ctx context.Context, targets []maintenance.Target, result *Maintenance) error {
	found, err := discover.Find(ctx, c.choice.cluster, c.choice.namespace, c.choice.subject())
	if err != nil {
		return err
	}
	observations, err := found.Observe(ctx, discover.Options{Wait: lockWait})
	guarded := map[types.UID]discover.Observation{}
	for _, seen := range observations {
		if seen.Guard != "" && seen.Snapshot != nil {
			guarded[seen.Snapshot.Guard.UID] = seen
		} else if seen.Guard == "" && c.choice.whole() {
			e := diagnoseOne(seen, nil)
			if assessment := assess(seen, e.Locks, nil); assessment != nil {
				result.Unguarded = append(result.Unguarded, Unguarded{Namespace: e.Namespace, Controller: subjectOf(e), Stall: assessment.Stall})
			}
		}
	}
	slices.SortStableFunc(result.Unguarded, func(a, b Unguarded) int { return a.Stall.Compare(b.Stall) })
	for i := range targets {
		t := &targets[i]
		// The guard that came with the snapshot is the newer, and may have been paused since.
		if t.Looked, t.Snapshot = true, guarded[t.Guard.UID].Snapshot; t.Snapshot != nil && !c.dryRun {
			t.Guard = t.Snapshot.Guard
		}
	}
	result.Unseen = append(result.Unseen, found.Unseen()...)
	return err
}

package controller

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// pass takes one guard through the pipeline, and returns when to look again if nothing happens.
// On an error the status stays as it was: what LeaseGuard cannot see, it does not judge.
func (r *reconciler) pass(ctx context.Context, state *guardState, guard *v1alpha1.LeaseGuard) (next time.Duration, err error) {
	s, unreadable := state.observer.Observe(ctx, guard, state.status.actions(guard))
	if unreadable != nil {
		problem := state.permissions.problem(guard, r.fleet.APIHealth(), unreadable)
		if problem == nil {
			return 0, unreadable
		}
		s = &snapshot.Snapshot{Guard: guard, Clock: &snapshot.Clock{Now: time.Now()}, Problem: problem}
	} else {
		state.publish(s)
	}

	report := rules.Diagnose(s)
	plan := rules.Decide(s, report, r.options)
	outcome := r.apply(ctx, state, s, plan)

	denied := state.permissions.problem(guard, r.fleet.APIHealth(), append(refusals(s, outcome), unreadable)...)
	status := newStatus(s, report, plan, outcome, denied)
	finalizer := !r.options.ReadOnly && stretch.Holds(&status.Stretch, s.Clock) || awaitsLastRelease(s, plan, outcome)
	changed, err := state.status.write(ctx, guard, status, outcome.Actions, finalizer)
	if changed {
		r.announceChanges(ctx, guard, report, &status)
		// The next step need not wait for the cache.
		state.wake()
	}
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) && !namespaceGone(err) {
		// The guard has changed, which brings another pass.
		return retryDelay, nil
	} else if err != nil {
		return 0, fmt.Errorf("saving the guard: %w", err)
	}

	// The snapshot's clock holds the rules' own deadlines.
	requeue := *s.Clock
	requeue.ReachedOrRequeue(outcome.RetryAt)
	if state.permissions.refused() {
		requeue.RequeueAfter(refusalDelay)
	}
	return requeue.Next(), nil
}

// apply carries out a plan and announces what came of it.
func (r *reconciler) apply(ctx context.Context, state *guardState, s *snapshot.Snapshot, plan rules.Plan) act.Outcome {
	r.repairs.Add(int32(len(plan.Repairs)))
	outcome := r.writer.Apply(ctx, s, plan, state.failures)
	r.repairs.Add(-int32(len(plan.Repairs)))
	state.failures = outcome.Failures
	r.announceOutcome(ctx, s.Guard, outcome)
	return outcome
}

// awaitsLastRelease keeps a deleted guard a little past its undo, so that the last stretched leader's long lease is released rather than waited out.
func awaitsLastRelease(s *snapshot.Snapshot, plan rules.Plan, outcome act.Outcome) bool {
	const forRetry, forSilence = 5 * time.Second, 70 * time.Second
	undone := outcome.Stretch.Status.Since.Time
	return s.Guard.DeletionTimestamp != nil &&
		(!outcome.RetryAt.IsZero() && time.Since(undone) < forRetry || plan.ReleasePending && !s.Clock.ElapsedOrRequeue(undone, forSilence))
}

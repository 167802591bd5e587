package controller

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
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

	if state.announced == nil {
		state.announced = new(announcedIn(&guard.Status))
	}
	report := rules.Diagnose(s)
	plan := rules.Decide(s, report, r.options)
	outcome := r.apply(ctx, state, s, plan)

	denied := state.permissions.problem(guard, r.fleet.APIHealth(), append(refusals(s, outcome), unreadable)...)
	status := newStatus(s, report, plan, outcome, denied)
	status.OperatorLease, status.History = r.ownLease, report.Ledger.History(s, status.Conditions, r.Leadership.LastAttended())
	finalizer := !r.options.ReadOnly && stretch.Holds(&status.Stretch, s.Clock) || awaitsLastRelease(s, plan, outcome)
	changed, err := state.status.write(ctx, guard, status, outcome.Actions, finalizer)
	var events []event
	if changed {
		for _, loss := range report.Ledger.NewLosses {
			r.Metrics.Lost(guard, loss.Cause)
		}
		events = leaderEvents(&guard.Status, report.Ledger)
		// The next step need not wait for the cache.
		state.wake()
	}
	if changed || err == nil {
		r.announce(ctx, guard, state.announced.advance(s, &status, outcome.Failures, events)...)
		r.recordCause(ctx, state, status.Stretch.Phase)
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
	state.failures, state.cause = outcome.Failures, cmp.Or(outcome.Cause, state.cause)
	r.announceOutcome(ctx, s, cmp.Or(state.announced, &announced{}), outcome)
	return outcome
}

// recordCause looks for the revision of a rollout at each pass, until the rollout is over. Nothing depends on its success.
func (r *reconciler) recordCause(ctx context.Context, state *guardState, phase v1alpha1.StretchPhase) {
	if state.cause == nil {
		return
	}
	recorded, err := r.writer.RecordCause(ctx, state.cause)
	if err != nil {
		logr.FromContextOrDiscard(ctx).Info("The rollout gets no change cause", "error", err.Error())
	}
	if recorded || err != nil || phase != v1alpha1.PhaseApplying && phase != v1alpha1.PhaseUndoing {
		state.cause = nil
	}
}

// awaitsLastRelease keeps a deleted guard a little past its undo, so that the last stretched leader's long lease is released rather than waited out.
func awaitsLastRelease(s *snapshot.Snapshot, plan rules.Plan, outcome act.Outcome) bool {
	const forRetry, forSilence = 5 * time.Second, 70 * time.Second
	undone := outcome.Stretch.Status.Since.Time
	return s.Guard.DeletionTimestamp != nil &&
		(!outcome.RetryAt.IsZero() && time.Since(undone) < forRetry || plan.ReleasePending && !s.Clock.ElapsedOrRequeue(undone, forSilence))
}

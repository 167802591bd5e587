package controller

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/rules"
)

// headStart is how long a standby leaves a proven repair to the acting replica, so that the two do not double each other's requests.
const headStart = time.Second

// standBy is the pass of a replica that does not lead. It watches as the acting one does, so that a handover loses nothing,
// and makes the repairs that the acting one has not. Each has preconditions, so two replicas cannot make one twice.
func (r *reconciler) standBy(ctx context.Context, state *guardState, guard *v1alpha1.LeaseGuard) (next time.Duration, err error) {
	s, err := state.observer.Watch(ctx, guard, state.status.actions(guard))
	if err != nil {
		return 0, err
	}
	state.publish(s)
	state.announced, state.cause = nil, nil

	plan := rules.DecideRepairs(s, r.options)
	if len(plan.Repairs) == 0 {
		state.provenSince = time.Time{}
	} else if state.provenSince = cmp.Or(state.provenSince, s.Clock.Now); !s.Clock.ElapsedOrRequeue(state.provenSince, headStart) {
		plan.Repairs = nil
	}
	outcome := r.apply(ctx, state, s, plan)

	// The actions are all that it adds to the status.
	_, err = state.status.write(ctx, guard, guard.Status, outcome.Actions, controllerutil.ContainsFinalizer(guard, v1alpha1.UndoFinalizer))
	if apierrors.IsConflict(err) {
		return retryDelay, nil
	} else if err != nil {
		return 0, fmt.Errorf("saving the guard: %w", err)
	}
	s.Clock.ReachedOrRequeue(outcome.RetryAt)
	return s.Clock.Next(), nil
}

package act

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

var errNoSlot = errors.New("no rollout slot is free")

// advanceStretch takes at most one step. The status that it leaves is saved before the next.
func (w Writer) advanceStretch(ctx context.Context, a *attempts, plan stretch.Plan) stretch.Plan {
	guard := client.ObjectKeyFromObject(a.s.Guard)
	// Label needs a slot too: a pause may have come between the intent and this step.
	needsSlot := plan.Step == stretch.Reserve || plan.Step == stretch.ReserveUndo || plan.Step == stretch.Label
	planned, failed := isPlanned(a.s, plan), false
	if plan.Step != stretch.Nothing {
		err := a.try(fmt.Sprint(plan.Step, plan.Setting.Encode()), func() error {
			if needsSlot && !w.Rollouts.take(guard, planned) {
				return errNoSlot
			}
			return w.takeStep(ctx, a, &plan)
		})
		switch failed = err != nil; {
		case !failed:
			plan.Status = plan.Done
		case errors.Is(err, errNoSlot):
			limit, flag := w.Rollouts.limit(planned)
			plan.Condition.Reason = v1alpha1.StretchedWaiting
			plan.Condition.Message += fmt.Sprintf(" Waiting for its turn: LeaseGuard rolls out at most %d workloads at once (%s).", limit, flag)
		case !errors.Is(err, ErrStale):
			plan.Condition.Reason, plan.Condition.Message = v1alpha1.StretchedBlocked, fmt.Sprintf("%s That failed, and LeaseGuard will try again: %s.", plan.Condition.Message, err)
		}
	}
	// A guard whose label is refused gives up its slot, which each retry would otherwise renew.
	if !rolling(&plan.Status) || failed && plan.Step == stretch.Label {
		w.Rollouts.Release(guard)
	}
	return plan
}

// isPlanned recognises the start of a maintenance window, and the end of a stretch that no timeout called for.
func isPlanned(s *snapshot.Snapshot, plan stretch.Plan) bool {
	if plan.Step == stretch.ReserveUndo {
		return plan.Status.LastNeeded.IsZero()
	}
	return !plan.Status.Until.IsZero() && plan.Status.Until.After(s.Clock.Now)
}

func (w Writer) takeStep(ctx context.Context, a *attempts, plan *stretch.Plan) (err error) {
	target, object := a.s.Workload, a.s.Workload.String()
	if plan.Pod != nil {
		object = podName(plan.Pod)
	}
	switch plan.Step {
	case stretch.Reserve:
		return w.proveWebhook(ctx, target, plan.Setting)
	case stretch.ReserveUndo, stretch.Nothing:
		return nil
	case stretch.Label:
		plan.Done.Written, err = w.setTemplate(ctx, target, plan.Setting.Encode())
	case stretch.Unlabel:
		plan.Done.Written, err = w.setTemplate(ctx, target, "")
	case stretch.ReplaceMissed:
		if err = w.proveWebhook(ctx, target, plan.Setting); err == nil {
			err = w.evict(ctx, plan.Pod)
		}
	case stretch.DeleteStuck:
		err = w.deleteUnready(ctx, plan.Pod)
	}
	if err == nil && (plan.Step == stretch.Label || plan.Step == stretch.Unlabel) {
		a.Cause = newChangeCause(a.s.Guard.Name, target, plan)
	}
	return a.record(plan.Action, object, plan.Why, err)
}

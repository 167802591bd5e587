package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/rules/bootstraptoken"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// advanceStretch takes at most one step. The status that it leaves is saved before the next.
func (p *pass) advanceStretch(ctx context.Context) {
	guard := p.s.Guard
	switch {
	case p.s.Problem != nil && p.s.Problem.Reason == v1alpha1.ReadyTargetNotFound:
		// Whether it is needed stays known, for a workload that is being recreated.
		p.status.Stretch.Phase, p.status.Stretch.Written = "", nil
		return
	case p.s.Workload == nil:
		return
	case p.rival != nil && p.rival.sameTarget:
		// The label, if there is one, is the older guard's to keep or remove.
		p.status.Stretch = v1alpha1.StretchStatus{}
		p.setCondition(metav1.Condition{
			Type: v1alpha1.ConditionStretched, Status: metav1.ConditionUnknown, Reason: v1alpha1.ElectionNotObserved,
			Message: "See the older guard " + p.rival.guard + ".",
		})
		return
	}

	observed := p.s.Problem == nil
	if observed {
		p.judgeTokens(ctx)
	}

	// Deleting a guard undoes the stretch that it made, even if it has since stopped acting.
	frozen := p.frozen()
	if guard.DeletionTimestamp != nil && !guard.Paused() && !p.options.ReadOnly {
		frozen = ""
	}
	plan := stretch.Decide(p.s, stretch.Input{
		Losses: p.ledger.Losses, Timeouts: p.timeouts, Frozen: frozen,
		ProbeNeedsLeader: p.diagnosis.Has(v1alpha1.ReasonProbeKillsCandidate),
		TokenTTL:         bootstraptoken.Wanted(p.status.BootstrapTokens),
	}, p.options.Stretch)
	if p.status.Stretch = plan.Status; plan.Step != stretch.Nothing {
		if err := p.takeStep(ctx, &plan); err == nil {
			p.status.Stretch = plan.Done
		} else if p.failed(ctx, err); !errors.Is(err, act.ErrStale) {
			plan.Condition.Reason, plan.Condition.Message = v1alpha1.StretchedBlocked, fmt.Sprintf("%s Blocked: %s.", plan.Condition.Message, err)
		}
	}
	if !rolling(&p.status.Stretch) {
		p.brake.release(client.ObjectKeyFromObject(guard))
	}
	if observed {
		p.setCondition(plan.Condition)
	}
}

func (p *pass) takeStep(ctx context.Context, plan *stretch.Plan) (err error) {
	target, object := p.s.Workload, p.s.Workload.String()
	if plan.Pod != nil {
		object = podName(plan.Pod)
	}
	switch plan.Step {
	case stretch.Reserve:
		if err := p.takePlace(ctx); err != nil {
			return err
		}
		return p.hands.ProveWebhook(ctx, target, plan.Setting)
	case stretch.ReserveUndo:
		return p.takePlace(ctx)
	case stretch.Label:
		// A pause may have come between the intent and this step.
		if err := p.takePlace(ctx); err != nil {
			return err
		}
		if plan.Done.Written, err = p.hands.SetTemplate(ctx, target, plan.Setting.Encode()); err != nil {
			// Or else each retry of a write that is refused would renew the place.
			p.brake.release(client.ObjectKeyFromObject(p.s.Guard))
		}
	case stretch.Unlabel:
		plan.Done.Written, err = p.hands.SetTemplate(ctx, target, "")
	case stretch.ReplaceMissed:
		if err = p.hands.ProveWebhook(ctx, target, plan.Setting); err == nil {
			err = p.hands.Evict(ctx, plan.Pod)
		}
	case stretch.DeleteStuck:
		err = p.hands.DeleteUnready(ctx, plan.Pod)
	case stretch.Nothing:
	}
	if err == nil {
		p.acted(ctx, plan.Action, object, plan.Why, nil)
	}
	return err
}

func (p *pass) takePlace(ctx context.Context) error {
	guards, err := p.cachedGuards(ctx)
	if err != nil {
		return err
	}
	if !p.brake.take(client.ObjectKeyFromObject(p.s.Guard), guards, time.Now()) {
		// Spread out, the guards that wait leave no place empty for long.
		p.s.Clock.RequeueAfter(wait.Jitter(retryDelay, 2))
		return fmt.Errorf("at most %d targets roll at once, and others came first", p.brake.limit)
	}
	return nil
}

package stretch

import (
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// Backoff between replacements of pods that the webhook missed.
const (
	firstReplacementDelay = 15 * time.Second
	lastReplacementDelay  = 10 * time.Minute
)

// missed reports a pod that the webhook missed, and whether it may be replaced now.
func (p *planner) missed(r rollout) (plan Plan, due bool) {
	const missed = "Pod %s was created while the webhook was unavailable, so it has stock deadlines"
	waitFor := p.waitFor()
	if p.options.NoWebhook {
		waitFor = noWebhook
	}
	if waitFor != "" {
		return p.blocked(missed+". It should be replaced, but %s.", r.missed[0].Name, waitFor), false
	}
	delay := min(firstReplacementDelay<<min(p.replacedInARow(), 10), lastReplacementDelay)
	return p.progress(missed+" and is to be replaced.", r.missed[0].Name), !r.terminating && p.s.Clock.ElapsedOrRequeue(p.status.LastReplacement.Time, delay)
}

func (p *planner) replacedInARow() int32 {
	if p.s.Clock.Now.Sub(p.status.LastReplacement.Time) > 3*lastReplacementDelay {
		return 0
	}
	return p.status.Replacements
}

func (p *planner) replaceMissed(setting Setting, r rollout) Plan {
	plan, due := p.missed(r)
	if due {
		plan.Step, plan.Setting, plan.Pod, plan.Action = ReplaceMissed, setting, r.missed[0], v1alpha1.ActionPodReplaced
		plan.Why = "The webhook missed it, so it ran with stock deadlines."
		plan.Done.Replacements, plan.Done.LastReplacement = p.replacedInARow()+1, snapshot.Stamp(p.s.Clock.Now)
	}
	return plan
}

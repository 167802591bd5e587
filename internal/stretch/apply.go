package stretch

import (
	"errors"
	"fmt"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// applying sets the label, and follows the rollout until the lock shows the stretch or it fails.
func (p *planner) applying() Plan {
	setting, changed := p.review()
	if changed != nil {
		return *changed
	}
	if p.status.Written == nil {
		return p.label(setting)
	}
	r := p.rollout(setting)
	if why := r.failure(); why != "" {
		return p.rollBack(setting, why)
	}
	if len(r.missed) > 0 {
		return p.replaceMissed(setting, r)
	}
	if waiting := r.unverified(); waiting != "" {
		if r.timedOut() {
			return p.rollBack(setting, "it did not take in time: LeaseGuard was still waiting for "+waiting)
		}
		// The first stretched renewal of a reused identity announces nothing.
		p.s.Clock.Recheck(2 * time.Second)
		return p.progress("Setting %s; waiting for %s.", setting, waiting)
	}
	timedOut, written := p.timedOut(), p.status.Written
	p.status = p.entering(v1alpha1.PhaseInForce)
	if p.status.Written = written; timedOut {
		p.status.LastNeeded = p.status.Since
	}
	return p.inForce()
}

func (p *planner) label(setting Setting) Plan {
	if p.labelled && p.annotation == p.status.Setting {
		// The change was made, and LeaseGuard stopped before it could record that.
		p.status.Written = p.written()
		return p.applying()
	}
	if waitFor := p.waitFor(); waitFor != "" {
		return p.blocked("About to set %s, but %s.", setting, waitFor)
	}
	plan := p.progress("Setting %s.", setting)
	plan.Step, plan.Setting, plan.Action = Label, setting, v1alpha1.ActionStretchApplied
	plan.Why = fmt.Sprintf("Set %s, as %s.", setting, p.need())
	plan.Done.Since = stamp(p.s.Clock.Now)
	return plan
}

// probation is how long after a stretch takes a crash loop is still blamed on it.
const probation = 2 * time.Minute

func (p *planner) inForce() Plan {
	p.noteStalls()
	setting, changed := p.review()
	if changed != nil {
		return *changed
	}
	r := p.rollout(setting)
	if why := r.crashLoop(); why != "" && p.s.Clock.Now.Sub(p.status.Since.Time) < probation {
		return p.rollBack(setting, why)
	}
	if len(r.missed) > 0 {
		return p.replaceMissed(setting, r)
	}
	return p.holding(setting, p.need())
}

func (p *planner) holding(setting Setting, need string) Plan {
	return p.report(v1alpha1.StretchedInForce, "Running with %s, as %s.%s", setting, need, p.permanent(setting))
}

// review returns the setting in the status, and a plan instead if that setting should no longer stand.
func (p *planner) review() (Setting, *Plan) {
	instead := func(plan Plan) (Setting, *Plan) { return Setting{}, &plan }
	setting, err := Decode(p.status.Setting)
	switch {
	case p.leaving():
		return instead(p.beginUndo(setting, "the guard is being deleted"))
	case err != nil:
		return instead(p.beginUndo(setting, "its annotation cannot be read"))
	case p.need() == "":
		p.status.CountFrom = stamp(p.s.Clock.Now)
		plan := p.beginUndo(setting, "it is no longer needed")
		plan.Status.CountFrom = p.s.Guard.Status.Stretch.CountFrom
		return instead(plan)
	case p.input.ProbeNeedsLeader:
		return instead(p.rollBack(setting, "a probe kills standbys while they wait out the longer lease"))
	case p.status.Reverts >= maxReverts:
		return setting, nil
	}

	// The guard, the image or the user's own flags may have changed.
	desired, err := p.desired()
	switch {
	case errors.Is(err, errUnmeasured):
		desired = setting
	case err != nil:
		return instead(p.beginUndo(setting, "it can no longer be kept: "+err.Error()))
	}
	if desired.Encode() == p.status.Setting && p.revision == p.status.Revision {
		return setting, nil
	}
	if _, rejected := p.rejection(desired.Encode()); rejected {
		return instead(p.beginUndo(setting, "the setting that is now wanted has failed before"))
	}
	next := p.entering(v1alpha1.PhaseApplying)
	next.Revision = p.revision
	if desired.Encode() == p.status.Setting {
		// The owner is rolling out something new, which must prove itself with the stretch.
		next.Written = p.status.Written
		p.status = next
		return instead(p.applying())
	}
	basis, safe := p.basis(desired)
	if !safe && !p.mayMix(setting) || p.waitFor() != "" {
		return setting, nil
	}
	plan := p.progress("Changing to %s.", desired)
	plan.Step, plan.Setting, plan.Done = Reserve, desired, next
	if plan.Done.Setting = desired.Encode(); safe {
		plan.Done.Basis = basis
	}
	return instead(plan)
}

// Backoff between replacements of pods that the webhook missed.
const (
	firstReplacementDelay = 15 * time.Second
	lastReplacementDelay  = 10 * time.Minute
)

func (p *planner) replaceMissed(setting Setting, r rollout) Plan {
	pod := r.missed[0]
	plan := p.progress("Pod %s was created while the webhook was unavailable, so it has stock deadlines and is to be replaced.", pod.Name)
	if waitFor := p.waitFor(); waitFor != "" || p.options.NoWebhook {
		return p.blocked("Pod %s was created while the webhook was unavailable, so it has stock deadlines, and cannot be replaced yet.", pod.Name)
	}
	inARow := p.status.Replacements
	if p.s.Clock.Now.Sub(p.status.LastReplacement.Time) > 3*lastReplacementDelay {
		inARow = 0
	}
	delay := min(firstReplacementDelay<<min(inARow, 10), lastReplacementDelay)
	if r.terminating || !p.s.Clock.Elapsed(p.status.LastReplacement.Time, delay) {
		return plan
	}
	plan.Step, plan.Setting, plan.Pod, plan.Action = ReplaceMissed, setting, pod, v1alpha1.ActionPodReplaced
	plan.Why = "The webhook missed it, so it ran with stock deadlines."
	plan.Done.Replacements, plan.Done.LastReplacement = inARow+1, stamp(p.s.Clock.Now)
	return plan
}

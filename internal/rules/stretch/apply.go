package stretch

import (
	"errors"
	"fmt"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// applying sets the label, and follows the rollout until the lock shows the stretch or it fails.
func (p *planner) applying() Plan {
	if p.status.Written == nil && p.templateAgrees() {
		// The change was made, and LeaseGuard stopped before it could record that.
		p.status.Written = p.written()
	}
	setting, _ := Decode(p.status.Setting)
	r := p.rollout(setting)
	// A failure comes first: any other change would wait for a rollout slot and a quiet API server.
	if why := r.failure(); why != "" && p.labelled {
		return p.rollBack(setting, why)
	}
	if plan, changed := p.review(); changed {
		return plan
	}
	if p.status.Written == nil {
		return p.label(setting)
	}
	if len(r.missed) > 0 {
		p.status.VerifyingSince.Reset()
		return r.replaceMissed()
	}
	if waiting := r.unverified(); waiting != "" {
		return r.await(waiting)
	}
	p.status = p.reentering(v1alpha1.PhaseInForce)
	if p.timedOut() && setting.lengthensLeases() {
		p.status.LastNeeded = p.status.Since
	}
	return p.inForce()
}

// await gives the rollout time. The deadline runs only while the stretch could be what holds it up.
func (r rollout) await(waiting string) Plan {
	switch cause := r.heldUpBy(); {
	case cause != "":
		// A blip of the API server silences every leader, and must not start the deadline again.
		if waiting = cause; r.s.APIHealthyFor(lock.MinSilence) {
			r.status.VerifyingSince.Reset()
		}
	case r.status.VerifyingSince.IsZero():
		r.status.VerifyingSince = snapshot.Stamp(r.s.Clock.Now)
	case r.timedOut():
		return r.rollBack(r.setting, "the rollout did not finish in time: LeaseGuard was still waiting for "+waiting)
	}
	// The first stretched renewal of a reused identity announces nothing.
	r.s.Clock.RequeueAfter(2 * time.Second)
	return r.progress("Setting %s; waiting for %s.", r.setting, waiting)
}

func (p *planner) label(setting Setting) Plan {
	// Much may have changed since the intent was recorded, if the guard was paused or LeaseGuard down.
	if obstacle := p.obstacle(setting); obstacle != "" {
		return p.heldUp(setting, "LeaseGuard is ready to set %s, but %s.", setting, obstacle)
	}
	plan := p.progress("Setting %s.", setting)
	plan.Step, plan.Setting, plan.Action = Label, setting, v1alpha1.ActionStretchApplied
	plan.Why = fmt.Sprintf("Set %s because %s.", setting, p.need())
	plan.Done.Since = snapshot.Stamp(p.s.Clock.Now)
	return plan
}

// probation is how long after a stretch takes a crash loop is still blamed on it.
const probation = 2 * time.Minute

func (p *planner) inForce() Plan {
	setting, _ := Decode(p.status.Setting)
	p.noteStalls(setting)
	r := p.rollout(setting)
	if why := r.crashLoop(); why != "" && p.s.Clock.Now.Sub(p.status.Since.Time) < probation {
		return p.rollBack(setting, why)
	}
	if plan, changed := p.review(); changed {
		return plan
	}
	if len(r.missed) > 0 {
		return r.replaceMissed()
	}
	return p.holding(setting)
}

func (p *planner) holding(setting Setting) Plan {
	plan := p.report(v1alpha1.StretchedInForce, "The controller runs with %s because %s.%s", setting, p.need(), p.permanent(setting))
	if count := len(p.input.Timeouts); count > 0 && setting.lengthensLeases() && p.input.Timeouts[count-1].Time.After(p.status.Since.Time) {
		plan.Condition.Message += " The controller has lost leadership to a timeout even so; see the findings."
	}
	if p.leftOut != nil {
		plan.Condition.Message += " Part of the stretch could not be set: " + p.leftOut.Error() + "."
	}
	return plan
}

// review returns a plan if the setting in the status should no longer stand.
func (p *planner) review() (plan Plan, changed bool) {
	setting, err := Decode(p.status.Setting)
	lapse := p.lapse(setting)
	switch {
	case p.guardDeleted():
		return p.beginUndo("the guard is being deleted"), true
	case err != nil:
		return p.beginUndo("its annotation cannot be read"), true
	case p.need() == "":
		return p.relaxing(p.beginUndo("it is no longer needed")), true
	case p.input.ProbeNeedsLeader && setting.lengthensLeases():
		return p.rollBack(setting, "a probe kills standbys while they wait out the longer lease"), true
	case lapse != "":
		return p.beginUndo(lapse), true
	case p.status.Reverts >= maxReverts:
		return p.unchanged(setting, "it keeps being restored, and LeaseGuard does not fight the workload's owner")
	}

	// The guard, the image or the user's own flags may have changed.
	desired, err := p.desired()
	desired.Rollout = setting.Rollout
	switch _, rejected := p.rejection(desired.Encode()); {
	case errors.Is(err, errUnmeasured) && p.excess(setting) != "":
		return p.beginUndo(p.excess(setting)), true
	case errors.Is(err, errUnmeasured):
		return plan, false
	case err != nil:
		return p.beginUndo(err.Error()), true
	case rejected:
		return p.beginUndo("the setting that is now wanted has failed before"), true
	case !p.mayMix(desired):
		return p.beginUndo(p.whyNoBasis(desired)), true
	case desired.Encode() == p.status.Setting:
		return plan, false
	case p.obstacle(desired) != "":
		return p.unchanged(setting, p.obstacle(desired))
	}
	plan = p.reserve(desired, p.progress("Changing to %s.", desired))
	if setting.lengthensLeases() && p.leaseNeed() == "" {
		plan = p.relaxing(plan)
	}
	return plan, true
}

// unchanged is review's answer where an obstacle keeps the setting as it is. One that was edited by hand never counts as in force.
func (p *planner) unchanged(setting Setting, obstacle string) (plan Plan, changed bool) {
	if excess := p.excess(setting); excess != "" && p.status.Phase == v1alpha1.PhaseApplying {
		return p.heldUp(setting, "The stretch should be set back because %s, but %s.", excess, obstacle), true
	}
	return plan, false
}

// lapse says why the stretch has no basis any more, or returns "". Such a stretch is not
// kept: the first pod that the webhook missed would run unstretched beside its leader.
func (p *planner) lapse(setting Setting) string {
	if !p.mayMix(setting) {
		return p.whyNoBasis(setting)
	}
	if pod, earlier := p.stretchedWithoutBasis(); pod != nil {
		return p.whyNoBasis(earlier)
	}
	return ""
}

// relaxing forgets the timeouts so far once the plan's step is taken, or they would start the next stretch at once.
func (p *planner) relaxing(plan Plan) Plan {
	plan.Done.CountFrom = snapshot.Stamp(p.s.Clock.Now)
	plan.Done.LastNeeded.Reset()
	return plan
}

// withoutLocks is for a guard that no longer knows its target's locks, after a mistake in its spec or a change of image.
// It leaves a stretch as it is, unless a change to the workload crashes the pods or takes the basis away.
func (p *planner) withoutLocks() Plan {
	setting, _ := Decode(p.status.Setting)
	if p.status.Phase == v1alpha1.PhaseApplying {
		if why := p.rollout(setting).crashLoop(); why != "" {
			return p.rollBack(setting, why)
		}
		if why := p.lapse(setting); why != "" {
			return p.beginUndo(why)
		}
	}
	return p.blocked("LeaseGuard starts no stretch while the Ready condition is False.")
}

package stretch

import (
	"errors"
	"fmt"
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// idle decides whether to begin a stretch.
func (p *planner) idle() Plan {
	need := p.need()
	switch {
	case p.s.Problem != nil:
		return p.withoutLocks()
	case p.guardDeleted():
		return p.report(v1alpha1.StretchedNotNeeded, "The guard is being deleted.")
	case p.spec.Method == v1alpha1.MethodNone:
		return p.report(v1alpha1.StretchedNotNeeded, "The guard's method is None.")
	case need == "":
		p.status.LastNeeded.Reset()
		return p.report(v1alpha1.StretchedNotNeeded, "%d of the %d timeouts that start a stretch.", len(p.input.Timeouts), p.spec.AfterTimeoutsOrDefault())
	}

	// What is measured is stored only with a stretch, so that waiting for one writes no status.
	remembered, measured := p.status.Original, p.measure()
	p.status.Original = measured
	setting, err := p.desired()
	p.status.Original = remembered

	var byHand noKnobError
	switch {
	case errors.Is(err, errNoDeadline), errors.Is(err, errLongEnough):
		return p.report(v1alpha1.StretchedNotNeeded, "A stretch would be due, as %s, but %s.", need, err)
	case errors.Is(err, errUnmeasured):
		return p.progress("A stretch is due, as %s; %s.", need, err)
	case errors.As(err, &byHand):
		return p.report(v1alpha1.StretchedNoKnob, "A stretch is due, as %s, but %s", need, byHand)
	case err != nil:
		return p.blocked("A stretch is due, as %s, but %s.", need, err)
	}
	if why, rejected := p.rejection(setting.Encode()); rejected {
		return p.rolledBack(setting, why)
	}
	if obstacle := p.obstacle(setting); obstacle != "" {
		return p.blocked("A stretch is due, as %s, but %s. It would set %s.%s%s", need, obstacle, setting, p.permanent(setting), p.cost(setting))
	}
	plan := p.reserve(setting, p.progress("Setting %s, as %s.", setting, need))
	plan.Done.Original = measured
	return plan
}

// reserve makes a plan record the intent to label the template.
func (p *planner) reserve(setting Setting, plan Plan) Plan {
	plan.Step, plan.Setting, plan.Done = Reserve, setting, p.entering(v1alpha1.PhaseApplying)
	plan.Done.Setting, plan.Done.Revision = setting.Encode(), p.revision
	p.recordBasis(&plan.Done, setting)
	return plan
}

const noWebhook = "LeaseGuard's webhook is switched off"

// obstacle says why the template may not be given a setting now, or returns "".
func (p *planner) obstacle(setting Setting) string {
	w := p.s.Workload
	absent := slices.IndexFunc(p.elections(), func(e *snapshot.Election) bool { return e.Shape == lock.Absent && setting.LeaseOf(e.Container) > 0 })
	oldPod, oldImage := p.terminatingWithOtherImage(setting)
	switch {
	case !p.mayMix(setting):
		return p.mixAdvice(setting)
	case p.input.ProbeNeedsLeader && setting.lengthensLeases():
		return "a probe kills its standbys, and they would wait longer still"
	case w.Owner.Manager == workload.ClusterVersion:
		return string(w.Owner.Manager) + " manages it"
	case p.status.Reverts >= maxReverts:
		return "its label keeps being removed, and LeaseGuard does not fight the workload's owner; a change to the guard's spec makes it try again"
	case p.input.Frozen != "":
		return p.input.Frozen
	case p.options.NoWebhook:
		return noWebhook
	case w.Deleting:
		return "the workload is being deleted"
	case w.Replicas == 0:
		return "the workload has no replicas"
	case p.labelled:
		// Whatever is rolling out carries a setting that should not stand, so it is not waited for.
	case absent >= 0:
		return fmt.Sprintf("%s does not exist, so the new timings cannot be verified", p.elections()[absent].Key)
	case w.RollingOut && w.WaitsFor != "":
		return "a rollout of its own waits for " + w.WaitsFor
	case w.RollingOut:
		return "a rollout of its own is under way"
	case oldPod != "":
		return fmt.Sprintf("pod %s, with image %s, has yet to stop", oldPod, oldImage)
	}
	return p.waitFor()
}

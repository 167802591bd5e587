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
		return p.report(v1alpha1.StretchedNotNeeded, "Stretching is switched off: spec.stretch.method is None.")
	case need == "":
		p.status.LastNeeded.Reset()
		return p.report(v1alpha1.StretchedNotNeeded, "The controller has its own timings. It has had %d of the %d timeouts after which LeaseGuard lengthens them.",
			len(p.input.Timeouts), p.spec.AfterTimeoutsOrDefault())
	}

	// What is measured is stored only with a stretch, so that waiting for one writes no status.
	remembered, measured := p.status.Original, p.measure()
	p.status.Original = measured
	setting, err := p.desired()
	p.status.Original = remembered

	var byHand noKnobError
	switch {
	case errors.Is(err, errNoDeadline), errors.Is(err, errLongEnough):
		return p.report(v1alpha1.StretchedNotNeeded, "A stretch would be due because %s, but %s.", need, err)
	case errors.Is(err, errUnmeasured):
		return p.waiting("A stretch is due because %s, but %s.", need, err)
	case errors.As(err, &byHand):
		return p.report(v1alpha1.StretchedNoKnob, "A stretch is due because %s, but %s", need, byHand)
	case err != nil:
		return p.blocked("A stretch is due because %s, but %s.", need, err)
	}
	if why, rejected := p.rejection(setting.Encode()); rejected {
		return p.rolledBack(setting, why)
	}
	if obstacle := p.obstacle(setting); obstacle != "" {
		return p.heldUp(setting, "A stretch is due because %s, but %s. It would set %s.%s%s", need, obstacle, setting, p.permanent(setting), p.cost(setting))
	}
	plan := p.reserve(setting, p.progress("Setting %s because %s.", setting, need))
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
	if refusal := p.refusal(setting); refusal != "" {
		return refusal
	}
	return p.delay(setting)
}

// heldUp reports a setting's obstacle.
func (p *planner) heldUp(setting Setting, format string, args ...any) Plan {
	if p.refusal(setting) != "" {
		return p.blocked(format, args...)
	}
	return p.waiting(format, args...)
}

// refusal is an obstacle that lasts until somebody changes something.
func (p *planner) refusal(setting Setting) string {
	switch w := p.s.Workload; {
	case !p.mayMix(setting):
		return p.mixAdvice(setting)
	case p.input.ProbeNeedsLeader && setting.lengthensLeases():
		return "a probe kills the controller's standbys, and with a longer lease they would be standbys for longer"
	case w.Owner.Manager == workload.ClusterVersion:
		return string(w.Owner.Manager) + " manages the workload"
	case p.status.Reverts >= maxReverts:
		return "the label " + v1alpha1.StretchedLabel + " keeps being removed from the pod template, and LeaseGuard does not fight the workload's owner. " +
			"Edit the guard's spec to make it try again"
	case p.input.Frozen != "":
		return p.input.Frozen
	case p.options.NoWebhook:
		return noWebhook
	case w.Deleting:
		return "the workload is being deleted"
	case w.Replicas == 0:
		return "the workload has no replicas"
	case !p.labelled && w.RollingOut && w.WaitsFor != "":
		return "the workload has a rollout of its own that waits for " + w.WaitsFor
	}
	return ""
}

const ownRollout = "the workload has a rollout of its own to finish first"

// delay is an obstacle that ends by itself.
func (p *planner) delay(setting Setting) string {
	absent := slices.IndexFunc(p.elections(), func(e *snapshot.Election) bool { return e.Shape == lock.Absent && setting.LeaseOf(e.Container) > 0 })
	switch oldPod, oldImage := p.terminatingWithOtherImage(setting); {
	case p.labelled:
		// Whatever is rolling out carries a setting that should not stand, so it is not waited for.
	case absent >= 0:
		return fmt.Sprintf("%s does not exist yet, so the new timings cannot be verified", p.elections()[absent].Key)
	case p.s.Workload.RollingOut:
		return ownRollout
	case oldPod != "":
		return fmt.Sprintf("pod %s, with image %s, has to stop first", oldPod, oldImage)
	}
	return p.unsettled()
}

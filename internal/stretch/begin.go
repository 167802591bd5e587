package stretch

import (
	"errors"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/workload"
)

// idle decides whether to begin a stretch.
func (p *planner) idle() Plan {
	need := p.need()
	switch {
	case p.leaving():
		return p.report(v1alpha1.StretchedNotNeeded, "The guard is being deleted.")
	case p.spec.Method == v1alpha1.MethodNone:
		return p.report(v1alpha1.StretchedNotNeeded, "The guard's method is None.")
	case need == "":
		p.status.LastNeeded.Reset()
		return p.report(v1alpha1.StretchedNotNeeded, "%d of the %d timeouts that start a stretch.", len(p.input.Timeouts), p.spec.Threshold())
	}

	remembered := p.status.Original
	p.status.Original = p.measure()
	setting, err := p.desired()
	done := p.entering(v1alpha1.PhaseApplying)
	p.status.Original = remembered

	var byHand noKnob
	switch {
	case errors.As(err, &byHand):
		return p.report(v1alpha1.StretchedNoKnob, "A stretch is due, as %s, but %s", need, byHand)
	case err != nil:
		return p.blocked("A stretch is due, as %s, but %s.", need, err)
	}
	if why, rejected := p.rejection(setting.Encode()); rejected {
		return p.rolledBack(setting, why)
	}
	basis, safe := p.basis(setting)
	if obstacle := p.obstacle(safe); obstacle != "" {
		return p.blocked("A stretch is due, as %s, but %s. It would set %s.%s", need, obstacle, setting, p.permanent(setting))
	}
	plan := p.progress("Setting %s, as %s.", setting, need)
	plan.Step, plan.Setting, plan.Done = Reserve, setting, done
	plan.Done.Setting, plan.Done.Revision, plan.Done.Basis = setting.Encode(), p.revision, basis
	return plan
}

// obstacle says why a stretch that is possible may not begin, or returns "".
func (p *planner) obstacle(safe bool) string {
	w := p.s.Workload
	switch {
	case !safe:
		return mixAdvice
	case p.input.ProbeNeedsLeader:
		return "a probe kills its standbys, and they would wait longer still"
	case w.Owner.Manager == workload.ClusterVersion:
		return string(w.Owner.Manager) + " would revert it"
	case p.status.Reverts >= maxReverts:
		return "its label keeps being removed, and LeaseGuard does not fight the workload's owner; a change to the guard's spec makes it try again"
	case p.input.Frozen != "":
		return p.input.Frozen
	case p.options.NoWebhook:
		return "LeaseGuard's webhook is switched off"
	case w.Deleting:
		return "the workload is being deleted"
	case w.Replicas == 0:
		return "the workload has no replicas"
	case w.RollingOut && w.WaitsFor != "":
		return "a rollout of its own waits for " + w.WaitsFor
	case w.RollingOut:
		return "a rollout of its own is under way"
	}
	return p.waitFor()
}

// permanent tells the user how to make a setting their own.
func (p *planner) permanent(setting Setting) string {
	where := p.s.Workload.Owner.WhereToChange()
	if _, bridged := setting.bridge(); bridged {
		if p.status.Reverts < maxReverts {
			return ""
		}
		return " Add the label " + v1alpha1.StretchedLabel + "=true and the annotation " + v1alpha1.StretchAnnotation + "='" + setting.Encode() +
			"' to the pod template " + where + "."
	}
	return " To make it permanent, set the same " + where + "."
}

func (p *planner) rolledBack(setting Setting, why string) Plan {
	return p.report(v1alpha1.StretchedRolledBack, "Rolled back %s: %s. It is tried again only with other settings, images or flags.", setting, why)
}

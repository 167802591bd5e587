package maintenance

import (
	"fmt"
	"strings"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/rules/risk"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// Judge calls a controller Ready only if its guard acts, its pods will stay as they are, and its leader's own timings carry it through the stall.
func (p Preparation) Judge(t Target) Verdict {
	if v := firstOf(t.maintained, t.acts, t.stays, func() *Verdict { return p.covered(t) }, t.caughtUp, t.atRest, t.leads, t.podsSettled); v != nil {
		return *v
	}
	assessment, stretched := risk.Assess(t.Snapshot, risk.Guarded), t.condition(v1alpha1.ConditionStretched)
	if assessment == nil {
		return Verdict{State: Ready, Message: "It needs no leader."}
	}
	v := p.enough(assessment.Stall, Ready)
	switch {
	case v.State == Ready:
	case t.Guard.Status.Stretch.Phase == v1alpha1.PhaseInForce:
		v.Message += stretchedTooLittle(t, assessment.Stall)
	default:
		v.Message, v.MayPass = v.Message+" "+stretched.Message, stretched.Reason == v1alpha1.StretchedBlocked
	}
	return v
}

// Predict is Judge for a dry run.
func (p Preparation) Predict(t Target) Verdict {
	if v := firstOf(t.maintained, t.acts, t.stays, t.seen); v != nil {
		return *v
	}
	assessment := risk.Assess(t.Snapshot, risk.Guarded)
	if assessment == nil {
		return Verdict{State: WouldBeReady, Message: "It needs no leader."}
	}
	option := assessment.Stretch
	if option.Result == nil || len(option.Needs) > 0 {
		v := p.enough(assessment.Stall, WouldBeReady)
		if v.State == Failed && option.Way == risk.InForce {
			v.Message += stretchedTooLittle(t, assessment.Stall)
		} else if v.State == Failed {
			v.Message += " " + option.Message
		}
		return v
	}
	v := p.enough(option.Result.Stall, WouldBeReady)
	if v.State == Failed {
		v.Message += stretchedTooLittle(t, option.Result.Stall)
	}
	v.Message = strings.TrimSpace(option.Message + " " + v.Message)
	return v
}

func (p Preparation) enough(stall risk.Tolerance, good State) Verdict {
	switch {
	case stall.In(p.Survive) == risk.Survives:
		return Verdict{State: good, Stall: &stall}
	case stall.SurvivesSeconds == nil && stall.In(p.Survive) == risk.Ends:
		return Verdict{State: Failed, Stall: &stall, Message: fmt.Sprintf("It fails at a stall of %ds, and must survive %gs.", *stall.EndsSeconds, p.Survive.Seconds())}
	case stall.SurvivesSeconds == nil:
		return Verdict{State: Failed, Stall: &stall, Message: "What it survives is not known, because " + stall.Unknown + "."}
	}
	return Verdict{State: Failed, Stall: &stall, Message: fmt.Sprintf("It is sure to survive only %ds, not %gs.", *stall.SurvivesSeconds, p.Survive.Seconds())}
}

func stretchedTooLittle(t Target, stall risk.Tolerance) string {
	switch preview := stretch.PreviewWith(t.Snapshot, t.Guard.Spec.Stretch.Method); {
	case preview.LeftOut != "":
		return " Part of it cannot be stretched: " + preview.LeftOut + "."
	case len(preview.Setting.Containers) == 0:
		return " It cannot be stretched: " + preview.Refusal + "."
	case stall.SurvivesSeconds == nil:
		return ""
	}
	return " That is with the stretch. Raise the guard's spec.stretch.leaseDuration and renewDeadline, or ask for less with --survive."
}

func (t Target) stays() *Verdict {
	if t.Guard.DeletionTimestamp != nil {
		return verdict(Failed, "The guard is being deleted, which undoes its stretch.")
	}
	return nil
}

func (p Preparation) covered(t Target) *Verdict {
	switch until, _ := stretch.Until(t.Guard); {
	case !t.Now.Before(p.Until):
		return verdict(Failed, "The window ended at %s. Ask for a longer one.", timestamp(p.Until))
	case until.Before(p.Until):
		return verdict(Failed, "The guard's annotation %s no longer covers the window. Somebody, or a GitOps tool, has changed it. Run this again.", v1alpha1.StretchUntilAnnotation)
	}
	return nil
}

// podsSettled passes if no pod is about to be replaced, and any that may come to lead has the leader's timings.
func (t Target) podsSettled() *Verdict {
	if t.Snapshot.Workload.RollingOut {
		return verdict(Waiting, "%s is in the middle of a rollout.", t.Snapshot.Workload.Ref)
	}
	// A guard without a stretch has an empty setting, which every pod meets.
	setting, _ := stretch.Decode(t.Guard.Status.Stretch.Setting)
	for _, pod := range t.Snapshot.ActivePods() {
		if !setting.AppliedTo(pod) {
			return verdict(Waiting, "Pod %s is not stretched.", pod.Name)
		}
	}
	return nil
}

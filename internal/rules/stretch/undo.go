package stretch

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// beginUndo asks for a rollout slot, to end a stretch that has not failed.
func (p *planner) beginUndo(why string) Plan {
	obstacle, reason := p.input.Frozen, v1alpha1.StretchedBlocked
	if obstacle == "" {
		obstacle, reason = p.unsettled(), v1alpha1.StretchedWaiting
	}
	switch {
	case !p.labelled && p.s.Workload.Owner.Manager != workload.OLM:
		p.status = p.entering("")
		return p.progress("Dropped a stretch that had not begun because %s.", why)
	case p.guardDeleted():
	case p.status.Reverts >= maxReverts:
		obstacle, reason = "its label keeps being restored on the pod template, and LeaseGuard does not fight the workload's owner", v1alpha1.StretchedBlocked
	case p.s.Workload.RollingOut && p.status.Phase == v1alpha1.PhaseInForce:
		obstacle = ownRollout
	}
	if obstacle != "" {
		if p.status.Phase == v1alpha1.PhaseInForce {
			reason = v1alpha1.StretchedInForce
		}
		return p.report(reason, "The stretch should be undone because %s, but %s.", why, obstacle)
	}
	plan := p.progress("Undoing the stretch because %s.", why)
	plan.Step, plan.Done = ReserveUndo, p.entering(v1alpha1.PhaseUndoing)
	plan.Done.UndoReason = why
	return plan
}

// rollBack ends a stretch that failed. It needs no new rollout slot and no quiet API server: the target is down or stuck.
func (p *planner) rollBack(setting Setting, why string) Plan {
	switch {
	case p.input.Frozen != "":
		return p.blocked("The stretch should be rolled back (%s), but %s.", why, p.input.Frozen)
	case p.status.Reverts >= maxReverts:
		return p.blocked("The stretch should be rolled back (%s), but its label keeps being restored.", why)
	}
	p.status = p.entering(v1alpha1.PhaseUndoing)
	p.status.UndoReason = why
	if _, known := p.rejection(p.status.Setting); !known {
		p.status.Rejected = p.status.Rejected[max(0, len(p.status.Rejected)-v1alpha1.MaxRejected+1):]
		p.status.Rejected = append(p.status.Rejected, v1alpha1.RejectedSetting{Setting: p.status.Setting, Revision: p.revision, Why: why})
	}
	return p.rolledBack(setting, why)
}

func isLabelled(pod *corev1.Pod) bool {
	_, labelled := AnnotationOf(&pod.ObjectMeta)
	return labelled
}

// undoing removes the label, and follows the rollout until no stretched pod is left.
func (p *planner) undoing() Plan {
	setting, _ := Decode(p.status.Setting)
	plan := p.progress("Undoing the stretch because %s.", p.status.UndoReason)
	plan.Action, plan.Why = v1alpha1.ActionStretchUndone, "Removed the stretch because "+p.status.UndoReason+"."
	if why, failed := p.rejection(p.status.Setting); failed {
		plan = p.rolledBack(setting, why)
		plan.Action, plan.Why = v1alpha1.ActionStretchRolledBack, "Removed the stretch: "+why+"."
	}
	left := slices.DeleteFunc(slices.Clone(p.s.Pods), func(pod *corev1.Pod) bool {
		return !isLabelled(pod) || workload.Terminal(pod) || pod.DeletionTimestamp != nil && p.unreachable(pod)
	})
	unlabelled := p.status.Written != nil && p.status.Interim == ""

	switch {
	case unlabelled && len(left) == 0:
		p.status = p.entering("")
		p.status.UndoReason = ""
		return p.idle()
	case p.input.Frozen != "":
		return p.blocked("The stretch is being undone, but %s.", p.input.Frozen)
	case !unlabelled:
		return p.unlabel(plan)
	}
	if stuck := p.stuckPod(left); stuck != nil {
		return p.deleteStuck(plan, stuck)
	}
	plan.Condition.Message += " Waiting for " + cmp.Or(p.s.Workload.WaitsFor, "the stretched pods to go") + "."
	return plan
}

func (p *planner) unlabel(plan Plan) Plan {
	if first, pending := p.beforeUnlabel(plan); pending {
		return first
	}
	plan.Step, plan.Done.Since = Unlabel, snapshot.Stamp(p.s.Clock.Now)
	return plan
}

// stuckPod returns one of these outdated pods that its workload would wait on, and that may be deleted.
func (p *planner) stuckPod(outdated []*corev1.Pod) *corev1.Pod {
	w := p.s.Workload
	_, failed := p.rejection(p.status.Setting)
	// A Deployment replaces a bad pod by itself. Where a person decides when pods go, only a failure overrules them.
	mayDelete := w.Ref.Kind != v1alpha1.KindDeployment && !w.Unobserved && (failed || w.WaitsFor == "")
	i := slices.IndexFunc(outdated, func(pod *corev1.Pod) bool {
		return isLabelled(pod) && workload.Active(pod) && !workload.Ready(pod) && !w.BelowPartition(pod)
	})
	if !mayDelete || i < 0 {
		return nil
	}
	return outdated[i]
}

func (p *planner) deleteStuck(plan Plan, pod *corev1.Pod) Plan {
	plan.Step, plan.Pod, plan.Action = DeleteStuck, pod, v1alpha1.ActionPodReplaced
	plan.Why = "Deleted the pod because it is not ready with the stretched timings, and its " + string(p.s.Workload.Ref.Kind) + " would wait for it for ever."
	return plan
}

func (p *planner) rolledBack(setting Setting, why string) Plan {
	return p.report(v1alpha1.StretchedRolledBack, "Rolled back %s: %s. LeaseGuard tries again only after a change to spec.stretch, or to the image or flags of the controller.", setting, why)
}

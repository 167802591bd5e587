// Package rules turns a snapshot into a diagnosis and a plan. Nothing in it or below it does I/O.
package rules

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/bootstraptoken"
	"leaseguard.io/leaseguard/internal/rules/diagnose"
	"leaseguard.io/leaseguard/internal/rules/loss"
	"leaseguard.io/leaseguard/internal/rules/repair"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// Options are the operator's settings that affect a plan.
type Options struct {
	Stretch stretch.Options
	// ReadOnly makes every guard observe.
	ReadOnly bool
}

// Report is what the operator and the plugin both conclude.
type Report struct {
	diagnose.Diagnosis
	Ledger loss.Ledger
	// Timeouts are the losses that count toward a stretch.
	Timeouts []v1alpha1.Loss
	Tokens   v1alpha1.BootstrapTokenStatus
}

// Diagnose says what is wrong with the target. For a guard that cannot work it is empty.
func Diagnose(s *snapshot.Snapshot) (r Report) {
	if s.Problem != nil {
		return r
	}
	r.Ledger = loss.Account(s)
	r.Timeouts = r.Ledger.Timeouts(s)
	var tokenFindings []v1alpha1.Finding
	r.Tokens, tokenFindings = bootstraptoken.Judge(s)
	r.Diagnosis = diagnose.Diagnose(s, &r.Ledger, tokenFindings...)
	return r
}

// Plan is all that a pass is to do, in this order.
type Plan struct {
	// Frozen says why the guard may not act, if it may not.
	Frozen   string
	Repairs  []repair.Repair
	Deposed  *repair.Deletion
	Eviction *repair.Eviction
	Stretch  stretch.Plan
	// ReleasePending means that a release waits only for its holder's silence.
	ReleasePending bool
}

// DecideRepairs is the part of the plan that needs no diagnosis, and that any replica may carry out.
func DecideRepairs(s *snapshot.Snapshot, options Options) Plan {
	plan := Plan{Frozen: frozen(s, options)}
	if plan.Frozen == "" {
		plan.Repairs, plan.ReleasePending = repair.Locks(s)
	}
	return plan
}

// Decide says what to do about it.
func Decide(s *snapshot.Snapshot, r Report, options Options) Plan {
	plan := DecideRepairs(s, options)
	if plan.Frozen == "" {
		plan.Deposed, plan.Eviction = repair.DeposedPod(s), repair.StuckPod(s, r.Diagnosis, options.Stretch.SettleTime)
	}
	input := stretch.Input{
		Losses: r.Ledger.Losses, Timeouts: r.Timeouts, Frozen: plan.Frozen,
		ProbeNeedsLeader: r.Has(v1alpha1.ReasonProbeKillsCandidate), TokenTTL: bootstraptoken.Wanted(r.Tokens),
	}
	if input.Frozen == "" && bootstraptoken.MisplacedCeiling(s) != nil {
		input.Frozen = "the guard is not Ready"
	}
	// Deleting a guard undoes the stretch that it made, even if it has since stopped acting.
	if s.Guard.DeletionTimestamp != nil && !s.Guard.Paused() && !options.ReadOnly {
		input.Frozen = ""
	}
	switch {
	case s.Workload == nil:
		plan.Stretch.Status = *s.Guard.Status.Stretch.DeepCopy()
		if s.Problem.Reason == v1alpha1.ReadyTargetNotFound {
			// Whether it is needed stays known, for a workload that is being recreated.
			plan.Stretch.Status.Phase, plan.Stretch.Status.Written = "", nil
		}
	case s.Rival != nil && s.Rival.SameTarget:
		// The label, if there is one, is the other guard's to keep or remove.
		plan.Stretch.Condition = metav1.Condition{
			Type: v1alpha1.ConditionStretched, Status: metav1.ConditionUnknown, Reason: v1alpha1.ElectionNotObserved,
			Message: "See guard " + s.Rival.Guard + ".",
		}
	default:
		plan.Stretch = stretch.Decide(s, input, options.Stretch)
	}
	return plan
}

func frozen(s *snapshot.Snapshot, options Options) string {
	switch {
	case options.ReadOnly:
		return "this install of LeaseGuard is read-only"
	case s.Guard.Paused():
		return "the guard is paused"
	case s.Guard.Spec.Mode == v1alpha1.ModeObserve:
		return "the guard only observes"
	case s.Rival != nil:
		return "guard " + s.Rival.Guard + " acts instead"
	}
	return ""
}

package controller

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/manifest"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules"
	"leaseguard.io/leaseguard/internal/rules/bootstraptoken"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// newStatus is the guard's status after a pass, but for its actions. denied is a permission that LeaseGuard turned out to lack.
func newStatus(s *snapshot.Snapshot, report rules.Report, plan rules.Plan, outcome act.Outcome, denied *snapshot.Problem) v1alpha1.LeaseGuardStatus {
	status := *s.Guard.Status.DeepCopy()
	set := func(condition metav1.Condition) {
		condition.ObservedGeneration, condition.Message = s.Guard.Generation, safetext.Line(condition.Message, 2*v1alpha1.MaxMessage)
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	status.ObservedGeneration, status.Findings, status.Stretch = s.Guard.Generation, compact(report.Findings), outcome.Stretch.Status
	if s.Problem != nil {
		// Every judgement is withdrawn, and the record of the past is kept.
		for i, l := range status.Locks {
			status.Locks[i] = v1alpha1.LockStatus{Kind: l.Kind, Namespace: l.Namespace, Name: l.Name, Container: l.Container, LastSeen: l.LastSeen}
		}
		for _, kind := range []string{v1alpha1.ConditionLeaderElected, v1alpha1.ConditionElectionStable, v1alpha1.ConditionStretched} {
			set(metav1.Condition{Type: kind, Status: metav1.ConditionUnknown, Reason: v1alpha1.ElectionNotObserved, Message: "LeaseGuard cannot tell while the Ready condition is False."})
		}
	} else {
		status.Terms, status.Losses, status.BootstrapTokens = report.Ledger.Terms, report.Ledger.Losses, report.Tokens
		status.Timeouts, status.Locks = int32(min(len(report.Timeouts), v1alpha1.MaxLosses)), nil
		for _, e := range s.Elections {
			status.Locks = append(status.Locks, v1alpha1.LockStatus{
				Kind: e.Kind, Namespace: e.Namespace, Name: e.Name, Holder: snapshot.HolderText(e.Holder()), InReach: s.InReach(e),
				LeaseDurationSeconds: knob.Seconds(e.Record.Duration), Transitions: e.Record.Transitions, LastSeen: e.LastSeen, Container: e.LoggedContainer,
			})
		}
		set(report.LeaderElected(s))
		set(report.ElectionStable(s))
		set(outcome.Stretch.Condition)
	}
	set(ready(s, plan, cmp.Or(denied, report.Misnamed)))
	return status
}

// compact puts the manifest of each finding that is not Critical on one line, since `kubectl describe` prints all that is stored.
func compact(findings []v1alpha1.Finding) []v1alpha1.Finding {
	findings = slices.Clone(findings)
	for i, finding := range findings {
		if finding.Severity != v1alpha1.SeverityCritical {
			findings[i].Remedy.Manifest = manifest.OneLine(finding.Remedy.Manifest)
		}
	}
	return findings
}

// ready judges the guard itself. A sick target never makes it False. A hindrance keeps it from part of its work.
func ready(s *snapshot.Snapshot, plan rules.Plan, hindrance *snapshot.Problem) metav1.Condition {
	condition := func(status metav1.ConditionStatus, reason, message string) metav1.Condition {
		return metav1.Condition{Type: v1alpha1.ConditionReady, Status: status, Reason: reason, Message: message}
	}
	target := s.Guard.Spec.TargetRef
	_, malformed := stretch.Until(s.Guard)
	switch problem := cmp.Or(s.Problem, bootstraptoken.MisplacedCeiling(s)); {
	case problem != nil:
		return condition(metav1.ConditionFalse, problem.Reason, problem.Message)
	case s.Rival != nil:
		return condition(metav1.ConditionFalse, v1alpha1.ReadyConflict,
			fmt.Sprintf("Guard %s also names %s and comes first, so this one only reports. Delete one of the two.", s.Rival.Guard, s.Rival.Shared))
	case hindrance != nil:
		return condition(metav1.ConditionFalse, hindrance.Reason, hindrance.Message)
	case malformed != nil:
		return condition(metav1.ConditionFalse, v1alpha1.ReadyInvalidSpec, "The "+malformed.Error()+".")
	case s.Guard.Paused():
		return condition(metav1.ConditionTrue, v1alpha1.ReadyPaused, fmt.Sprintf(
			"LeaseGuard reports on %s and changes nothing. Remove the annotation %s to resume.", target, v1alpha1.PausedAnnotation))
	case plan.Frozen != "":
		return condition(metav1.ConditionTrue, v1alpha1.ReadyObserving, fmt.Sprintf("LeaseGuard reports on %s and changes nothing, because %s.", target, plan.Frozen))
	}
	return condition(metav1.ConditionTrue, v1alpha1.ReadyGuarding, fmt.Sprintf("LeaseGuard watches %s and repairs its election.%s", target, unreleasable(s)))
}

// unreleasable names the first Lease whose holder's crash LeaseGuard could not prove.
func unreleasable(s *snapshot.Snapshot) string {
	for _, e := range s.Elections {
		if why := s.MissingProof(e); why != "" && e.Kind == v1alpha1.KindLease && e.Record.Holder != "" && e.State != snapshot.Idle && !e.AwaitsProof() {
			return fmt.Sprintf(" A crash may leave %s to expire: LeaseGuard cannot release it while %s.", e.Key, why)
		}
	}
	return ""
}

package controller

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// maxMessage bounds text in a status or an Event, some of which comes from other objects.
const maxMessage = 1000

func (p *pass) setCondition(condition metav1.Condition) {
	condition.ObservedGeneration = p.s.Guard.Generation
	condition.Message = safetext.Line(condition.Message, 2*maxMessage)
	meta.SetStatusCondition(&p.status.Conditions, condition)
}

func (p *pass) describeElections() {
	p.status.ObservedGeneration = p.s.Guard.Generation
	p.status.Findings, p.status.Terms, p.status.Losses = p.diagnosis.Findings, p.ledger.Terms, p.ledger.Losses
	p.status.Timeouts = int32(min(len(p.timeouts), v1alpha1.MaxLosses))
	p.status.Locks = nil
	for _, e := range p.s.Elections {
		p.status.Locks = append(p.status.Locks, p.describeLock(e))
	}
	p.setCondition(p.diagnosis.LeaderElected(p.s))
	p.setCondition(p.diagnosis.ElectionStable(p.s))
}

func (p *pass) describeLock(e *snapshot.Election) v1alpha1.LockStatus {
	status := v1alpha1.LockStatus{
		Kind: e.Kind, Namespace: e.Namespace, Name: e.Name, Holder: snapshot.HolderText(e.Holder()),
		LeaseDurationSeconds: knob.Seconds(e.Record.Duration), Transitions: e.Record.Transitions,
		LastSeen: e.LastSeen,
	}
	switch access, checked := p.s.Evidence.Access[e.Key]; {
	case e.Namespace == p.s.Guard.Namespace:
		status.InReach = true
	case e.Kind != v1alpha1.KindLease:
	case checked:
		status.InReach = !slices.Contains(access.Missing, "update")
	default:
		status.InReach = slices.ContainsFunc(p.s.Guard.Status.Locks, func(stored v1alpha1.LockStatus) bool {
			return stored.InReach && stored.Kind == e.Kind && stored.Namespace == e.Namespace && stored.Name == e.Name
		})
	}
	return status
}

// describeProblem withdraws every judgement, and keeps the record of the past.
func (p *pass) describeProblem() {
	p.status.ObservedGeneration, p.status.Findings = p.s.Guard.Generation, nil
	for i := range p.status.Locks {
		l := &p.status.Locks[i]
		*l = v1alpha1.LockStatus{Kind: l.Kind, Namespace: l.Namespace, Name: l.Name, LastSeen: l.LastSeen}
	}
	for _, kind := range []string{v1alpha1.ConditionLeaderElected, v1alpha1.ConditionElectionStable, v1alpha1.ConditionStretched} {
		p.setCondition(metav1.Condition{Type: kind, Status: metav1.ConditionUnknown, Reason: v1alpha1.ElectionNotObserved, Message: "The guard is not Ready."})
	}
}

func permissionProblem(err error) *snapshot.Problem {
	return &snapshot.Problem{Reason: v1alpha1.ReadyPermissionDenied, Message: "LeaseGuard lacks a permission: " + err.Error()}
}

// describeReadiness judges the guard itself. A sick target never makes it False.
func (p *pass) describeReadiness() {
	guard, problem := p.s.Guard, p.s.Problem
	switch _, malformed := stretch.Until(guard); {
	case problem != nil:
	case p.rival != nil:
		problem = &snapshot.Problem{
			Reason: v1alpha1.ReadyConflict, Message: fmt.Sprintf("The older guard %s also names %s, so this one only reports.", p.rival.guard, p.rival.claim),
		}
	case p.refused != nil:
		problem = permissionProblem(p.refused)
	case malformed != nil:
		problem = &snapshot.Problem{Reason: v1alpha1.ReadyInvalidSpec, Message: "The " + malformed.Error() + "."}
	}

	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}
	switch target := guard.Spec.TargetRef; {
	case problem != nil:
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, problem.Reason, problem.Message
	case guard.Paused():
		ready.Reason, ready.Message = v1alpha1.ReadyPaused, fmt.Sprintf("Diagnosing %s; actions are paused.", target)
	case p.frozen() != "":
		ready.Reason, ready.Message = v1alpha1.ReadyObserving, fmt.Sprintf("Diagnosing %s; %s.", target, p.frozen())
	default:
		ready.Reason, ready.Message = v1alpha1.ReadyGuarding, fmt.Sprintf("Guarding %s.", target)
	}
	p.setCondition(ready)
}

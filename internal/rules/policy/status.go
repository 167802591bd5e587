package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/survey"
)

// maxNamed is how many unhealthy guards a condition names.
const maxNamed = 5

// report is what one policy has found.
type report struct {
	policy                            *policy
	guards                            []*v1alpha1.LeaseGuard
	handWritten, overridden, optedOut int32
	unguarded                         []v1alpha1.UnguardedElection
}

func (r *report) about(w *survey.Workload, reason v1alpha1.UnguardedReason, message string) {
	r.unguarded = append(r.unguarded, v1alpha1.UnguardedElection{Namespace: w.Namespace, Workload: w.Ref.String(), Reason: reason, Message: message})
}

func (r *report) aboutLock(w *survey.Workload, key lock.Key, reason v1alpha1.UnguardedReason, message string) {
	r.about(w, reason, message)
	r.unguarded[len(r.unguarded)-1].Lock = key.String()
}

// Install is what narrows this install of LeaseGuard.
type Install struct {
	// Namespaces are those that it serves. Empty is all.
	Namespaces []string
	ReadOnly   bool
}

// Status is a policy's status once the plan has been carried out. failed holds the changes that were refused.
func (p Plan) Status(stored *v1alpha1.LeaseGuardPolicy, failed map[survey.Target]error, install Install) v1alpha1.LeaseGuardPolicyStatus {
	r := p.reports[stored.Name]
	status := v1alpha1.LeaseGuardPolicyStatus{
		ObservedGeneration: stored.Generation, Conditions: slices.Clone(stored.Status.Conditions),
		Guarded: int32(len(r.guards)), HandWritten: r.handWritten, Overridden: r.overridden, OptedOut: r.optedOut,
	}
	unguarded := slices.Clone(r.unguarded)
	for _, change := range p.Changes {
		switch err := failed[change.Target]; {
		case change.Policy != stored.Name:
		case err != nil:
			unguarded = append(unguarded, v1alpha1.UnguardedElection{
				Namespace: change.Target.Namespace, Workload: change.Target.Ref.String(), Reason: v1alpha1.UnguardedWriteFailed,
				Message: fmt.Sprintf("LeaseGuard could not %s its guard, and will try again: %s", change.Verb(), err),
			})
		case change.Stored == nil:
			status.Guarded++
		}
	}
	var unhealthy []string
	for _, guard := range r.guards {
		if why := whyUnhealthy(guard); why != "" {
			unhealthy = append(unhealthy, fmt.Sprintf("%s/%s (%s)", guard.Namespace, guard.Name, why))
		}
		if meta.IsStatusConditionTrue(guard.Status.Conditions, v1alpha1.ConditionStretched) {
			status.Stretched++
		}
	}
	status.Unhealthy, status.Unguarded, status.UnguardedElections = int32(len(unhealthy)), int32(len(unguarded)), firstOf(unguarded)

	if r.policy.invalid != nil {
		withdraw(&status, v1alpha1.ReadyInvalidSpec, fmt.Sprintf("Correct %s. Until then the policy makes no guard, and keeps those that it has.", r.policy.invalid))
		return status
	}
	set(&status, ready(stored, install), allGuarded(&status), allHealthy(unhealthy))
	return status
}

// Verb is what the change does to its guard.
func (c Change) Verb() string {
	switch {
	case c.Stored == nil:
		return "create"
	case c.Wanted == nil:
		return "delete"
	}
	return "update"
}

// Blind is the status of a policy while the cluster cannot be surveyed. The counts stay as they were.
func Blind(stored *v1alpha1.LeaseGuardPolicy, err error) v1alpha1.LeaseGuardPolicyStatus {
	status := *stored.Status.DeepCopy()
	status.ObservedGeneration = stored.Generation
	withdraw(&status, v1alpha1.ReadyLookupFailed, "The policy makes and removes no guard, and its counts may be stale, until this error ends: "+err.Error())
	return status
}

func withdraw(status *v1alpha1.LeaseGuardPolicyStatus, reason, message string) {
	set(status, metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: message})
	for _, kind := range []string{v1alpha1.ConditionAllGuarded, v1alpha1.ConditionAllHealthy} {
		set(status, metav1.Condition{Type: kind, Status: metav1.ConditionUnknown, Reason: v1alpha1.ElectionNotObserved, Message: "LeaseGuard cannot tell while the Ready condition is False."})
	}
}

func set(status *v1alpha1.LeaseGuardPolicyStatus, conditions ...metav1.Condition) {
	for _, condition := range conditions {
		condition.ObservedGeneration, condition.Message = status.ObservedGeneration, safetext.Line(condition.Message, v1alpha1.MaxMessage)
		meta.SetStatusCondition(&status.Conditions, condition)
	}
}

// firstOf takes the namespaces in turn, so that one with thousands of locks hides no other's.
func firstOf(all []v1alpha1.UnguardedElection) (first []v1alpha1.UnguardedElection) {
	// Nothing can be done about a managed control plane's locks, so they come last.
	stray := func(e v1alpha1.UnguardedElection) int {
		if e.Reason == v1alpha1.UnguardedHolderUnknown {
			return 1
		}
		return 0
	}
	slices.SortFunc(all, func(a, b v1alpha1.UnguardedElection) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(stray(a), stray(b)),
			cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Lock, b.Lock), cmp.Compare(a.Reason, b.Reason))
	})
	for turn := 0; len(first) < min(len(all), v1alpha1.MaxUnguarded); turn++ {
		start := 0
		for i, e := range all {
			if e.Namespace != all[start].Namespace {
				start = i
			}
			if i-start == turn && len(first) < v1alpha1.MaxUnguarded {
				e.Message = safetext.Line(e.Message, v1alpha1.MaxMessage)
				first = append(first, e)
			}
		}
	}
	return first
}

func whyUnhealthy(guard *v1alpha1.LeaseGuard) string {
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionLeaderElected, v1alpha1.ConditionElectionStable} {
		if condition := meta.FindStatusCondition(guard.Status.Conditions, kind); condition != nil && condition.Status == metav1.ConditionFalse {
			return condition.Reason
		}
	}
	return ""
}

func ready(policy *v1alpha1.LeaseGuardPolicy, install Install) metav1.Condition {
	condition := metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReadyObserving, Message: "The policy keeps a guard for each election that it selects.",
	}
	switch {
	case install.ReadOnly:
		condition.Message += " They only report, because this install of LeaseGuard is read-only."
	case policy.Spec.Template.Mode != v1alpha1.ModeEnforce:
		condition.Message += " They only report, until you set spec.template.mode to Enforce."
	default:
		condition.Reason = v1alpha1.ReadyGuarding
	}
	if len(install.Namespaces) > 0 {
		condition.Message += " This install sees only the namespaces " + strings.Join(install.Namespaces, ", ") + "."
	}
	return condition
}

func allGuarded(status *v1alpha1.LeaseGuardPolicyStatus) metav1.Condition {
	condition := metav1.Condition{
		Type: v1alpha1.ConditionAllGuarded, Status: metav1.ConditionTrue, Reason: v1alpha1.ConditionAllGuarded,
		Message: "Every election that the policy has found has a guard, or has opted out.",
	}
	if status.Unguarded > 0 {
		condition.Status, condition.Reason = metav1.ConditionFalse, string(status.UnguardedElections[0].Reason)
		condition.Message = fmt.Sprintf("Elections that could not be guarded: %d. status.unguardedElections says why.", status.Unguarded)
	}
	return condition
}

func allHealthy(unhealthy []string) metav1.Condition {
	condition := metav1.Condition{
		Type: v1alpha1.ConditionAllHealthy, Status: metav1.ConditionTrue, Reason: v1alpha1.ConditionAllHealthy, Message: "None of the policy's guards reports a problem.",
	}
	if len(unhealthy) == 0 {
		return condition
	}
	slices.Sort(unhealthy)
	named := strings.Join(unhealthy[:min(len(unhealthy), maxNamed)], ", ")
	if len(unhealthy) > maxNamed {
		named += fmt.Sprintf(" and %d more", len(unhealthy)-maxNamed)
	}
	condition.Status, condition.Reason = metav1.ConditionFalse, v1alpha1.GuardsUnhealthy
	condition.Message = "These guards report a problem: " + named + ". Run `kubectl leaseguard status -A`."
	return condition
}

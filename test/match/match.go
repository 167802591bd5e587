// Package match holds Gomega matchers for a LeaseGuard and what it changes.
package match

import (
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// Condition matches a guard with this condition, for its present spec. The message must contain each phrase.
func Condition[R ~string](kind string, status metav1.ConditionStatus, reason R, phrases ...string) types.GomegaMatcher {
	fields := []types.GomegaMatcher{gomega.HaveField("Type", kind), gomega.HaveField("Status", status), gomega.HaveField("Reason", string(reason))}
	for _, phrase := range phrases {
		fields = append(fields, gomega.HaveField("Message", gomega.ContainSubstring(phrase)))
	}
	return gomega.And(
		gomega.HaveField("Status.Conditions", gomega.ContainElement(gomega.And(fields...))),
		gomega.Satisfy(func(guard *v1alpha1.LeaseGuard) bool { return guard.Status.ObservedGeneration == guard.Generation }),
	)
}

// Ready matches a guard that works and acts.
func Ready() types.GomegaMatcher {
	return Condition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReadyGuarding)
}

// NotReady matches a guard that does not work.
func NotReady(reason string, phrases ...string) types.GomegaMatcher {
	return Condition(v1alpha1.ConditionReady, metav1.ConditionFalse, reason, phrases...)
}

// Led matches a guard whose locks all have live holders.
func Led() types.GomegaMatcher {
	return Condition(v1alpha1.ConditionLeaderElected, metav1.ConditionTrue, v1alpha1.ElectionHeld)
}

// NotLed matches a guard with a lock that has no live holder.
func NotLed[R ~string](reason R, phrases ...string) types.GomegaMatcher {
	return Condition(v1alpha1.ConditionLeaderElected, metav1.ConditionFalse, reason, phrases...)
}

// Stretched matches a guard whose stretch is in force.
func Stretched(phrases ...string) types.GomegaMatcher {
	return Condition(v1alpha1.ConditionStretched, metav1.ConditionTrue, v1alpha1.StretchedInForce, phrases...)
}

// NotStretched matches a guard whose stretch is not in force.
func NotStretched(reason string, phrases ...string) types.GomegaMatcher {
	return Condition(v1alpha1.ConditionStretched, metav1.ConditionFalse, reason, phrases...)
}

// Stock matches a pod or a pod template without the label of a stretch.
func Stock() types.GomegaMatcher {
	return gomega.HaveField("Labels", gomega.Not(gomega.HaveKey(v1alpha1.StretchedLabel)))
}

// Finding matches a guard with this finding, whose message must contain each phrase.
func Finding(reason v1alpha1.FindingReason, phrases ...string) types.GomegaMatcher {
	fields := []types.GomegaMatcher{gomega.HaveField("Reason", reason)}
	for _, phrase := range phrases {
		fields = append(fields, gomega.HaveField("Message", gomega.ContainSubstring(phrase)))
	}
	return gomega.HaveField("Status.Findings", gomega.ContainElement(gomega.And(fields...)))
}

// Did matches a guard that has recorded this action.
func Did(action v1alpha1.ActionType) types.GomegaMatcher {
	return gomega.HaveField("Status.Actions", gomega.ContainElement(gomega.HaveField("Type", action)))
}

// DidNothing matches a guard that has recorded no action.
func DidNothing() types.GomegaMatcher { return gomega.HaveField("Status.Actions", gomega.BeEmpty()) }

// Losses matches a guard that has recorded exactly these causes of lost leadership, in order.
func Losses[C ~string](causes ...C) types.GomegaMatcher {
	elements := make([]types.GomegaMatcher, len(causes))
	for i, cause := range causes {
		elements[i] = gomega.HaveField("Cause", v1alpha1.LossCause(cause))
	}
	return gomega.HaveField("Status.Losses", gomega.HaveExactElements(elements))
}

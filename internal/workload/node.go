package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// NodeState is what a node says about the processes on it.
type NodeState int

// The states.
const (
	// NodeMissing has no Node object. The machine may still be running.
	NodeMissing NodeState = iota
	// NodeReady has a kubelet that reports.
	NodeReady
	// NodeLost is not Ready, and may be running or not.
	NodeLost
	// NodeOutOfService is not Ready, and someone has vouched that it is off.
	NodeOutOfService
)

// StateOf views a Node.
func StateOf(node *corev1.Node) NodeState {
	switch {
	case slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}):
		return NodeReady
	case slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService }):
		return NodeOutOfService
	}
	return NodeLost
}

package workload

import (
	"slices"
	"time"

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

// Node is all that LeaseGuard keeps of a Node.
type Node struct {
	Name  string
	State NodeState
	// Machine tells the node from another that takes its name.
	Machine string
	BootID  string
	// Heartbeat is when its kubelet last posted the node's status, on the node's clock.
	Heartbeat time.Time
}

// FromNode views a Node.
func FromNode(node *corev1.Node) Node {
	info := &node.Status.NodeInfo
	view := Node{Name: node.Name, State: NodeLost, Machine: info.MachineID + "/" + info.SystemUUID, BootID: info.BootID}
	if slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService }) {
		view.State = NodeOutOfService
	}
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue {
			view.State, view.Heartbeat = NodeReady, c.LastHeartbeatTime.Time
		}
	}
	return view
}

package lock

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// AnyNode stands for a node that is not known.
const AnyNode = "*"

// kubeletDelay is how long a kubelet that sends heartbeats may take to learn of a deletion, with a few seconds for the kill.
// After an outage its watch of pods backs off for up to a minute, while its heartbeats resume at once.
const kubeletDelay = 65 * time.Second

// Holder is everything that tells whether the pod that holds a lock is dead.
type Holder struct {
	// LastSeen is nil for a holder that was gone before LeaseGuard first looked.
	LastSeen *v1alpha1.Sighting
	// Pod is the pod that LastSeen is about, while it exists.
	Pod *corev1.Pod
	// Node is the node that LastSeen names.
	Node workload.Node
	// Kubelets are those of the nodes that NodesInDoubt lists.
	Kubelets []Kubelet
	// TemplateGracePeriod stands in for that of a pod that was not seen, in seconds.
	TemplateGracePeriod int64
}

// NodesInDoubt lists the nodes on which the holder's process may run although no pod's status will tell of its end.
func (h Holder) NodesInDoubt() (nodes []string) {
	if h.LastSeen == nil {
		return []string{AnyNode}
	}
	if h.vanished() {
		nodes = append(nodes, cmp.Or(h.LastSeen.Node, AnyNode))
	}
	// An earlier pod gives up a Lease by itself, once its token is refused.
	if earlier := h.LastSeen.EarlierNode; earlier != "" && h.LastSeen.Holder == "" && !slices.Contains(nodes, earlier) {
		nodes = append(nodes, earlier)
	}
	return nodes
}

// vanished reports whether the pod was removed or failed with no word from its kubelet that it stopped.
func (h Holder) vanished() bool {
	return !h.LastSeen.Stopped && (h.Pod == nil || workload.Terminal(h.Pod))
}

// Fate is the one definition of a dead pod, for the delete and the release alike. It reads no timestamp.
// Its Why has no subject: "has Failed".
func (h Holder) Fate() Verdict {
	what := "no longer exists"
	switch pod := h.Pod; {
	case pod == nil && h.LastSeen != nil && h.LastSeen.Stopped:
		what = "was stopped by its kubelet and removed"
	case pod == nil:
	case workload.Stopped(pod) && pod.Status.Reason == "Evicted":
		what = "was evicted by its kubelet"
	case workload.Stopped(pod):
		what = "has " + string(pod.Status.Phase)
	case workload.Terminal(pod):
		what = fmt.Sprintf("is marked %s with no word from its kubelet that it stopped", pod.Status.Phase)
	case h.Node.State == workload.NodeOutOfService:
		what = fmt.Sprintf("is on node %s, which is out of service", h.Node.Name)
	default:
		return Verdict{Standing: Held, Why: "is alive"}
	}
	fate := Verdict{Standing: Dead}
	for _, kubelet := range h.Kubelets {
		// The lowest standing is the furthest from a proof.
		if verdict := h.fateOn(kubelet); verdict.Standing < fate.Standing || fate.Why == "" {
			fate = verdict
		}
	}
	fate.Why = what + fate.Why
	return fate
}

// fateOn judges a process that may have been left behind on a node.
func (h Holder) fateOn(kubelet Kubelet) Verdict {
	seen := ptr.Deref(h.LastSeen, v1alpha1.Sighting{})
	own := seen.Node == kubelet.Name && h.vanished()
	grace := ptr.Deref(seen.GracePeriodSeconds, h.TemplateGracePeriod)
	if !own {
		grace = max(grace, h.TemplateGracePeriod)
	}
	needed := kubeletDelay + seconds(grace)

	mayRun, whose := ", but its process may still run on node "+kubelet.Name, "the kubelet of node "+kubelet.Name
	if slices.Contains(h.NodesInDoubt(), AnyNode) {
		mayRun, whose = ", but LeaseGuard never saw where it ran, so its process may still run on node "+kubelet.Name, "every node's kubelet"
	}
	switch {
	case kubelet.State == workload.NodeMissing:
		return Verdict{Missing: ProofMachineOff, Node: kubelet.Name, Why: mayRun + ", whose Node object was deleted"}
	case own && seen.Machine != "" && seen.Machine != kubelet.Machine:
		return Verdict{Missing: ProofMachineOff, Node: kubelet.Name, Why: mayRun + ", whose name another machine has taken"}
	case kubelet.State == workload.NodeOutOfService:
		return Verdict{Standing: Dead, Why: fmt.Sprintf(", and node %s is out of service", kubelet.Name)}
	case own && seen.BootID != "" && kubelet.BootID != "" && seen.BootID != kubelet.BootID:
		return Verdict{Standing: Dead, Why: fmt.Sprintf(", and node %s has rebooted since", kubelet.Name)}
	case kubelet.State == workload.NodeLost:
		return Verdict{Missing: ProofNodeOff, Node: kubelet.Name, Why: mayRun + ", which is not Ready"}
	case kubelet.Heard < needed:
		return Verdict{Standing: Stopping, Why: fmt.Sprintf(", but its process may run on until %s has had %.0f s to stop it", whose, needed.Seconds())}
	}
	return Verdict{Standing: Dead, Why: fmt.Sprintf(", and %s has had %.0f s to stop its process", whose, needed.Seconds())}
}

// seenIn returns a sighting after a look at its pod, or at a later one that has taken over its name and its lock.
func seenIn(seen v1alpha1.Sighting, pod *corev1.Pod) *v1alpha1.Sighting {
	if pod.UID != seen.PodUID {
		// The pod that is replaced may run on. One field holds one node, so a second node makes it AnyNode.
		earlier := seen.EarlierNode
		switch left := cmp.Or(seen.Node, AnyNode); {
		case seen.Stopped:
		case earlier == "":
			earlier = left
		case earlier != left:
			earlier = AnyNode
		}
		seen = v1alpha1.Sighting{LockUID: seen.LockUID, Holder: seen.Holder, Container: seen.Container, EarlierNode: earlier}
	}
	seen.Pod, seen.PodUID, seen.Stopped = pod.Name, pod.UID, workload.Stopped(pod)
	// Removing a static pod's object stops nothing, so its kubelet's heartbeats would prove nothing.
	if !workload.Mirror(pod) {
		seen.Node = pod.Spec.NodeName
	}
	seen.GracePeriodSeconds = new(max(workload.GracePeriodSeconds(&pod.Spec), ptr.Deref(pod.DeletionGracePeriodSeconds, 0), ptr.Deref(seen.GracePeriodSeconds, 0)))
	return &seen
}

// NeedsBootID reports whether it is time to note the node's boot ID. An ID from while the pod existed proves nothing,
// since the kubelet starts the pod again after a reboot.
func (h Holder) NeedsBootID() bool {
	return h.vanished() && h.LastSeen.BootID == "" && h.Node.BootID != ""
}

// SeenOnNode returns LastSeen with what its Node has shown. Where NeedsBootID, Node must have been read after the pod.
func (h Holder) SeenOnNode() *v1alpha1.Sighting {
	if h.Node.State == workload.NodeMissing {
		return h.LastSeen
	}
	seen := *h.LastSeen
	// While the pod exists, a machine that takes its node's name runs it too.
	if seen.Machine != h.Node.Machine && (seen.Machine == "" || !h.vanished()) {
		seen.Machine, seen.BootID = h.Node.Machine, ""
	}
	if h.NeedsBootID() {
		seen.BootID = h.Node.BootID
	}
	return &seen
}

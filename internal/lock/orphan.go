package lock

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/workload"
)

// Claim is everything that bears on whether the holder of a leader-for-life lock lives.
type Claim struct {
	Lock Lock
	// Pod is the pod that now bears the name that HolderName returns, whatever its UID, or nil.
	Pod     *corev1.Pod
	PodNode workload.NodeState
	// LastSeen is where this lock's holder was last seen running, or nil.
	LastSeen     *v1alpha1.Sighting
	LastSeenNode workload.NodeState
	// OrdinalWanted means that a StatefulSet will make a pod of the holder's name.
	OrdinalWanted bool
	// Candidates are all the pods that the target's selector matches.
	Candidates []*corev1.Pod
}

// Standing is a judgement on a leader-for-life lock.
type Standing int

// Only Orphaned permits a delete.
const (
	Unverifiable Standing = iota
	// Held has a live holder.
	Held
	// Healing will be adopted or removed without help, or has nobody waiting for it.
	Healing
	// Orphaned has a holder that is proven dead.
	Orphaned
)

// Proof is what would settle an Unverifiable lock.
type Proof int

// The proofs.
const (
	// ProofByHand: only a person can tell.
	ProofByHand Proof = iota
	// ProofNodeOff: the node's out-of-service taint.
	ProofNodeOff
	// ProofPodGone: the kubelet finishing the pod's deletion.
	ProofPodGone
	// ProofRestart: replacing every candidate that is older than the lock.
	ProofRestart
)

// Verdict is a standing with its grounds.
type Verdict struct {
	Standing Standing
	Why      string
	Missing  Proof
	// Node is the node that ProofNodeOff is about.
	Node string
}

// HolderName is the pod that holds the lock: its owner, or the one that was seen holding it before it lost its owner.
func (c Claim) HolderName() string {
	if len(c.Lock.Owners) == 0 && c.LastSeen != nil {
		return c.LastSeen.Pod
	}
	return c.Lock.Holder()
}

// Judge decides whether a leader-for-life lock is an orphan. A holder never looks at its lock
// again, so a wrong Orphaned leaves two leaders for good.
func Judge(c Claim) Verdict {
	_, podOwned := c.Lock.OwnerPod()
	switch {
	case c.Lock.Shape != ForLife:
		return Verdict{Why: "it is not a leader-for-life lock"}
	case len(c.Lock.Owners) > 0 && !podOwned:
		return Verdict{Why: "its owner is not a single pod"}
	}
	verdict := Verdict{Standing: Orphaned}
	if c.HolderName() != "" {
		verdict = judgeHolder(c)
	}
	if verdict.Standing == Orphaned && !podOwned {
		verdict = judgeOwnerless(c)
	}
	if verdict.Standing == Orphaned && c.Lock.Deleting {
		return Verdict{Why: "it is already being deleted, and waits for a finalizer"}
	}
	return verdict
}

func judgeHolder(c Claim) Verdict {
	verdict := Verdict{Standing: Orphaned, Why: fmt.Sprintf("its holder, pod %s, no longer exists", c.HolderName())}
	if c.Pod != nil {
		// A pod adopts a lock that bears its name, so a different UID proves nothing.
		verdict = judgePod(c.Pod, c.PodNode)
	}
	switch {
	case verdict.Standing != Orphaned:
		return verdict
	case c.vanishedFromLostNode():
		return Verdict{Missing: ProofNodeOff, Node: c.LastSeen.Node, Why: fmt.Sprintf(
			"pod %s was removed while it ran on node %s, which is still lost, so its process may live", c.LastSeen.Pod, c.LastSeen.Node)}
	case c.OrdinalWanted:
		return Verdict{Standing: Healing, Why: fmt.Sprintf("a StatefulSet will make pod %s again, which adopts the lock", c.HolderName())}
	}
	return verdict
}

func (c Claim) vanishedFromLostNode() bool {
	if c.LastSeen == nil || c.LastSeen.Node == "" || c.Pod != nil && c.Pod.UID == c.LastSeen.PodUID {
		return false
	}
	return c.LastSeenNode == workload.NodeLost || c.LastSeenNode == workload.NodeMissing
}

func judgePod(pod *corev1.Pod, node workload.NodeState) Verdict {
	holder := "its holder, pod " + pod.Name
	switch {
	case KubeletConfirmedEnd(pod):
		return Verdict{Standing: Orphaned, Why: fmt.Sprintf("%s, has %s", holder, pod.Status.Phase)}
	case node == workload.NodeOutOfService:
		return Verdict{Standing: Orphaned, Why: fmt.Sprintf("%s, is on node %s, which is out of service", holder, pod.Spec.NodeName)}
	case node == workload.NodeLost:
		return Verdict{Missing: ProofNodeOff, Node: pod.Spec.NodeName, Why: fmt.Sprintf("%s, is on node %s, which is not Ready", holder, pod.Spec.NodeName)}
	case workload.Terminal(pod):
		return Verdict{Missing: ProofPodGone, Why: fmt.Sprintf("%s, is marked %s, but no kubelet confirmed that it stopped", holder, pod.Status.Phase)}
	case pod.DeletionTimestamp != nil:
		return Verdict{Missing: ProofPodGone, Why: holder + ", is Terminating and may still run"}
	case slices.ContainsFunc(pod.Status.ContainerStatuses, betweenRestarts):
		return Verdict{Missing: ProofPodGone, Why: holder + ", is crash-looping, and leads again at each restart"}
	case pod.Status.Phase == corev1.PodPending:
		return Verdict{Standing: Healing, Why: "pod " + pod.Name + " is starting, and adopts the lock"}
	}
	return Verdict{Standing: Held, Why: holder + ", is alive"}
}

func betweenRestarts(status corev1.ContainerStatus) bool {
	return status.State.Running == nil && status.LastTerminationState.Terminated != nil
}

// KubeletConfirmedEnd reports whether the pod is terminal on its kubelet's word. The pod garbage
// collector and the node controller also write Failed, about processes that they cannot see.
func KubeletConfirmedEnd(pod *corev1.Pod) bool {
	status := &pod.Status
	unconfirmed := func(c corev1.ContainerStatus) bool {
		return c.State.Running != nil || c.State.Terminated != nil && c.State.Terminated.Reason == workload.ReasonStatusUnknown
	}
	return workload.Terminal(pod) && status.Reason != "NodeLost" &&
		!slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == "DeletionByPodGC" }) &&
		!slices.ContainsFunc(slices.Concat(status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses), unconfirmed)
}

// judgeOwnerless rests on this: a pod that is younger than the lock cannot have created it.
func judgeOwnerless(c Claim) Verdict {
	waiting := false
	for _, pod := range c.Candidates {
		if KubeletConfirmedEnd(pod) {
			continue
		}
		if !pod.CreationTimestamp.After(c.Lock.Created) {
			return Verdict{Missing: ProofRestart, Why: fmt.Sprintf("it has no owner, and pod %s is old enough to have made it", pod.Name)}
		}
		waiting = waiting || workload.Active(pod) && pod.Status.Phase == corev1.PodRunning
	}
	if !waiting {
		return Verdict{Standing: Healing, Why: "it has no owner, and no candidate waits for it"}
	}
	return Verdict{Standing: Orphaned, Why: "it has no owner, and every candidate is younger than it"}
}

// Sighting returns what to remember of the holder for a later Claim.
func (c Claim) Sighting() *v1alpha1.Sighting {
	switch {
	case c.Pod == nil || c.vanishedFromLostNode():
		return c.LastSeen
	case KubeletConfirmedEnd(c.Pod):
		return nil
	}
	sighting := &v1alpha1.Sighting{LockUID: c.Lock.UID, Pod: c.Pod.Name, PodUID: c.Pod.UID}
	// A node can be lost only once it has been seen.
	if c.PodNode != workload.NodeMissing || c.LastSeen != nil && c.LastSeen.Node == c.Pod.Spec.NodeName {
		sighting.Node = c.Pod.Spec.NodeName
	}
	return sighting
}

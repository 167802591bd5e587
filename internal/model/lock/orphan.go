package lock

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// OwnerEvidence is everything that tells whether the holder of a leader-for-life lock lives.
type OwnerEvidence struct {
	Lock Lock
	// Holder's Pod is the pod that now has the holder's name. It adopts the lock, whatever its UID.
	Holder
	// Ordinal means that a StatefulSet names its pods like the holder, and OrdinalWanted that it will make this one again.
	Ordinal, OrdinalWanted bool
	// Candidates are all the pods that the target's selector matches.
	Candidates []*corev1.Pod
}

// HolderName is the pod that holds the lock: its owner, or the one that was seen holding it before it lost its owner.
func (c OwnerEvidence) HolderName() string {
	if len(c.Lock.Owners) == 0 && c.LastSeen != nil {
		return c.LastSeen.Pod
	}
	return c.Lock.Holder()
}

// UpdatedSighting brings LastSeen up to date. Departed are the pods that were deleted a moment ago, as last reported.
func (c OwnerEvidence) UpdatedSighting(departed []*corev1.Pod) *v1alpha1.Sighting {
	seen := c.LastSeen
	if owner, owned := c.Lock.OwnerPod(); seen == nil && owned && (c.Pod != nil || WithUID(departed, owner.UID) != nil) {
		seen = &v1alpha1.Sighting{LockUID: c.Lock.UID, Pod: owner.Name, PodUID: owner.UID}
	}
	if seen == nil {
		return nil
	}
	for _, pod := range departed {
		if pod.UID == seen.PodUID || pod.Name == seen.Pod && !workload.Stopped(pod) && (c.Pod == nil || c.Pod.UID != seen.PodUID) {
			seen = seenIn(*seen, pod)
		}
	}
	if c.Pod != nil {
		seen = seenIn(*seen, c.Pod)
	}
	// A StatefulSet may have made and lost another pod of this name while LeaseGuard, or its watch, was down.
	if c.Ordinal {
		seen = seen.DeepCopy()
		seen.EarlierNode = AnyNode
	}
	return seen
}

// Judge decides whether a leader-for-life lock is an orphan. A holder never looks at its lock
// again, so a wrong Dead leaves two leaders for good.
func Judge(c OwnerEvidence) Verdict {
	if verdict, possible := c.MayBeOrphan(); !possible {
		return verdict
	}
	verdict := c.Holder.Fate()
	switch name := c.HolderName(); {
	case name != "":
		verdict.Why = "its holder, pod " + name + ", " + verdict.Why
	case verdict.Standing == Dead:
		verdict.Why = "it has no owner, and every candidate is younger than it"
	default:
		verdict.Why = "it has no owner, and the pod that made it " + verdict.Why
	}
	return verdict
}

// MayBeOrphan reports whether only the holder's fate is left to decide. If not, it gives the verdict.
func (c OwnerEvidence) MayBeOrphan() (Verdict, bool) {
	_, podOwned := c.Lock.OwnerPod()
	switch {
	case c.Lock.Shape != ForLife:
		return Verdict{Why: "it is not a leader-for-life lock"}, false
	case len(c.Lock.Owners) > 0 && !podOwned:
		return Verdict{Why: "its owner is not a single pod"}, false
	case c.Pod != nil && !workload.Terminal(c.Pod) && c.Node.State != workload.NodeOutOfService:
		return judgeLivePod(c.Pod, c.Node.State), false
	case c.OrdinalWanted:
		return Verdict{Standing: Healing, Why: fmt.Sprintf("a StatefulSet will make pod %s again, which adopts the lock", c.HolderName())}, false
	case c.Lock.Deleting:
		return Verdict{Why: "it is already being deleted, and waits for a finalizer"}, false
	case !podOwned:
		return c.candidatesAreYounger()
	}
	return Verdict{}, true
}

func judgeLivePod(pod *corev1.Pod, node workload.NodeState) Verdict {
	holder := "its holder, pod " + pod.Name
	switch {
	case node == workload.NodeLost:
		return Verdict{Missing: ProofNodeOff, Node: pod.Spec.NodeName, Why: fmt.Sprintf("%s, is on node %s, which is not Ready", holder, pod.Spec.NodeName)}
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

// candidatesAreYounger is for a lock with no owner: a pod that is younger than the lock cannot have created it.
func (c OwnerEvidence) candidatesAreYounger() (Verdict, bool) {
	waiting := false
	for _, pod := range c.Candidates {
		if workload.Ended(pod) {
			continue
		}
		if !pod.CreationTimestamp.After(c.Lock.Created) {
			return Verdict{Missing: ProofRestart, Why: fmt.Sprintf("it has no owner, and pod %s is old enough to have made it", pod.Name)}, false
		}
		waiting = waiting || workload.Active(pod) && pod.Status.Phase == corev1.PodRunning
	}
	return Verdict{Standing: Healing, Why: "it has no owner, and no candidate waits for it"}, waiting
}

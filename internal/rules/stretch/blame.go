package stretch

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// killDelay is how long after its grace period a working kubelet may take to remove a pod.
const killDelay = 30 * time.Second

// unreachable reports whether a pod's kubelet seems to be gone, so that its status says nothing and waiting for it is futile.
func (p *planner) unreachable(pod *corev1.Pod) bool {
	if pod.DeletionTimestamp != nil {
		return p.s.Clock.ElapsedOrRequeue(pod.DeletionTimestamp.Time, killDelay)
	}
	return workload.MarkedNotReady(pod)
}

// heldUpBy names what the rollout waits for, if no stretch could have caused it. Otherwise it returns "".
func (r rollout) heldUpBy() string {
	switch w := r.s.Workload; {
	case w.Replicas == 0:
		return "the workload to be scaled up"
	case w.WaitsFor != "" && len(r.old) > 0:
		return w.WaitsFor
	case r.bridgeError() != "":
		return ""
	}
	for _, e := range r.elections() {
		if r.beingWaitedOut(e) {
			return e.Key.String() + " to be renewed or taken over"
		}
	}
	if slices.ContainsFunc(r.stretched, r.neverReady) {
		return ""
	}
	if r.s.Workload.Unobserved {
		return "the workload's controller to see its latest spec"
	}
	// Once a new pod could lead, a lost one is no reason why none does.
	couldLead := r.allRunning() && slices.ContainsFunc(r.stretched, workload.Ready)
	for _, pod := range r.s.Pods {
		if why := r.waitingOn(pod); why != "" && (!couldLead || !r.unreachable(pod)) {
			return why
		}
	}
	return ""
}

// waitingOn says what a rollout would wait for in this pod, or returns "".
func (r rollout) waitingOn(pod *corev1.Pod) string {
	switch {
	case workload.Terminal(pod):
		return ""
	case pod.DeletionTimestamp != nil:
		return "pod " + pod.Name + " to finish terminating"
	case r.unreachable(pod):
		return fmt.Sprintf("pod %s on node %s, which seems to be lost", pod.Name, pod.Spec.NodeName)
	case pod.Status.Phase == corev1.PodPending:
		return "pod " + pod.Name + " to " + pendingStep(pod)
	case workload.Ready(pod):
		return ""
	case slices.Contains(r.stretched, pod):
		return "pod " + pod.Name + " to be ready; it is not, although other new pods are"
	case r.s.Workload.Ref.Kind != v1alpha1.KindDeployment:
		return "unstretched pod " + pod.Name + " to be ready"
	}
	return ""
}

func pendingStep(pod *corev1.Pod) string {
	if pod.Spec.NodeName == "" && lock.Bridged(pod) {
		return "be scheduled (the bridge adds to its requests; if no node has room for that, set spec.stretch.method to None)"
	} else if pod.Spec.NodeName == "" {
		return "be scheduled"
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil && waiting.Reason != "" {
			return fmt.Sprintf("start (container %s: %s)", status.Name, waiting.Reason)
		}
	}
	return "start"
}

// bridgeError says why the kubelet cannot start the sidecar, such as a failed pull of LeaseGuard's image, or returns "".
func (r rollout) bridgeError() string {
	for _, pod := range r.stretched {
		waiting := workload.ContainerStatus(pod, lock.BridgeContainer).State.Waiting
		if waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason) {
			return fmt.Sprintf("container %s of pod %s to start (%s)", lock.BridgeContainer, pod.Name, waiting.Reason)
		}
	}
	return ""
}

// neverReady reports whether a pod has started and is not ready, with none of its revision to show that the setting works.
func (r rollout) neverReady(pod *corev1.Pod) bool {
	return pod.Status.Phase != corev1.PodPending && !r.unreachable(pod) &&
		!slices.ContainsFunc(r.stretched, func(other *corev1.Pod) bool { return workload.Ready(other) && sameRevision(pod, other) })
}

// provenByTwin reports whether another pod of this one's revision leads with the setting. This one's trouble is then its own or its node's.
func (r rollout) provenByTwin(pod *corev1.Pod, container string) bool {
	for _, e := range r.elections() {
		if leader := e.Leader(); (e.Container == container || container == lock.BridgeContainer) && r.ledByStretched(e) &&
			leader != pod && sameRevision(pod, leader) && workload.ContainerStatus(leader, container).RestartCount == 0 {
			return true
		}
	}
	return false
}

func sameRevision(a, b *corev1.Pod) bool {
	return workload.Revision(a) == workload.Revision(b) &&
		slices.EqualFunc(a.Spec.Containers, b.Spec.Containers, func(c, d corev1.Container) bool { return c.Image == d.Image })
}

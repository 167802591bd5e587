package workload

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
)

// TrimPod drops, in place, the bulky parts of a pod that no rule reads.
func TrimPod(pod *corev1.Pod) *corev1.Pod {
	pod.ManagedFields = nil
	delete(pod.Annotations, corev1.LastAppliedConfigAnnotation)
	pod.Spec.Affinity, pod.Spec.Tolerations, pod.Spec.TopologySpreadConstraints = nil, nil, nil
	for i := range pod.Spec.Containers {
		c := &pod.Spec.Containers[i]
		c.Resources, c.SecurityContext = corev1.ResourceRequirements{}, nil
		// Volumes say whether a pod can be fenced, which matters only once it is stretched.
		if !Stretched(pod) {
			pod.Spec.Volumes, c.VolumeMounts = nil, nil
		}
	}
	for i := range pod.Status.ContainerStatuses {
		status := &pod.Status.ContainerStatuses[i]
		status.VolumeMounts, status.Resources, status.AllocatedResources = nil, nil, nil
	}
	return pod
}

// Terminal reports whether the pod's phase is Succeeded or Failed. That alone is no proof that it stopped.
func Terminal(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Stopped reports whether the pod is terminal on its kubelet's word, which the kubelet holds back while a container could
// still run. The pod garbage collector and the node controller also write Failed, about processes that they cannot see.
func Stopped(pod *corev1.Pod) bool {
	status := &pod.Status
	// A restarted kubelet that rejects a pod may not have stopped its containers yet.
	rejected := strings.HasPrefix(status.Message, "Pod was rejected")
	collected := slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == "DeletionByPodGC" })
	unconfirmed := func(c corev1.ContainerStatus) bool {
		// An eviction removes the containers that it has killed, often before their exit is read.
		unknown := c.State.Terminated != nil && c.State.Terminated.Reason == ReasonStatusUnknown
		return c.State.Running != nil || unknown && status.Reason != "Evicted" || rejected && (unknown || c.State.Terminated == nil)
	}
	return Terminal(pod) && !collected && status.Reason != "NodeLost" && (status.Reason == "" || len(status.ContainerStatuses) > 0) &&
		!slices.ContainsFunc(slices.Concat(status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses), unconfirmed)
}

// Ended is Stopped, or failed with no container, as a pod that its kubelet does not admit.
// That is enough to rule out a candidate that was never seen to hold the lock.
func Ended(pod *corev1.Pod) bool {
	return Stopped(pod) || Terminal(pod) && len(pod.Status.ContainerStatuses) == 0
}

// Mirror reports whether the pod only shows a static pod, which runs on whatever happens to this object.
func Mirror(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror
}

// RandomlyNamed reports whether the pod's name was generated, so that no other pod anywhere has had it.
func RandomlyNamed(pod *corev1.Pod) bool {
	_, ordinal := pod.Labels[appsv1.StatefulSetPodNameLabel]
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && pod.GenerateName == "" {
		return owner.Kind == "ReplicaSet" && strings.HasPrefix(pod.Name, owner.Name+"-")
	}
	return pod.GenerateName != "" && !ordinal
}

// GracePeriodSeconds is how long a process under this spec may go on after SIGTERM.
func GracePeriodSeconds(spec *corev1.PodSpec) int64 {
	return ptr.Deref(spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
}

// Active reports whether the pod is meant to go on running.
func Active(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !Terminal(pod) }

// Ready reports whether the pod passes its readiness checks.
func Ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// MarkedNotReady reports whether the pod is not ready although its kubelet last said that every container was.
// That is the node controller's doing, once the node has gone silent.
func MarkedNotReady(pod *corev1.Pod) bool {
	statuses := pod.Status.ContainerStatuses
	return len(statuses) > 0 && !slices.ContainsFunc(statuses, func(c corev1.ContainerStatus) bool { return !c.Ready }) &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			// The kubelet gives one of these reasons when a sidecar or a readiness gate is the cause.
			return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue && c.Reason != "ContainersNotReady" && c.Reason != "ReadinessGatesNotReady"
		})
}

// Revision is the version of the template that the pod was made from.
func Revision(pod *corev1.Pod) string {
	return cmp.Or(pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey], pod.Labels[appsv1.ControllerRevisionHashLabelKey])
}

// ServiceAccount is the account that the pod runs as.
func ServiceAccount(spec *corev1.PodSpec) string { return cmp.Or(spec.ServiceAccountName, "default") }

// Container returns the named container, or nil.
func Container(spec *corev1.PodSpec, name string) *corev1.Container {
	if i := slices.IndexFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return &spec.Containers[i]
	}
	return nil
}

// ContainerNames lists the pod's containers.
func ContainerNames(spec *corev1.PodSpec) []string {
	names := make([]string, len(spec.Containers))
	for i := range spec.Containers {
		names[i] = spec.Containers[i].Name
	}
	return names
}

// CandidateOf identifies a pod's container in a status.
func CandidateOf(pod *corev1.Pod, container string) v1alpha1.Candidate {
	return v1alpha1.Candidate{Pod: pod.Name, PodUID: pod.UID, Node: pod.Spec.NodeName, Container: container}
}

// ElectingContainer picks the container that competes for a lock that names none.
// Unless it is inferred from flags or stands alone, the name is a guess.
func ElectingContainer(template *corev1.PodTemplateSpec) (name string, inferred bool) {
	all := ContainerNames(&template.Spec)
	electing := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !knob.Elects(Container(&template.Spec, name)) })
	switch {
	case len(all) == 1:
		return all[0], true
	case len(electing) > 0:
		return electing[0], len(electing) == 1
	}
	for _, usual := range slices.Concat([]string{template.Annotations["kubectl.kubernetes.io/default-container"], "manager", "controller"}, all) {
		if slices.Contains(all, usual) {
			return usual, false
		}
	}
	return "", false
}

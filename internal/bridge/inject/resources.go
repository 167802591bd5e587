package inject

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// resources keeps the pod in its QoS class, on which eviction, exclusive CPUs and a quota's scope depend.
func resources(spec *corev1.PodSpec, controller *corev1.Container) corev1.ResourceRequirements {
	containers := slices.Concat(spec.InitContainers, spec.Containers)
	limits := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("128Mi")}
	switch {
	case spec.Resources != nil && sized(*spec.Resources):
		// The class is then the pod's own, and its containers may not ask for more than it has.
		return corev1.ResourceRequirements{}
	case !slices.ContainsFunc(containers, func(c corev1.Container) bool { return sized(c.Resources) }):
		return corev1.ResourceRequirements{}
	case !slices.ContainsFunc(containers, func(c corev1.Container) bool { return !guaranteed(c.Resources) }):
		limits[corev1.ResourceCPU] = resource.MustParse("100m")
		return corev1.ResourceRequirements{Requests: limits.DeepCopy(), Limits: limits}
	}
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")}
	// A quota may demand a CPU limit. Otherwise one would only slow the controller's calls.
	if cpu := controller.Resources.Limits.Cpu(); cpu.Cmp(*requests.Cpu()) >= 0 {
		limits[corev1.ResourceCPU] = *cpu
	}
	return corev1.ResourceRequirements{Requests: requests, Limits: limits}
}

func sized(r corev1.ResourceRequirements) bool {
	return !r.Requests.Cpu().IsZero() || !r.Requests.Memory().IsZero() || !r.Limits.Cpu().IsZero() || !r.Limits.Memory().IsZero()
}

// guaranteed relies on the API server, which fills in requests from limits before admission.
func guaranteed(r corev1.ResourceRequirements) bool {
	cpu, memory := r.Limits.Cpu(), r.Limits.Memory()
	return !cpu.IsZero() && !memory.IsZero() && cpu.Equal(*r.Requests.Cpu()) && memory.Equal(*r.Requests.Memory())
}

package inject

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestSidecarKeepsThePodsQoSClass(t *testing.T) {
	type requirements = corev1.ResourceRequirements
	sizes := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	fixed := requirements{Requests: sizes("1", "1Gi"), Limits: sizes("1", "1Gi")}
	for name, c := range map[string]struct {
		pod                 *requirements
		manager, rest, want requirements
	}{
		"BestEffort":         {},
		"BestEffort, a disk": {manager: requirements{Limits: corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("1Gi")}}},
		"Guaranteed":         {manager: fixed, rest: fixed, want: requirements{Requests: sizes("100m", "128Mi"), Limits: sizes("100m", "128Mi")}},
		"Burstable":          {manager: fixed, want: requirements{Requests: sizes("10m", "32Mi"), Limits: sizes("1", "128Mi")}},
		"sized as a whole":   {pod: &fixed, manager: fixed},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			pod := admitted("token")
			spec := &pod.Spec
			spec.Resources, spec.Containers[0].Resources, spec.Containers[1].Resources, spec.InitContainers[0].Resources = c.pod, c.manager, c.rest, c.rest
			g.Expect(Into(pod, config)).To(Succeed())
			g.Expect(spec.InitContainers[1].Resources).To(BeComparableTo(c.want))
		})
	}
}

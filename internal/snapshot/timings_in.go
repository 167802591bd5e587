package snapshot

import (
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/knob"
	"leaseguard.io/leaseguard/internal/workload"
)

// TimingsIn is [Snapshot.Timings] for one pod, which may differ from the template.
func (s *Snapshot) TimingsIn(pod *corev1.PodSpec, container string) (knob.Timings, error) {
	if workload.Container(pod, container) == nil {
		return knob.Timings{}, nil
	}
	view := *s
	view.Workload = new(*s.Workload)
	view.Workload.Template.Spec = *pod
	return view.Timings(container)
}

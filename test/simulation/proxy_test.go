package simulation

import (
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/model/workload"
)

// proxyContainer runs beside the controller, takes no part in the election, and logs nothing of its own.
const proxyContainer = "proxy"

// addProxy makes the proxy the container that LeaseGuard would guess.
func addProxy(template *corev1.PodTemplateSpec) {
	template.Spec.Containers = append(template.Spec.Containers, corev1.Container{Name: proxyContainer, Image: "example.com/proxy:v1"})
	template.Annotations = map[string]string{"kubectl.kubernetes.io/default-container": proxyContainer}
}

// syncProxy starts the proxy, or starts it again.
func (p *pod) syncProxy() {
	if !p.w.fleet.Proxy {
		return
	}
	if len(p.object.Status.ContainerStatuses) == 1 {
		p.object.Status.ContainerStatuses = append(p.object.Status.ContainerStatuses, corev1.ContainerStatus{Name: proxyContainer})
	}
	if c := &p.object.Status.ContainerStatuses[1]; c.State.Running == nil {
		if c.State.Terminated != nil {
			c.LastTerminationState = c.State
			c.RestartCount++
		}
		c.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: p.node.stamp()}}
		p.report()
	}
}

func (p *pod) killProxy() {
	if run, running := workload.CurrentRun(p.object, proxyContainer); running {
		c := &p.object.Status.ContainerStatuses[1]
		p.w.tracef("run %d of the proxy of %s exits", run.Index, p)
		c.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, StartedAt: c.State.Running.StartedAt, FinishedAt: p.node.stamp()}}
	}
}

package simulation

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const container = "manager"

// pod is a pod as its node knows it, whatever the API server has heard.
type pod struct {
	w    *world
	node *node
	// object has the status that the kubelet would report now.
	object  *corev1.Pod
	timings knob.Timings
	// instance is the API server that it is connected to.
	instance *instance
	bridged  bool
	sidecar  *sidecar
	// process is the container's latest run, and previous the one before. Either may have exited.
	process, previous *process

	// startAt and startBridgeAt are when a container's backoff ends.
	startAt, startBridgeAt time.Time
	// grace is set once the kubelet means to stop the pod, and killAt once it has sent SIGTERM.
	grace  time.Duration
	killAt time.Time
	// unlisted means that the kubelet has heard that the object is gone.
	unlisted                                            bool
	evicted, fenced, deletedByKubelet, clockSteppedBack bool

	reports  []statusReport
	lag      time.Duration
	lagUntil time.Time
	// stampedAt is when the runtime notes the container's latest start. The kubelet reports nothing before that.
	stampedAt time.Time
}

func (p *pod) String() string {
	if p == nil {
		return "no pod"
	}
	return string(p.object.UID)
}

func (p *pod) site() site { return site{node: p.node, pod: p} }

func (p *pod) runs() bool { return p.process != nil && p.process.alive.Err() == nil }

func (p *pod) leads() bool { return p.process != nil && p.process.leading }

// stored is the pod's object on the API server, or nil.
func (p *pod) stored() *corev1.Pod {
	if object := p.w.server.pods.get(p.object.Namespace, p.object.Name); object != nil && object.UID == p.object.UID {
		return object
	}
	return nil
}

func (p *pod) hostname() string {
	if p.object.Spec.HostNetwork {
		return p.node.name
	}
	return cmp.Or(p.object.Spec.Hostname, p.object.Name)
}

func (p *pod) containerStatus() *corev1.ContainerStatus { return &p.object.Status.ContainerStatuses[0] }

// sync restarts the containers until the pod is to stop, and then stops them.
func (p *pod) sync() {
	if c := p.containerStatus(); c.State.Running != nil && !p.runs() {
		c.State = corev1.ContainerState{Terminated: p.process.exit.DeepCopy()}
		p.report()
	}
	switch now := time.Now(); {
	case workload.Terminal(p.object):
	case p.grace == 0:
		p.syncProxy()
		if p.bridged && (p.sidecar == nil || p.sidecar.alive.Err() != nil) && !now.Before(p.startBridgeAt) {
			p.startBridge()
		}
		if !p.runs() && !now.Before(p.startAt) && (!p.bridged || p.sidecar != nil) {
			p.startContainer()
		}
	case !p.runs() && p.sidecar != nil && p.sidecar.alive.Err() == nil:
		p.sidecar.stop()
	case !p.runs():
		p.finish()
	case p.killAt.IsZero():
		p.w.tracef("%s gets SIGTERM", p.process)
		if p.killAt = now.Add(p.grace); !p.w.fleet.UsesGracePeriod {
			p.process.stop()
		}
	case !now.Before(p.killAt):
		p.process.kill()
	}
}

func (p *pod) startContainer() {
	c := p.containerStatus()
	if c.State.Terminated != nil {
		c.LastTerminationState = c.State
		c.RestartCount++
	}
	c.ContainerID = fmt.Sprintf("containerd://%s-%d", p, c.RestartCount)
	started := p.node.stamp()
	if limit := p.w.fleet.StartLag; limit > 0 {
		lag := upTo(p.w.random, limit)
		started.Time, p.stampedAt = p.node.now().Add(lag).Truncate(time.Second), time.Now().Add(lag)
	}
	c.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}}
	p.object.Status.Phase = corev1.PodRunning
	p.previous, p.process = p.process, p.startProcess()
	p.report()
}

// finish reports the end of a pod in which the controller has exited.
func (p *pod) finish() {
	p.killContainers()
	p.object.Status.Phase = corev1.PodFailed
	if c := p.containerStatus(); p.evicted || c.State.Terminated == nil {
		// An eviction removes the containers before their exit has been read.
		c.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: workload.ReasonStatusUnknown}}
		c.LastTerminationState = *c.State.DeepCopy()
	}
	if p.evicted {
		p.object.Status.Reason = "Evicted"
		p.object.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonTerminationByKubelet,
		}}
	}
	// The last report replaces any that waits, as the status manager keeps only the latest.
	p.reports = nil
	p.report()
}

func (p *pod) killContainers() {
	p.killProxy()
	if p.sidecar != nil {
		p.sidecar.kill()
	}
	if p.runs() {
		p.process.kill()
	}
}

// findAfterBoot is what containerd makes of a container that was running when the power went.
func (p *pod) findAfterBoot() {
	if p.containerStatus().State.Running != nil {
		exit := p.process.exit
		exit.ExitCode, exit.Reason, exit.FinishedAt = 255, "Unknown", p.node.stamp()
	}
}

func (p *pod) suffer(f fault) {
	until := time.Now().Add(f.Length)
	switch object := p.stored(); f.Kind {
	case killController, stopController:
		if p.startAt = until; p.runs() && f.Kind == killController {
			p.process.kill()
		} else if p.runs() {
			p.process.stop()
		}
	case killBridge:
		if p.sidecar != nil {
			p.startBridgeAt = until
			p.sidecar.kill()
		}
	case killProxy:
		p.killProxy()
	case lagStatus:
		p.lag, p.lagUntil = f.Length, until
	case evict:
		if p.node.kubeletRuns() && p.grace == 0 {
			p.evicted, p.grace = true, minimumGrace
		}
	case deletePod:
		if object != nil {
			p.w.deletePod(object, gracePeriod)
		}
	case forceDelete:
		if object != nil {
			p.w.deletePod(object, 0)
		}
	case stepClockForward, stepClockBack, clockAhead, cutNode, stopKubelet, holdNodeStatus, powerOff, powerOffAndTaint:
		p.node.suffer(f)
	case freezeAPIServer, loseEtcd, lagPodCache:
		p.w.disturbInstance(f, p)
	default:
		p.w.troubles = append(p.w.troubles, trouble{kind: f.Kind, at: p.site(), until: until})
	}
}

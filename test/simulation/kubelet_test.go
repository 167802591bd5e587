package simulation

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/internal/lock"
)

const (
	container   = "manager"
	gracePeriod = 30 * time.Second
)

// pod is a pod as its kubelet knows it.
type pod struct {
	w          *world
	object     *corev1.Pod
	slot, node int
	bridged    bool
	sidecar    *sidecar
	process    *process

	// backoff is the pause before the next restart.
	backoff               time.Duration
	terminating, replaced bool
	removed               time.Time
	lag                   time.Duration
	lagUntil, lastReport  time.Time
}

func (p *pod) String() string {
	if p == nil {
		return "no pod"
	}
	return string(p.object.UID)
}

func (p *pod) leads() bool { return slices.Contains(p.w.leaders(), p.process) }

func (p *pod) hostname() string {
	if p.object.Spec.HostNetwork {
		return p.object.Spec.NodeName
	}
	return p.object.Name
}

func (w *world) createPod(slot int) {
	w.made++
	p := &pod{w: w, slot: slot, node: w.random.IntN(nodes), bridged: w.fleet.Bridged, object: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "manager-", Name: fmt.Sprintf("manager-x%d", w.made), UID: types.UID(fmt.Sprintf("pod%d", w.made)),
	}}}
	switch w.fleet.Naming {
	case ordinalNames:
		p.object.Name = fmt.Sprintf("manager-%d", slot)
		p.object.Labels = map[string]string{appsv1.StatefulSetPodNameLabel: p.object.Name}
	case nodeNames:
		p.node, p.object.Spec.HostNetwork = slot, true
	case randomNames:
	}
	p.object.Spec.NodeName = fmt.Sprintf("node-%d", p.node)
	if p.bridged {
		p.object.Spec.InitContainers = []corev1.Container{{Name: lock.BridgeContainer}}
		p.startBridge()
	}
	w.tracef("%s is created as %s on node %d, bridged: %t", p, p.object.Name, p.node, p.bridged)
	w.pods, w.server.pods = append(w.pods, p), append(w.server.pods, p.object.DeepCopy())
	w.after(upTo(w.random, 2*time.Second), p.run)
}

// run restarts the container until the pod is deleted.
func (p *pod) run() {
	w, status := p.w, &p.object.Status
	status.Phase, status.StartTime = corev1.PodRunning, new(w.stamp(p.node))
	status.ContainerStatuses = []corev1.ContainerStatus{{Name: container, RestartCount: -1}}
	for c := &status.ContainerStatuses[0]; !p.terminating; {
		started := w.stamp(p.node)
		if c.RestartCount++; c.State.Terminated != nil {
			c.LastTerminationState = c.State
		}
		c.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}}
		p.report()
		p.runProcess()
		c.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, StartedAt: started, FinishedAt: w.stamp(p.node)}}
		p.report()
		pause := p.backoff + upTo(w.random, time.Second)
		if p.backoff = 0; !w.sleep(pause) {
			return
		}
	}
	if p.bridged {
		p.sidecar.kill()
	}
	w.pods = slices.DeleteFunc(w.pods, func(other *pod) bool { return other == p })
	status.Phase = corev1.PodFailed
	p.report()
	w.after(time.Until(p.lastReport)+upTo(w.random, time.Second), p.remove)
}

// report sends the pod's status. Reports arrive late, and in order.
func (p *pod) report() {
	w, snapshot := p.w, p.object.DeepCopy()
	delay := upTo(w.random, time.Second)
	if time.Now().Before(p.lagUntil) {
		delay += p.lag
	}
	for _, t := range w.troubles {
		if t.everywhere {
			delay = max(delay, time.Until(t.until))
		}
	}
	delay = max(delay, time.Until(p.lastReport)) + time.Millisecond
	p.lastReport = time.Now().Add(delay)
	w.after(delay, func() {
		if i := p.index(); i >= 0 {
			w.server.pods[i] = snapshot
			w.operator.notify()
		}
	})
}

func (p *pod) index() int {
	return slices.IndexFunc(p.w.server.pods, func(stored *corev1.Pod) bool { return stored.UID == p.object.UID })
}

// remove deletes the pod's object, upon which its workload makes another.
func (p *pod) remove() {
	if i := p.index(); i >= 0 {
		p.removed = time.Now()
		p.w.operator.sawDeletion(p.w.server.pods[i])
		p.w.server.pods = slices.Delete(p.w.server.pods, i, i+1)
		p.replace()
	}
}

func (p *pod) replace() {
	if !p.replaced {
		p.replaced = true
		p.w.createPod(p.slot)
	}
}

func (p *pod) terminate() {
	p.terminating = true
	if running := p.process; running != nil {
		running.stop()
		p.w.after(gracePeriod, running.kill)
	}
}

func (p *pod) suffer(f fault) {
	w := p.w
	switch f.Kind {
	case killController:
		if p.backoff = f.Length; p.process != nil {
			p.process.kill()
		}
	case stopController:
		if p.backoff = f.Length; p.process != nil {
			p.process.stop()
		}
	case killBridge:
		if p.bridged && p.sidecar.alive.Err() == nil {
			p.sidecar.kill()
			w.after(f.Length, p.startBridge)
		}
	case lagStatus:
		p.lag, p.lagUntil = f.Length, time.Now().Add(f.Length)
	case forceDelete:
		p.remove()
		w.after(f.Length, p.terminate)
	default:
		w.troubles = append(w.troubles, trouble{kind: f.Kind, pod: p, until: time.Now().Add(f.Length)})
	}
}

package simulation

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const (
	// syncInterval is the longest that a kubelet or a controller takes to notice anything.
	syncInterval = 500 * time.Millisecond
	gracePeriod  = 30 * time.Second
	// minimumGrace is what a kubelet gives a pod that it evicts, or finds running without an object.
	minimumGrace = 2 * time.Second
	// maxWatchBackoff is the longest pause of client-go's reflector: 30 s, and as much again in jitter.
	maxWatchBackoff = time.Minute
)

// syncPods is one turn of the kubelet.
func (n *node) syncPods() {
	if !n.kubeletRuns() {
		return
	}
	if n.watchesPods() {
		n.readPods()
	}
	// A kubelet touches no container before it has heard which pods it should run.
	if n.restarted {
		return
	}
	for _, p := range n.pods {
		p.sync()
		p.sendStatus()
	}
	n.pods = slices.DeleteFunc(n.pods, func(p *pod) bool { return p.unlisted && workload.Terminal(p.object) })
}

// watchesPods is false during an outage, and then for the reflector's backoff, which grows with the outage.
func (n *node) watchesPods() bool {
	switch now := time.Now(); {
	case !n.w.reachable(site{node: n}):
		if n.watchBroke.IsZero() {
			n.watchBroke = now
		}
		// A try that falls into a further outage starts another backoff.
		if !now.Before(n.watchResumes) {
			n.watchResumes = time.Time{}
		}
		return false
	case n.watchBroke.IsZero():
		return true
	case n.watchResumes.IsZero():
		longest := min(2*now.Sub(n.watchBroke), maxWatchBackoff)
		n.watchResumes = now.Add(oneOf(n.w.random, upTo(n.w.random, longest), longest))
		return false
	case now.Before(n.watchResumes):
		return false
	}
	n.w.tracef("the kubelet of %s watches its pods again", n.name)
	n.watchBroke, n.watchResumes = time.Time{}, time.Time{}
	return true
}

func (n *node) readPods() {
	for _, p := range n.pods {
		switch object := p.stored(); {
		case object == nil && n.restarted:
			p.unlisted, p.grace = true, minimumGrace
		case object == nil || object.DeletionTimestamp != nil:
			p.unlisted, p.grace = object == nil, cmp.Or(p.grace, gracePeriod)
		}
		// The node controller may have marked the pod unready.
		if n.restarted || len(p.reports) == 0 && p.stored() != nil && workload.Ready(p.stored()) != workload.Ready(p.object) {
			p.report()
		}
	}
	n.restarted = false
	for _, object := range n.w.server.pods.all() {
		if object.Spec.NodeName == n.name && !slices.ContainsFunc(n.pods, func(p *pod) bool { return p.object.UID == object.UID }) {
			n.admit(object)
		}
	}
}

func (n *node) admit(object *corev1.Pod) {
	p := &pod{w: n.w, node: n, object: object.DeepCopy(), bridged: lock.Bridged(object), startAt: time.Now().Add(upTo(n.w.random, 2*time.Second))}
	p.timings, p.instance = n.w.fleet.timingsOf(object), oneOf(n.w.random, n.w.instances...)
	p.object.Status.StartTime = new(n.stamp())
	p.object.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: container, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}},
	}}
	if object.DeletionTimestamp != nil {
		p.grace = gracePeriod
	}
	n.pods = append(n.pods, p)
	p.report()
}

// statusReport is a pod's status on its way to the API server.
type statusReport struct {
	status corev1.PodStatus
	due    time.Time
}

func (p *pod) report() {
	delay := upTo(p.w.random, syncInterval)
	if time.Now().Before(p.lagUntil) {
		delay += p.lag
	}
	setReady(p.object, p.containerStatus().State.Running != nil)
	p.reports = append(p.reports, statusReport{*p.object.Status.DeepCopy(), later(time.Now(), p.stampedAt).Add(delay)})
}

func setReady(object *corev1.Pod, ready bool) {
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse}
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	object.Status.Conditions = append(slices.DeleteFunc(object.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }), condition)
}

// sendStatus writes the latest report that is due, and finishes the deletion of a pod that has ended.
func (p *pod) sendStatus() {
	object := p.stored()
	if object == nil || !p.w.reachable(site{node: p.node}) {
		return
	}
	due := 0
	for due < len(p.reports) && !time.Now().Before(p.reports[due].due) {
		due++
	}
	switch {
	case due > 0:
		status := p.reports[due-1].status
		p.reports = p.reports[due:]
		p.w.tracef("%s is reported %s", p, describeStatus(status))
		p.w.server.pods.update(object, func(object *corev1.Pod) { object.Status = status })
	case len(p.reports) == 0 && object.DeletionTimestamp != nil && workload.Terminal(p.object):
		p.deletedByKubelet = true
		p.w.deletePod(object, 0)
	}
}

func describeStatus(status corev1.PodStatus) string {
	switch c := status.ContainerStatuses[0]; {
	case workload.Terminal(&corev1.Pod{Status: status}):
		return string(status.Phase) + " " + status.Reason
	case c.State.Running != nil:
		return "running since " + c.State.Running.StartedAt.UTC().Format(time.TimeOnly)
	case c.State.Terminated != nil:
		return "exited at " + c.State.Terminated.FinishedAt.UTC().Format(time.TimeOnly)
	}
	return "waiting"
}

package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	heartbeatInterval = 10 * time.Second
	// clockError is how wrong a clock is that NTP later corrects.
	clockError = 5 * time.Minute
)

// node is a machine and its kubelet.
type node struct {
	w    *world
	name string
	// skew is how far its clock is ahead. The kubelet and the containers share that clock.
	skew  time.Duration
	boots int
	off   bool
	pods  []*pod

	cutUntil, kubeletStoppedUntil, statusHeldUntil time.Time
	// restarted means that the kubelet has started and has not listed its pods yet.
	restarted bool
	// watchBroke is when the kubelet's pod watch failed, or zero. WatchResumes is when its backoff ends.
	watchBroke, watchResumes time.Time
}

func (w *world) addNode(skew time.Duration) {
	n := &node{w: w, name: fmt.Sprintf("node-%d", len(w.nodes)), skew: skew}
	w.nodes = append(w.nodes, n)
	object := &corev1.Node{Name: n.name}
	n.describe(object)
	mustCreate(w.server.nodes.collection, object)
	mustCreate(w.server.leases.collection, &coordinationv1.Lease{
		Namespace: corev1.NamespaceNodeLease, Name: n.name,
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &n.name, LeaseDurationSeconds: new(int32(40)), RenewTime: new(metav1.NewMicroTime(n.now()))},
	})
	w.spawn(func() { n.repeat(n.renewLease) })
	w.spawn(func() { n.repeat(n.postStatus) })
	w.every(syncInterval, n.syncPods)
}

func (w *world) nodeNamed(name string) *node {
	return w.nodes[slices.IndexFunc(w.nodes, func(n *node) bool { return n.name == name })]
}

func (n *node) now() time.Time { return time.Now().Add(n.skew) }

// stamp is a time as a kubelet reports it.
func (n *node) stamp() metav1.Time { return metav1.NewTime(n.now().Truncate(time.Second)) }

func (n *node) kubeletRuns() bool { return !n.off && !time.Now().Before(n.kubeletStoppedUntil) }

func (n *node) object() *corev1.Node { return n.w.server.nodes.get("", n.name) }

func (n *node) lease() *coordinationv1.Lease {
	return n.w.server.leases.get(corev1.NamespaceNodeLease, n.name)
}

func (n *node) bootID() string { return fmt.Sprintf("%s-boot-%d", n.name, n.boots) }

// repeat makes a call at each heartbeat, and at once when the kubelet starts.
func (n *node) repeat(request func(context.Context)) {
	for pause := upTo(n.w.random, heartbeatInterval); n.w.sleep(pause); {
		if pause = upTo(n.w.random, time.Second); n.kubeletRuns() {
			ctx, cancel := context.WithTimeout(n.w.ctx, heartbeatInterval)
			began := time.Now()
			request(ctx)
			cancel()
			pause = heartbeatInterval + upTo(n.w.random, heartbeatInterval/25) - time.Since(began)
		}
	}
}

func (n *node) renewLease(ctx context.Context) {
	known, now := n.lease(), metav1.NewMicroTime(n.now())
	_ = send(ctx, n.w, site{node: n}, func() error {
		err := n.w.server.leases.check(known)
		if err == nil {
			n.w.heartbeats[n.name] = time.Now()
			n.w.server.leases.update(known, func(lease *coordinationv1.Lease) { lease.Spec.RenewTime = &now })
		}
		return err
	})
}

// postStatus writes the Node only if it is out of date.
func (n *node) postStatus(ctx context.Context) {
	if time.Now().Before(n.statusHeldUntil) || ready(n.object()) && n.object().Status.NodeInfo.BootID == n.bootID() {
		return
	}
	current := &corev1.Node{}
	n.describe(current)
	_ = send(ctx, n.w, site{node: n}, func() error {
		n.w.tracef("%s is Ready, as %s", n.name, current.Status.NodeInfo.BootID)
		n.w.heartbeats[n.name] = time.Now()
		n.w.server.nodes.update(n.object(), func(object *corev1.Node) { object.Status = current.Status })
		return nil
	})
}

func (n *node) describe(object *corev1.Node) {
	object.Status.NodeInfo = corev1.NodeSystemInfo{MachineID: n.name + "-machine", BootID: n.bootID()}
	object.Status.Conditions = []corev1.NodeCondition{{
		Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: n.stamp(), LastTransitionTime: n.stamp(),
	}}
}

func ready(object *corev1.Node) bool {
	return object.Status.Conditions[0].Status == corev1.ConditionTrue
}

// outOfService relies on that being the only taint.
func outOfService(object *corev1.Node) bool { return len(object.Spec.Taints) > 0 }

func (n *node) suffer(f fault) {
	until := time.Now().Add(f.Length)
	switch f.Kind {
	case stepClockForward:
		n.stepClock(f.Length)
	case stepClockBack:
		n.stepClock(-f.Length)
	case clockAhead:
		n.stepClock(clockError)
		n.w.after(f.Length, func() { n.stepClock(-clockError) })
	case cutNode:
		n.cutUntil = later(n.cutUntil, until)
		n.w.troubles = append(n.w.troubles, trouble{kind: cut, at: site{node: n}, until: until})
	case holdNodeStatus:
		n.statusHeldUntil = later(n.statusHeldUntil, until)
	case stopKubelet:
		n.kubeletStoppedUntil = later(n.kubeletStoppedUntil, until)
		n.forget()
	default:
		n.powerOff(f)
	}
}

func (n *node) stepClock(by time.Duration) {
	n.w.tracef("the clock of %s steps by %s", n.name, by)
	n.skew += by
	for _, p := range n.pods {
		p.clockSteppedBack = p.clockSteppedBack || by < 0
	}
}

// forget drops what the kubelet held in memory.
func (n *node) forget() {
	n.restarted, n.watchBroke, n.watchResumes = true, time.Time{}, time.Time{}
	for _, p := range n.pods {
		p.reports, p.killAt = nil, time.Time{}
	}
}

func (n *node) powerOff(f fault) {
	if n.off {
		return
	}
	n.off = true
	n.forget()
	for _, p := range n.pods {
		p.killContainers()
	}
	n.w.after(f.Length, func() {
		n.w.tracef("%s boots", n.name)
		n.off = false
		n.boots++
		for _, p := range n.pods {
			p.findAfterBoot()
		}
	})
	if f.Kind == powerOffAndTaint {
		// The taint is set only while the machine is off. It is lifted around the time that the machine boots.
		set := upTo(n.w.random, f.Length/2)
		n.w.after(set, func() {
			n.taint(corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute})
		})
		n.w.after(f.Length*3/4+upTo(n.w.random, f.Length/2), func() { n.taint() })
	}
}

func (n *node) taint(taints ...corev1.Taint) {
	n.w.tracef("%s is out of service: %t", n.name, len(taints) > 0)
	n.w.server.nodes.update(n.object(), func(object *corev1.Node) { object.Spec.Taints = taints })
}

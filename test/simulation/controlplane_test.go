package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/internal/model/workload"
)

const (
	nodeMonitorGracePeriod = 50 * time.Second
	unreachableToleration  = 300 * time.Second
	podGCInterval          = 20 * time.Second
)

// startControlPlane runs the parts of kube-controller-manager that bear on an election.
func (w *world) startControlPlane() {
	for _, n := range w.nodes {
		w.heartbeats[n.name] = time.Now()
	}
	w.every(syncInterval, func() {
		if w.apiServerDown() {
			// The controller manager loses its own lease, and its successor gives every node a new grace period.
			for name := range w.heartbeats {
				w.heartbeats[name] = time.Now()
			}
			return
		}
		w.monitorNodes()
		w.evictFromLostNodes()
		w.reconcileWorkload()
		w.collectLock()
	})
	w.every(podGCInterval, w.collectPods)
}

func (w *world) apiServerDown() bool {
	return slices.ContainsFunc(w.troubles, func(t trouble) bool { return t.everywhere && t.blocks() && time.Now().Before(t.until) })
}

func (w *world) monitorNodes() {
	for _, object := range w.server.nodes.all() {
		if ready(object) && time.Since(w.heartbeats[object.Name]) > nodeMonitorGracePeriod {
			w.tracef("%s is not Ready", object.Name)
			w.server.nodes.update(object, func(object *corev1.Node) {
				condition := &object.Status.Conditions[0]
				condition.Status, condition.Reason, condition.LastTransitionTime = corev1.ConditionUnknown, "NodeStatusUnknown", metav1.Now()
			})
			w.markUnready(object.Name)
		}
	}
}

func (w *world) markUnready(node string) {
	for _, object := range w.server.pods.all() {
		if object.Spec.NodeName == node && workload.Ready(object) {
			w.server.pods.update(object, func(object *corev1.Pod) { setReady(object, false) })
		}
	}
}

func (w *world) evictFromLostNodes() {
	for _, object := range w.server.pods.all() {
		node := w.server.nodes.get("", object.Spec.NodeName)
		// A DaemonSet's pods tolerate an unreachable node for ever.
		overdue := !ready(node) && w.fleet.Naming != nodeNames && time.Since(node.Status.Conditions[0].LastTransitionTime.Time) > unreachableToleration
		if overdue || outOfService(node) {
			w.deletePod(object, gracePeriod)
		}
	}
}

// collectPods is the pod garbage collector, which writes Failed without having seen a process stop.
func (w *world) collectPods() {
	for _, object := range w.server.pods.all() {
		if node := w.server.nodes.get("", object.Spec.NodeName); !w.apiServerDown() && object.DeletionTimestamp != nil && !ready(node) && outOfService(node) {
			if !workload.Terminal(object) {
				object = w.server.pods.update(object, func(object *corev1.Pod) { object.Status.Phase = corev1.PodFailed })
			}
			w.deletePod(object, 0)
		}
	}
}

// collectLock is the garbage collector, which asks only whether the owner's object exists.
func (w *world) collectLock() {
	lock := w.server.lock()
	if lock == nil || !w.fleet.GarbageCollector {
		return
	}
	if owner := w.server.pods.get(namespace, lock.OwnerReferences[0].Name); owner == nil || owner.UID != lock.OwnerReferences[0].UID {
		w.deleteLock(lock, byGarbageCollector)
	}
}

package observe

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/observe/watch"
)

// heartbeatWatch follows the kubelets of one node or of all, from the moment that a pod is found to be gone.
// So every heartbeat that it counts came after that, whatever any clock says.
type heartbeatWatch struct {
	nodes  *watch.Mirror[*corev1.Node, workload.Node]
	leases func(context.Context) ([]lock.Lock, error)

	mu       sync.Mutex
	kubelets map[string]*heard
	// suspects are the one node, or else all that had a kubelet at the first look. A later one cannot have run the pod.
	suspects []string
}

// heard is what has been seen of one kubelet, or of one API server, which has no node.
type heard struct {
	node       workload.Node
	lease      lock.Record
	heartbeats lock.Heartbeats
}

type heartbeatKey struct {
	node string
	gone types.UID
}

// Kubelets implements Source.
func (w *Watched) Kubelets(ctx context.Context, node string, gone types.UID) ([]lock.Kubelet, error) {
	return retain(w.watches, heartbeatKey{node, gone}, func(life context.Context) *heartbeatWatch {
		h := &heartbeatWatch{kubelets: map[string]*heard{}}
		if node == lock.AnyNode {
			node = ""
		} else {
			h.suspects = []string{node}
		}
		h.nodes = watch.Start(life, watch.Query{Client: w.Client.CoreV1().RESTClient(), Resource: "nodes", Name: node}, workload.FromNode,
			func(change watch.Change[workload.Node]) {
				if h.sawNode(change) {
					w.wake()
				}
			}, w.wake)
		h.leases = watch.Start(life, watch.Query{Client: w.Client.CoordinationV1().RESTClient(), Resource: "leases", Namespace: corev1.NamespaceNodeLease, Name: node},
			lock.FromLease, h.sawLease, w.wake).Views
		return h
	}).read(ctx)
}

func (h *heartbeatWatch) of(node string) *heard {
	if h.kubelets[node] == nil {
		h.kubelets[node] = &heard{}
	}
	return h.kubelets[node]
}

// sawNode reports whether the change is more than a heartbeat.
func (h *heartbeatWatch) sawNode(change watch.Change[workload.Node]) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	k, node := h.of(change.View.Name), change.View
	before := k.node
	switch k.node = node; {
	case node.State != workload.NodeReady || change.Deleted:
		// A kubelet whose runtime is down goes on renewing, and stops nothing.
		k.heartbeats = lock.Heartbeats{}
	case !change.Relisted && !node.Heartbeat.Equal(before.Heartbeat):
		k.heartbeats = k.heartbeats.Next(time.Now(), lock.MaxKubeletGap(k.lease.Duration))
	}
	return change.Deleted || before.State != node.State || before.BootID != node.BootID
}

func (h *heartbeatWatch) sawLease(change watch.Change[lock.Lock]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	k, lease := h.of(change.View.Name), change.View.Record
	if !change.Relisted && !change.Deleted && !lease.Equal(k.lease) && k.node.State == workload.NodeReady {
		k.heartbeats = k.heartbeats.Next(time.Now(), lock.MaxKubeletGap(lease.Duration))
	}
	k.lease = lease
}

func (h *heartbeatWatch) read(ctx context.Context) ([]lock.Kubelet, error) {
	nodes, err := h.nodes.Views(ctx)
	if err != nil {
		return nil, err
	}
	leases, err := h.leases(ctx)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	current := map[string]workload.Node{}
	for _, node := range nodes {
		current[node.Name] = node
	}
	if h.suspects == nil {
		h.suspects = []string{}
		for i := range leases {
			if _, exists := current[leases[i].Name]; exists {
				h.suspects = append(h.suspects, leases[i].Name)
			}
		}
	}
	kubelets := make([]lock.Kubelet, len(h.suspects))
	for i, name := range h.suspects {
		// A Node that has been deleted stays a suspect: its machine may still run.
		heartbeats := h.of(name).heartbeats
		kubelets[i] = lock.Kubelet{Node: current[name], Heard: heartbeats.Last.Sub(heartbeats.First)}
		kubelets[i].Name = name
	}
	return kubelets, nil
}

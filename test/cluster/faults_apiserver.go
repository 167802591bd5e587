package cluster

import (
	"context"
	"fmt"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The faults in this file affect a second API server, on a worker.

const (
	etcdTable  = "etcd"
	routeTable = "apiserver"
)

// StartAPIServer runs another API server on this node, on the same etcd and behind the kubernetes Service, until
// [Worker.StopAPIServer] or a loss of power. Kubelets, the control plane and [Cluster.Config] stay with the first.
// A pod can also call it directly, at port 6443 of the node's address.
func (w *Worker) StartAPIServer(ctx context.Context) error {
	return w.start(ctx, apiServer, "start_api_server")
}

// StopAPIServer kills this node's API server, if it runs. The Service lists it for some 15 seconds more.
// Its identity Lease is deleted, since that would hold off fencing for the hour until Kubernetes collects it.
func (w *Worker) StopAPIServer(ctx context.Context) error {
	if err := w.stop(ctx, apiServer); err != nil {
		return err
	}
	return w.cluster.clientset.CoordinationV1().Leases(metav1.NamespaceSystem).DeleteCollection(ctx, metav1.DeleteOptions{},
		metav1.ListOptions{LabelSelector: corev1.LabelHostname + "=" + w.Name})
}

// FreezeAPIServer suspends this node's API server alone.
func (w *Worker) FreezeAPIServer(ctx context.Context) error {
	return signalComponent(ctx, w.node, apiServer, syscall.SIGSTOP)
}

// ThawAPIServer undoes [Worker.FreezeAPIServer].
func (w *Worker) ThawAPIServer(ctx context.Context) error {
	return signalComponent(ctx, w.node, apiServer, syscall.SIGCONT)
}

// CutOffEtcd silently drops the packets of this node's API server to etcd, until [Worker.ReconnectEtcd].
func (w *Worker) CutOffEtcd(ctx context.Context) error {
	return replaceTable(ctx, w.node, etcdTable, "chain cut { type filter hook output priority raw; tcp dport 2379 drop; };")
}

// ReconnectEtcd undoes [Worker.CutOffEtcd].
func (w *Worker) ReconnectEtcd(ctx context.Context) error {
	return replaceTable(ctx, w.node, etcdTable, "")
}

// RouteAPICalls takes the chance out of the kubernetes Service. New connections from a node's pods go to the API server
// on the worker that routes gives for that node, and else to the first node's. A worker forgets this when it loses power.
func (c *Cluster) RouteAPICalls(ctx context.Context, routes map[string]*Worker) error {
	route := func(from node, to *Worker) error {
		address := nativeAddress
		if to != nil {
			address = to.address
		}
		// Ahead of kube-proxy, whose priority is -100.
		return replaceTable(ctx, from, routeTable,
			fmt.Sprintf("chain api { type nat hook prerouting priority -110; ip daddr 10.96.0.1 tcp dport 443 dnat to %s:6443; };", address))
	}
	for _, w := range c.Workers() {
		if w.IsOn() {
			if err := route(w.node, routes[w.Name]); err != nil {
				return err
			}
		}
	}
	return route(c.node, routes[FirstNode])
}

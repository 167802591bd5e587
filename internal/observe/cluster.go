package observe

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// clusterLifetime is the least time between two looks at a node or at the API servers.
const clusterLifetime = 4 * time.Second

// gatherCluster looks at the nodes of leaders that stopped renewing, and at the API servers.
// A narrow install or a namespace's owner may read neither, and the rules then go on without.
func (in *Investigator) gatherCluster(s *snapshot.Snapshot, e *snapshot.Election) {
	nodes := s.SuspectNodes(e)
	lifetime := clusterLifetime
	if e.State != snapshot.Led {
		lifetime = max(lifetime, vacancyLifetime(s, e))
	}
	for _, name := range nodes {
		heard := retain(in.fetches, name, func(context.Context) *kubeletLease { return &kubeletLease{} })
		report, _ := fetch(in, s, name, lifetime, timed(func(ctx context.Context) (snapshot.NodeReport, error) {
			return in.reader.nodeReport(ctx, name, heard), nil
		}))
		// A single look is timed by the API server's clock.
		if e.History.Dated && !report.Heard.IsZero() {
			report.Unheard = s.Clock.Now.Sub(report.Heard)
		}
		s.Evidence.Nodes[name] = report
	}
	if len(nodes) > 0 || slices.ContainsFunc(s.Guard.Status.Losses, s.FreshLocalStall) {
		s.Evidence.APIServers, _ = fetch(in, s, apiServerIdentity, lifetime, timed(func(ctx context.Context) ([]snapshot.APIServer, error) {
			return in.reader.apiServers(ctx), nil
		}))
	}
}

// kubeletLease is a node's Lease as last read, and since when it has been so.
type kubeletLease struct {
	record lock.Record
	since  time.Time
}

func (l Live) nodeReport(ctx context.Context, name string, last *kubeletLease) (report snapshot.NodeReport) {
	node, err := l.LiveNode(ctx, name)
	if err != nil {
		return report
	}
	report.Node = node
	leases, err := l.listLeases(ctx, corev1.NamespaceNodeLease, metav1.ListOptions{FieldSelector: metav1.ObjectNameField + "=" + name})
	if err != nil || len(leases) == 0 {
		return report
	}
	if last.since.IsZero() || !last.record.Equal(leases[0].Record) {
		*last = kubeletLease{leases[0].Record, time.Now()}
	}
	report.Heard, report.Unheard = leases[0].WrittenBy, time.Since(last.since)
	return report
}

func (l Live) apiServers(ctx context.Context) (servers []snapshot.APIServer) {
	leases, _ := l.listLeases(ctx, metav1.NamespaceSystem, metav1.ListOptions{LabelSelector: apiServerIdentity})
	for i := range leases {
		servers = append(servers, snapshot.APIServer{Host: cmp.Or(leases[i].Labels[corev1.LabelHostname], leases[i].Name), Heard: leases[i].WrittenBy})
	}
	return servers
}

// heldLocks returns the locks that the pods hold, in the namespaces where a controller usually elects.
func (l Live) heldLocks(ctx context.Context, target *workload.Workload, pods []*corev1.Pod, named lock.Key) (held []lock.Key) {
	var locks []lock.Lock
	for _, namespace := range slices.Compact([]string{named.Namespace, target.Namespace, metav1.NamespaceSystem}) {
		leases, _ := l.Leases(ctx, namespace)
		locks = append(locks, leases...)
	}
	for _, l := range append(locks, l.configMapLocks(ctx, target.Namespace)...) {
		// A node's name is no sign: every pod on the host's network has it.
		if slices.ContainsFunc(lock.ParseIdentity(l.Holder()).Pods(pods), func(pod *corev1.Pod) bool {
			return !pod.Spec.HostNetwork || lock.ParseIdentity(l.Holder()).NamesOnly(pod) || l.Name == named.Name
		}) && !slices.Contains(held, l.Key) {
			held = append(held, l.Key)
		}
	}
	return held
}

// configMapLocks reads no ConfigMap's data.
func (l Live) configMapLocks(ctx context.Context, namespace string) (locks []lock.Lock) {
	body, err := l.Client.CoreV1().RESTClient().Get().Namespace(namespace).Resource(lock.Key{Kind: v1alpha1.KindConfigMap}.Resource().Resource).
		SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1").DoRaw(ctx)
	var list metav1.PartialObjectMetadataList
	if err != nil || json.Unmarshal(body, &list) != nil {
		return nil
	}
	for i := range list.Items {
		locks = append(locks, lock.FromConfigMap(&corev1.ConfigMap{ObjectMeta: list.Items[i].ObjectMeta}))
	}
	return locks
}

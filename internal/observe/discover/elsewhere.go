package discover

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// addHoldersElsewhere adds the workloads of other namespaces that may hold a lock in this one, as cert-manager does in
// kube-system, and their guards. It asks only if some holder fits no workload here, and goes on without what it may not list.
func (inv *inventory) addHoldersElsewhere(ctx context.Context, namespace string) {
	var hosts []string
	for key := range inv.expiring {
		host := lock.ParseIdentity(inv.expiring[key].Record.Holder).Host
		if host != "" && !slices.ContainsFunc(inv.workloads, func(w *workload.Workload) bool { return mayName(w, host) }) {
			hosts = append(hosts, host)
		}
	}
	if len(hosts) == 0 {
		return
	}
	others := metav1.ListOptions{FieldSelector: "metadata.namespace!=" + namespace}
	found := make([][]*workload.Workload, len(workloadLists))
	forEach(workloadLists, func(i int, list workloadList) { found[i], _ = list(ctx, inv.Cluster, metav1.NamespaceAll, others) })
	guardsRead := map[string]bool{}
	for _, w := range slices.Concat(found...) {
		if !slices.ContainsFunc(hosts, func(host string) bool { return mayName(w, host) }) {
			continue
		}
		if inv.workloads = append(inv.workloads, w); !guardsRead[w.Namespace] {
			guards, err := inv.listGuards(ctx, w.Namespace)
			inv.unseen.goOnWithout(err)
			inv.guards, guardsRead[w.Namespace] = append(inv.guards, guards...), true
		}
	}
}

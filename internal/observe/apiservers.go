package observe

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/observe/watch"
)

const apiServerIdentity = "apiserver.kubernetes.io/identity=kube-apiserver"

// apiServerWatch follows the identity Lease that each API server renews through its own connection to etcd.
type apiServerWatch struct {
	leases func(context.Context) ([]lock.Lock, error)

	mu    sync.Mutex
	heard map[string]heard
}

// mayFence reports whether the target has a leader, or may get one, that could be fenced.
func mayFence(s *snapshot.Snapshot) bool {
	return slices.ContainsFunc(s.Elections, func(e *snapshot.Election) bool {
		return s.SideEffects(e.Container) == v1alpha1.SideEffectsKubernetesOnly &&
			(e.LastSeen != nil && e.LastSeen.Fenceable || slices.ContainsFunc(s.Pods, workload.Stretched))
	})
}

// apiServers returns each API server's heartbeats, or nil if they cannot be watched. Then nobody is fenced.
func (w *Watched) apiServers(ctx context.Context) (servers []lock.Heartbeats, versions []string) {
	query := watch.Query{Client: w.Client.CoordinationV1().RESTClient(), Resource: "leases", Namespace: metav1.NamespaceSystem, Labels: apiServerIdentity}
	a := retain(w.watches, query, func(life context.Context) *apiServerWatch {
		a := &apiServerWatch{heard: map[string]heard{}}
		a.leases = watch.Start(life, query, lock.FromLease, a.sawLease, w.wake).Views
		return a
	})
	leases, err := a.leases(ctx)
	if err != nil {
		return nil, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	servers = make([]lock.Heartbeats, len(leases))
	for i := range leases {
		servers[i] = a.heard[leases[i].Name].heartbeats
	}
	return servers, versionsOf(leases)
}

func versionsOf(leases []lock.Lock) (versions []string) {
	for i := range leases {
		versions = append(versions, leases[i].ResourceVersion)
	}
	return versions
}

// HeardAPIServersInTime checks a watch of their Leases, which shows old heartbeats as new while it lags and as it catches up.
func (l Live) HeardAPIServersInTime(ctx context.Context, watched snapshot.APIHealth) (bool, error) {
	leases, err := l.listLeases(ctx, metav1.NamespaceSystem, metav1.ListOptions{LabelSelector: apiServerIdentity})
	if err != nil || len(leases) == 0 {
		return false, err
	}
	byRenewal := func(a, b lock.Lock) int { return a.Record.Renewed.Compare(b.Record.Renewed) }
	spread := slices.MaxFunc(leases, byRenewal).Record.Renewed.Sub(slices.MinFunc(leases, byRenewal).Record.Renewed)
	return spread <= lock.MaxAPIServerGap && slices.Equal(versionsOf(leases), watched.ServerVersions), nil
}

func (a *apiServerWatch) sawLease(change watch.Change[lock.Lock]) {
	a.mu.Lock()
	defer a.mu.Unlock()
	name := change.View.Name
	server := a.heard[name]
	if !change.Relisted && !change.View.Record.Equal(server.lease) {
		server.heartbeats = server.heartbeats.Next(time.Now(), lock.MaxAPIServerGap)
	}
	server.lease = change.View.Record
	if a.heard[name] = server; change.Deleted {
		delete(a.heard, name)
	}
}

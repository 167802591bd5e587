package observe

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/observe/watch"
)

// DepartedFor is how long a deleted pod's last report is kept: the kubelet reports an exit just before the pod goes.
const DepartedFor = 30 * time.Second

// Watched is one guard's Source. Its first read of anything starts a watch on exactly that,
// and wake is called whenever something changes that could change a judgement.
type Watched struct {
	Live
	logs    *LogReader
	wake    func()
	watches *retained
	api     func() snapshot.APIHealth
	// sightings are those of the last snapshot, by the UID of their lock.
	sightings map[types.UID]*v1alpha1.Sighting

	mu       sync.Mutex
	departed []departure
}

type departure struct {
	pod *corev1.Pod
	at  time.Time
}

// NewWatched returns a Source whose watches end with ctx.
func NewWatched(ctx context.Context, live Live, logs *LogReader, wake func()) *Watched {
	return &Watched{Live: live, logs: logs, wake: wake, watches: newRetained(ctx)}
}

// Snapshot looks at the guard's target, and ends the watches that it did not need.
func (w *Watched) Snapshot(ctx context.Context, guard *v1alpha1.LeaseGuard, api func() snapshot.APIHealth) (*snapshot.Snapshot, error) {
	w.api = api
	s, err := Take(ctx, w, guard, time.Now)
	if err != nil {
		return nil, err
	}
	if mayFence(s) {
		s.API.Servers, s.API.ServerVersions = w.apiServers(ctx)
	}
	w.watches.sweep()
	w.sightings = map[types.UID]*v1alpha1.Sighting{}
	for _, e := range s.Elections {
		w.sightings[e.UID] = e.LastSeen
	}
	return s, nil
}

// APIHealth implements Source.
func (w *Watched) APIHealth() snapshot.APIHealth { return w.api() }

// LastSeen implements Source.
func (w *Watched) LastSeen(lockUID types.UID) *v1alpha1.Sighting { return w.sightings[lockUID] }

func mirror[T watch.Object, V any](ctx context.Context, w *Watched, query watch.Query, view func(T) V, changed func(watch.Change[V])) ([]V, error) {
	return retain(w.watches, query, func(life context.Context) *watch.Mirror[T, V] {
		return watch.Start(life, query, view, changed, w.wake)
	}).Views(ctx)
}

// single mirrors one named object. It returns the zero V if there is none.
func single[T watch.Object, V any](ctx context.Context, w *Watched, query watch.Query, view func(T) V) (found V, err error) {
	views, err := mirror(ctx, w, query, view, func(watch.Change[V]) { w.wake() })
	if len(views) > 0 {
		found = views[0]
	}
	return found, err
}

// Workload implements Source.
func (w *Watched) Workload(ctx context.Context, namespace string, ref v1alpha1.TargetReference) (*workload.Workload, error) {
	query := watch.Query{Client: w.Client.AppsV1().RESTClient(), Resource: ref.Kind.Resource(), Namespace: namespace, Name: ref.Name}
	switch ref.Kind {
	case v1alpha1.KindDeployment:
		return single(ctx, w, query, workload.FromDeployment)
	case v1alpha1.KindStatefulSet:
		return single(ctx, w, query, workload.FromStatefulSet)
	case v1alpha1.KindDaemonSet:
		return single(ctx, w, query, workload.FromDaemonSet)
	case v1alpha1.KindPod:
		query.Client = w.Client.CoreV1().RESTClient()
		return single(ctx, w, query, workload.FromPod)
	}
	return nil, fmt.Errorf("unknown kind of workload %q", ref.Kind)
}

// Pods implements Source.
func (w *Watched) Pods(ctx context.Context, namespace string, selector labels.Selector) (current, departed []*corev1.Pod, err error) {
	query := watch.Query{Client: w.Client.CoreV1().RESTClient(), Resource: "pods", Namespace: namespace, Labels: selector.String()}
	current, err = mirror(ctx, w, query, workload.TrimPod, func(change watch.Change[*corev1.Pod]) {
		if change.Deleted {
			w.recentDepartures(change.View)
		}
		w.wake()
	})
	return current, w.recentDepartures(), err
}

// recentDepartures adds the pods to those that left a moment ago, and returns them all.
func (w *Watched) recentDepartures(add ...*corev1.Pod) []*corev1.Pod {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.departed = slices.DeleteFunc(w.departed, func(d departure) bool { return time.Since(d.at) > DepartedFor })
	for _, pod := range add {
		w.departed = append(w.departed, departure{pod, time.Now()})
	}
	pods := make([]*corev1.Pod, len(w.departed))
	for i, d := range w.departed {
		pods[i] = d.pod
	}
	return pods
}

// Pod implements Source.
func (w *Watched) Pod(ctx context.Context, namespace, name string) (*corev1.Pod, error) {
	return single(ctx, w, watch.Query{Client: w.Client.CoreV1().RESTClient(), Resource: "pods", Namespace: namespace, Name: name}, workload.TrimPod)
}

// Node implements Source.
func (w *Watched) Node(ctx context.Context, name string) (workload.Node, error) {
	node, err := single(ctx, w, watch.Query{Client: w.Client.CoreV1().RESTClient(), Resource: "nodes", Name: name}, workload.FromNode)
	node.Name = name
	return node, err
}

// Lock implements Source.
func (w *Watched) Lock(ctx context.Context, key lock.Key) (lock.Lock, lock.History, error) {
	return w.Tracker(key).read(ctx, w.Live, w.api())
}

// Tracker returns what follows a lock.
func (w *Watched) Tracker(key lock.Key) *Tracker {
	return retain(w.watches, key, func(life context.Context) *Tracker { return track(life, w.Client, key, w.wake) })
}

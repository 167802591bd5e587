//go:build bench

package bench

import (
	"context"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/test/fixture"
)

// handover is one change of leader, as watches on pods and Leases saw it.
type handover struct {
	fixture.Workload
	pod types.UID
	// run tells the leader's exit from an earlier one that the pod still shows.
	run    int32
	holder string
	// ended is just before the kill, or when a rollout deleted the pod.
	ended, reported, released, succeeded time.Time
}

func (h handover) gap() time.Duration { return h.succeeded.Sub(h.ended) }

type handoverWatcher struct {
	mu        sync.Mutex
	handovers []*handover
}

func watchHandovers(ctx context.Context, config *rest.Config) (*handoverWatcher, error) {
	w := &handoverWatcher{}
	factory := informers.NewSharedInformerFactoryWithOptions(kubernetes.NewForConfigOrDie(config), 0, informers.WithNamespace(failoverNamespace))
	for _, informer := range []cache.SharedIndexInformer{factory.Core().V1().Pods().Informer(), factory.Coordination().V1().Leases().Informer()} {
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: w.saw}); err != nil {
			return nil, err
		}
	}
	factory.Start(ctx.Done())
	return w, nil
}

func (w *handoverWatcher) saw(_, object any) {
	now := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	first := func(at *time.Time, happened bool) {
		if happened && at.IsZero() {
			*at = now
		}
	}
	for _, h := range w.handovers {
		switch object := object.(type) {
		case *corev1.Pod:
			if object.UID == h.pod {
				exit, exited := workload.LastExit(object, fixture.ContainerName)
				first(&h.ended, object.DeletionTimestamp != nil)
				first(&h.reported, exited && exit.Index == h.run)
			}
		case *coordinationv1.Lease:
			if object.Name == h.Lock.Name && h.succeeded.IsZero() {
				holder := lock.FromLease(object).Holder()
				first(&h.released, holder == "")
				first(&h.succeeded, holder != "" && holder != h.holder)
			}
		}
	}
}

func (w *handoverWatcher) follow(h *handover) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.handovers = append(w.handovers, h)
}

func (w *handoverWatcher) read(h *handover) handover {
	w.mu.Lock()
	defer w.mu.Unlock()
	return *h
}

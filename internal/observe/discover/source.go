package discover

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/observe"
)

// source is one target's observe.Source. Its first look is served from the inventory, and later ones are live.
type source struct {
	observe.Live
	inventory *inventory
	target    target
	locks     map[lock.Key]snapshot.TrackedLock
	again     bool
}

func newSource(inv *inventory, t target) *source {
	return &source{Live: inv.live, inventory: inv, target: t, locks: map[lock.Key]snapshot.TrackedLock{}}
}

// now is when the present look was taken: a lock does not age while the survey is busy with others.
func (s *source) now() time.Time {
	if s.again {
		return s.inventory.clock.now()
	}
	return s.inventory.clock.at(s.inventory.listed)
}

// Workload implements observe.Source.
func (s *source) Workload(ctx context.Context, namespace string, ref v1alpha1.TargetReference) (*workload.Workload, error) {
	if w := s.target.workload; w.Namespace == namespace && w.Ref == ref {
		return w, nil
	}
	return s.Live.Workload(ctx, namespace, ref)
}

// Pods implements observe.Source.
func (s *source) Pods(ctx context.Context, namespace string, selector labels.Selector) (current, departed []*corev1.Pod, err error) {
	if s.again {
		return s.Live.Pods(ctx, namespace, selector)
	}
	current, err = s.inventory.selectedPods(ctx, namespace, selector)
	return current, nil, err
}

// Node implements observe.Source. The owner of a namespace may seldom read nodes, and is then told what the pods show.
func (s *source) Node(ctx context.Context, name string) (workload.Node, error) {
	node, err := s.Live.Node(ctx, name)
	if apierrors.IsForbidden(err) {
		return workload.Node{Name: name, State: workload.NodeReady}, s.inventory.unseen.tolerate(err)
	}
	return node, err
}

// Kubelets implements observe.Source. A kubelet that may not be asked about has not been heard, and so proves nothing.
func (s *source) Kubelets(ctx context.Context, node string, gone types.UID) ([]lock.Kubelet, error) {
	kubelets, err := s.Live.Kubelets(ctx, node, gone)
	// A node that is known may be lost, and then nothing should suggest that the holder is about to stop.
	if apierrors.IsForbidden(err) && node == lock.AnyNode {
		return []lock.Kubelet{{State: workload.NodeReady}}, s.inventory.unseen.tolerate(err)
	}
	return kubelets, err
}

// Lock implements observe.Source.
func (s *source) Lock(ctx context.Context, key lock.Key) (current lock.Lock, history lock.History, err error) {
	current, listed := s.inventory.expiring[key]
	if s.again || !listed {
		if current, _, err = s.Live.Lock(ctx, key); err != nil {
			return current, history, err
		}
	}
	history = firstSight(current, s.now(), time.Now())
	if before, followed := s.locks[key]; followed {
		history = nextSight(before.History, before.Lock, current, s.now())
	}
	s.locks[key] = snapshot.TrackedLock{Lock: current, History: history}
	return current, history, nil
}

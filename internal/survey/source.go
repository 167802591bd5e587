package survey

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/lock"
	"leaseguard.io/leaseguard/internal/observe"
	"leaseguard.io/leaseguard/internal/workload"
)

// source is one target's observe.Source. Its first look is served from the inventory, and later ones are live.
type source struct {
	observe.Live
	inventory *inventory
	target    target
	trails    map[lock.Key]trail
	again     bool
}

func newSource(inv *inventory, t target) *source {
	return &source{Live: inv.live, inventory: inv, target: t, trails: map[lock.Key]trail{}}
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
func (s *source) Node(ctx context.Context, name string) (workload.NodeState, error) {
	state, err := s.Live.Node(ctx, name)
	if !apierrors.IsForbidden(err) {
		return state, err
	}
	// Only the node can say whether a holder that vanished from it is dead.
	pods := s.inventory.podsOf(ctx, s.target.workload)
	for _, stored := range s.target.guard.Status.Locks {
		if seen := stored.LastSeen; seen != nil && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == seen.PodUID }) {
			return state, err
		}
	}
	return workload.NodeReady, s.inventory.unseen.tolerate(err)
}

// Lock implements observe.Source.
func (s *source) Lock(ctx context.Context, key lock.Key) (current lock.Lock, history lock.History, err error) {
	seen, listed := s.inventory.expiring[key]
	if s.again || !listed {
		if seen, err = s.inventory.sight(ctx, key); err != nil {
			return current, history, err
		}
	}
	t, followed := s.trails[key]
	if followed {
		t = t.next(seen, s.now())
	} else {
		t = startTrail(seen, s.now(), time.Now())
	}
	s.trails[key] = t
	return t.Lock, t.history, nil
}

package act

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/observe"
)

// secondLook repeats the observation of one lock with live reads. The guard, its workload and
// the lock are read at once. Pods are read after the lock, so that their status is at least as recent.
type secondLook struct {
	observe.Live
	cached  *snapshot.Snapshot
	decided *snapshot.Election

	guard  func() (*v1alpha1.LeaseGuard, error)
	target func() (*workload.Workload, error)
	held   func() (lock.Lock, error)
	// podsAsked is when pods were last asked for.
	podsAsked time.Time
}

// ahead starts a read, and returns the wait for it. That is no mutex, which would stop the simulation's clock.
func ahead[T any](read func() (T, error)) func() (T, error) {
	var value T
	var err error
	var reading sync.WaitGroup
	reading.Go(func() { value, err = read() })
	return func() (T, error) {
		reading.Wait()
		return value, err
	}
}

func (w Writer) secondLook(ctx context.Context, cached *snapshot.Snapshot, decided *snapshot.Election) *secondLook {
	name, target, key := client.ObjectKeyFromObject(cached.Guard), cached.Guard.Spec.TargetRef, decided.Key
	return &secondLook{
		Live: w.Live, cached: cached, decided: decided,
		guard: ahead(func() (*v1alpha1.LeaseGuard, error) {
			guard := &v1alpha1.LeaseGuard{}
			return guard, w.Direct.Get(ctx, name, guard)
		}),
		target: ahead(func() (*workload.Workload, error) { return w.Live.Workload(ctx, name.Namespace, target) }),
		held: ahead(func() (lock.Lock, error) {
			held, _, err := w.Live.Lock(ctx, key)
			return held, err
		}),
	}
}

func (l *secondLook) take(ctx context.Context) (*snapshot.Snapshot, *snapshot.Election, error) {
	guard, err := l.guard()
	if err != nil {
		return nil, nil, staleIfChanged(err)
	}
	if guard.UID != l.cached.Guard.UID || guard.Generation != l.cached.Guard.Generation || guard.Paused() {
		return nil, nil, ErrStale
	}
	// The decision's own sighting is all that counts.
	for i := range guard.Status.Locks {
		guard.Status.Locks[i].LastSeen = nil
	}
	// A member of a family that the decision found needs no new search.
	for _, e := range l.cached.Elections {
		guard.Status.Locks = append(guard.Status.Locks, v1alpha1.LockStatus{Kind: e.Kind, Namespace: e.Namespace, Name: e.Name})
	}
	s, err := observe.Take(ctx, l, guard, time.Now, l.decided.Key)
	if err != nil {
		return nil, nil, err
	}
	if len(s.Elections) != 1 || s.Elections[0].UID != l.decided.UID || !s.Elections[0].Record.Equal(l.decided.Record) {
		return nil, nil, ErrStale
	}
	e := s.Elections[0]
	s.Evidence, s.Elections = l.cached.Evidence, slices.Clone(l.cached.Elections)
	s.Elections[slices.Index(s.Elections, l.decided)] = e
	return s, e, nil
}

// APIHealth implements observe.Source.
func (l *secondLook) APIHealth() snapshot.APIHealth { return l.cached.API }

// LastSeen implements observe.Source.
func (l *secondLook) LastSeen(types.UID) *v1alpha1.Sighting { return l.decided.LastSeen }

// Claims implements observe.Source. What a log said of this term stays true.
func (l *secondLook) Claims(context.Context, *snapshot.Snapshot, *snapshot.Election) lock.Claims {
	return l.decided.ExitEvidence.Claims
}

// Recall implements observe.Source. Only the watches know the past.
func (l *secondLook) Recall(context.Context, *snapshot.Snapshot, *snapshot.Election) lock.Watched {
	return l.decided.ExitEvidence.Watched
}

// Kubelets implements observe.Source. What they were heard to do stays true, but it holds only for the pod that it was about.
func (l *secondLook) Kubelets(ctx context.Context, node string, gone types.UID) ([]lock.Kubelet, error) {
	before := l.decided.ExitEvidence.Holder
	if l.decided.Shape == lock.ForLife {
		before = l.decided.OwnerEvidence.Holder
	}
	if before.LastSeen != nil && before.LastSeen.PodUID != gone || before.LastSeen == nil && l.decided.UID != gone || !slices.Contains(before.NodesInDoubt(), node) {
		return nil, ErrStale
	}
	if node == lock.AnyNode {
		return before.Kubelets, nil
	}
	kubelets, err := l.Live.Kubelets(ctx, node, gone)
	if i := slices.IndexFunc(before.Kubelets, func(k lock.Kubelet) bool { return k.Name == node }); i >= 0 {
		kubelets[0].Heard = before.Kubelets[i].Heard
	}
	return kubelets, err
}

// Workload implements observe.Source. The early read serves once: the holder's StatefulSet may be the target, and is read anew.
func (l *secondLook) Workload(ctx context.Context, namespace string, ref v1alpha1.TargetReference) (*workload.Workload, error) {
	if target := l.target; target != nil && ref == l.cached.Guard.Spec.TargetRef {
		l.target = nil
		return target()
	}
	return l.Live.Workload(ctx, namespace, ref)
}

// Lock implements observe.Source, for the one lock.
func (l *secondLook) Lock(context.Context, lock.Key) (lock.Lock, lock.History, error) {
	held, err := l.held()
	return held, l.decided.History, err
}

// Pods implements observe.Source. A pod that the cache still had may have gone since.
func (l *secondLook) Pods(ctx context.Context, namespace string, selector labels.Selector) (current, departed []*corev1.Pod, err error) {
	current, err = l.currentPods(ctx, namespace, selector)
	gone := slices.DeleteFunc(slices.Clone(l.cached.Selected), func(pod *corev1.Pod) bool { return lock.WithUID(current, pod.UID) != nil })
	return current, slices.Concat(l.cached.Departed, gone), err
}

// currentPods makes no list where the proof is about one pod alone. For a live list the API server
// waits for its cache, or goes through the whole namespace in etcd.
func (l *secondLook) currentPods(ctx context.Context, namespace string, selector labels.Selector) ([]*corev1.Pod, error) {
	held, err := l.held()
	if err != nil {
		return nil, err
	}
	if _, podOwned := held.OwnerPod(); held.Shape == lock.ForLife && podOwned {
		// Its owner is read by name.
		return l.cached.Selected, nil
	}
	seen := l.decided.LastSeen
	if seen == nil || !seen.RandomName {
		l.podsAsked = time.Now()
		current, _, err := l.Live.Pods(ctx, namespace, selector)
		return current, err
	}
	current := slices.DeleteFunc(slices.Clone(l.cached.Selected), func(pod *corev1.Pod) bool { return pod.Name == seen.Pod })
	holder, err := l.Pod(ctx, namespace, seen.Pod)
	if holder != nil && selector.Matches(labels.Set(holder.Labels)) {
		current = append(current, holder)
	}
	return current, err
}

// Pod implements observe.Source.
func (l *secondLook) Pod(ctx context.Context, namespace, name string) (*corev1.Pod, error) {
	l.podsAsked = time.Now()
	return l.Live.Pod(ctx, namespace, name)
}

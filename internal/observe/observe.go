// Package observe turns the cluster into a snapshot. It only reads.
package observe

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/machine"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// Source reads objects, from watches or live. Nil or Absent means that the API server said so: any doubt is an error.
type Source interface {
	Workload(ctx context.Context, namespace string, ref v1alpha1.TargetReference) (*workload.Workload, error)
	Pods(ctx context.Context, namespace string, selector labels.Selector) (current, departed []*corev1.Pod, err error)
	Pod(ctx context.Context, namespace, name string) (*corev1.Pod, error)
	Node(ctx context.Context, name string) (workload.Node, error)
	// LiveNode is Node, never from a watch.
	LiveNode(ctx context.Context, name string) (workload.Node, error)
	// Kubelets returns the kubelet of a node, or of every node for lock.AnyNode, as heard since the first call with this UID:
	// that of the pod that is gone, or of its lock if the pod was never seen.
	Kubelets(ctx context.Context, node string, gone types.UID) ([]lock.Kubelet, error)
	// APIHealth is how the reader's own calls have fared.
	APIHealth() snapshot.APIHealth
	// LastSeen returns the sighting of a lock's holder that the look before this one ended with, or nil.
	LastSeen(lockUID types.UID) *v1alpha1.Sighting
	// Claims returns what the candidates' logs have shown of a Lease's present term.
	Claims(ctx context.Context, s *snapshot.Snapshot, e *snapshot.Election) lock.Claims
	// TargetMayRead reports whether a lock in another namespace may be reported in the target's.
	TargetMayRead(ctx context.Context, s *snapshot.Snapshot, key lock.Key) (bool, error)
	// Recall returns what watching has shown of a Lease's holder.
	Recall(ctx context.Context, s *snapshot.Snapshot, e *snapshot.Election) lock.Watched
	Lock(ctx context.Context, key lock.Key) (lock.Lock, lock.History, error)
	// Machines returns those that a kubeadm bootstrap controller serves.
	Machines(ctx context.Context, guard *v1alpha1.LeaseGuard, scope MachineScope) ([]machine.Machine, error)
	// SearchLeases returns the Leases of a profile's family that the target's pods held when they were last listed.
	SearchLeases(ctx context.Context, s *snapshot.Snapshot, match profile.Match) ([]lock.Key, error)
}

// Take looks at a guard's target. Given keys, it looks at those of its locks alone.
func Take(ctx context.Context, source Source, guard *v1alpha1.LeaseGuard, now func() time.Time, only ...lock.Key) (*snapshot.Snapshot, error) {
	s := &snapshot.Snapshot{Guard: guard, Clock: &snapshot.Clock{Now: now()}, API: source.APIHealth()}
	var err error
	if s.Workload, err = source.Workload(ctx, guard.Namespace, guard.Spec.TargetRef); err != nil {
		return nil, fmt.Errorf("reading %s: %w", guard.Spec.TargetRef, err)
	}
	if s.Workload == nil {
		s.Problem = &snapshot.Problem{
			Reason: v1alpha1.ReadyTargetNotFound, Message: fmt.Sprintf("%s does not exist in namespace %s.", guard.Spec.TargetRef, guard.Namespace),
		}
		return s, nil
	}
	if s.Elections, err = resolveElections(ctx, source, s, len(only) > 0); err != nil {
		return nil, err
	}
	// Neither a mistake in its spec nor a lock that may not be read holds up the undo of a guard on its way out.
	if guard.DeletionTimestamp != nil {
		s.Problem = nil
	}
	if len(only) > 0 {
		s.Elections = slices.DeleteFunc(s.Elections, func(e *snapshot.Election) bool { return !slices.Contains(only, e.Key) })
	}
	// Locks are read before pods, so that a pod's status is at least as recent as the lock that names it.
	if err := readLocks(ctx, source, s); err != nil {
		return nil, err
	}
	if err := readPods(ctx, source, s); err != nil {
		return nil, err
	}
	if err := hideForeignHolders(ctx, source, s); err != nil {
		return nil, err
	}
	for _, e := range s.Elections {
		if err := readHolder(ctx, source, s, e); err != nil {
			return nil, fmt.Errorf("reading the holder of %s: %w", e.Key, err)
		}
	}
	s.Clock.Now, s.API = now(), source.APIHealth()
	s.Assess()
	return s, nil
}

func readLocks(ctx context.Context, source Source, s *snapshot.Snapshot) error {
	var readable []*snapshot.Election
	for _, e := range s.Elections {
		current, history, err := source.Lock(ctx, e.Key)
		switch {
		case err == nil:
			e.Lock, e.History, readable = current, history, append(readable, e)
		case s.Guard.DeletionTimestamp == nil || !apierrors.IsForbidden(err):
			return fmt.Errorf("reading %s: %w", e.Key, err)
		}
	}
	s.Elections = readable
	return nil
}

func readPods(ctx context.Context, source Source, s *snapshot.Snapshot) error {
	selector, err := metav1.LabelSelectorAsSelector(s.Workload.Selector)
	if err == nil {
		s.Selected, s.Departed, err = source.Pods(ctx, s.Workload.Namespace, selector)
	}
	if err != nil {
		return fmt.Errorf("reading the pods of %s: %w", s.Workload.Ref, err)
	}
	s.Pods = slices.DeleteFunc(slices.Clone(s.Selected), func(pod *corev1.Pod) bool { return !s.Workload.Owns(pod) })
	return nil
}

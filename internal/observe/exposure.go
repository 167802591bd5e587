package observe

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// hideForeignHolders blanks each lock in another namespace that the target could not read itself. A workload's author chooses
// the flags from which a profile takes a lock's name, and may read the guard's status.
func hideForeignHolders(ctx context.Context, source Source, s *snapshot.Snapshot) error {
	if len(s.Guard.Spec.Locks) > 0 {
		// An administrator named them, or a policy that has made this check itself.
		return nil
	}
	for _, e := range s.Elections {
		if e.Namespace == s.Guard.Namespace || e.Holder() == "" || heldByTarget(s, e) {
			continue
		}
		switch allowed, err := source.TargetMayRead(ctx, s, e.Key); {
		case err != nil:
			return fmt.Errorf("asking whether %s may read %s: %w", s.Workload.Ref, e.Key, err)
		case allowed:
		case snapshot.HasOwnCredentials(&s.Workload.Template.Spec) && s.Guard.DeletionTimestamp == nil:
			// It may well lead with those, so a lock with no holder would be a false report.
			s.Elections, s.Problem = nil, &snapshot.Problem{Reason: v1alpha1.ReadyPermissionDenied, Message: fmt.Sprintf(
				"LeaseGuard does not report on %s, since ServiceAccount %s/%s may not read it. Let that account get it, or name it in spec.locks.",
				e.Key, s.Workload.Namespace, workload.ServiceAccount(&s.Workload.Template.Spec))}
			return nil
		default:
			e.Lock = lock.Lock{Key: e.Key, Shape: lock.Expiring}
			e.History = lock.FirstSight(e.Lock, e.History.Began)
		}
	}
	return nil
}

// heldByTarget reports whether the holder tells the target's owner nothing new.
func heldByTarget(s *snapshot.Snapshot, e *snapshot.Election) bool {
	id, term := lock.ParseIdentity(e.Holder()), s.StoredTerm(e)
	return term != nil && term.PodUID != "" || slices.ContainsFunc(s.Pods, func(pod *corev1.Pod) bool { return id.Is(pod.Name) && workload.RandomlyNamed(pod) })
}

type readerKey struct {
	lock    lock.Key
	account string
}

type readAnswer struct {
	allowed bool
	at      time.Time
}

// TargetMayRead implements Source. The last answer stands while no new one can be had.
func (w *Watched) TargetMayRead(ctx context.Context, s *snapshot.Snapshot, key lock.Key) (bool, error) {
	answer := retain(w.watches, readerKey{key, workload.ServiceAccount(&s.Workload.Template.Spec)}, func(context.Context) *readAnswer { return &readAnswer{} })
	if age := time.Since(answer.at); age >= reachLifetime || !answer.allowed && age >= refusedRetry {
		status, err := w.review(ctx, s.Workload, key, "get")
		if err == nil {
			*answer = readAnswer{status.Allowed, time.Now()}
		} else if answer.at.IsZero() {
			return false, err
		}
	}
	if !answer.allowed {
		s.Clock.RequeueAfter(refusedRetry)
	}
	return answer.allowed, nil
}

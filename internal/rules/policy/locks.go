package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/survey"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// retireAfter is how long ready pods must have left a lock alone for it to count as an earlier version's.
const retireAfter = 30 * time.Second

// locks returns those that the workload's guard is to name: what it names already, and what was found since. It reports the rest.
// They are always named, since a profile would follow flags that nobody has checked.
func (p *planner) locks(r *report, w *survey.Workload, stored *v1alpha1.LeaseGuard) []v1alpha1.LockReference {
	target, search := survey.TargetFor(w.Workload), w.Search
	locks := p.keptLocks(w, stored)
	named := func(key lock.Key) bool { return indexOf(locks, key, w) >= 0 }
	if search == nil {
		if w.Waiting && stored == nil {
			r.about(w, v1alpha1.UnguardedLookupFailed, "LeaseGuard has yet to look for its locks, since other lookups came first. It will try again.")
		}
		return locks
	}
	excess := search.Excess
	for _, ref := range search.Locks {
		key := lock.KeyOf(ref, w.Namespace)
		switch other, taken := p.owners[key]; {
		case named(key):
		case taken && other.Target != target:
			// The guard of one static pod covers its namesakes on other nodes.
			if w.Ref.Kind != v1alpha1.KindPod {
				r.aboutLock(w, key, v1alpha1.UnguardedLockShared, fmt.Sprintf(
					"Guard %s/%s of %s names this lock already, and only one guard may act on it.", other.Namespace, other.guard, other.Ref))
			}
		case len(locks) == v1alpha1.MaxLocks:
			excess = true
		default:
			locks = append(locks, ref)
		}
	}
	for _, key := range search.Denied {
		if p.accounted.Insert(key); !named(key) {
			r.aboutLock(w, key, v1alpha1.UnguardedLockNotWritable, fmt.Sprintf(
				"ServiceAccount %s may not write this lock, so a policy will not point LeaseGuard at it. Run `kubectl leaseguard doctor %s`. If the controller has other credentials, write its guard by hand.",
				workload.ServiceAccount(&w.Template.Spec), w.KubectlArgs()))
		}
	}
	switch {
	case excess:
		r.about(w, v1alpha1.UnguardedTooManyLocks, fmt.Sprintf("A guard names at most %d locks, and this workload has more. Those go unwatched.", v1alpha1.MaxLocks))
	case len(locks) > 0:
		// A lock that the guard has kept may be the missing one, between two holders.
		if search.NotFound != "" && w.Settled && len(locks) <= len(search.Locks) {
			r.about(w, v1alpha1.UnguardedLockUnknown, fmt.Sprintf(
				"Its guard lacks the lock of %s. If that container leads, write the guard by hand, with every lock in spec.locks.", search.NotFound))
		}
	case search.Failure != "":
		r.about(w, v1alpha1.UnguardedLookupFailed, "LeaseGuard could not look for its locks, and will try again: "+search.Failure)
	case search.LockUnknown:
		r.about(w, v1alpha1.UnguardedLockUnknown, fmt.Sprintf(
			"Its settings or its profile say that it elects a leader, but nothing tells which lock is its own. If its pods are running, run `kubectl leaseguard doctor %s`.", w.KubectlArgs()))
	}
	return locks
}

// keptLocks returns those of the guard's locks that it is to go on naming.
func (p *planner) keptLocks(w *survey.Workload, stored *v1alpha1.LeaseGuard) (kept []v1alpha1.LockReference) {
	if stored == nil {
		return nil
	}
	for _, ref := range stored.Spec.Locks {
		key := lock.KeyOf(ref, w.Namespace)
		if p.owners[key].handWritten || p.isRetired(key, w, stored) {
			continue
		}
		// An upgrade may rename a container.
		if workload.Container(&w.Template.Spec, ref.Container) == nil {
			ref.Container = ""
		}
		kept = append(kept, ref)
	}
	return kept
}

// isRetired reports whether an upgrade has left a lock behind: the workload runs well without it, and has other locks or elects no more.
func (p *planner) isRetired(key lock.Key, w *survey.Workload, guard *v1alpha1.LeaseGuard) bool {
	s := w.Search
	if s == nil || w.Waiting || s.Failure != "" || s.Excess || p.cluster.TooManyLocks.Has(key.Namespace) || !w.Settled {
		return false
	}
	if indexOf(s.Locks, key, w) >= 0 || slices.Contains(s.Denied, key) {
		return false
	}
	if p.cluster.Held.Has(key) {
		// Istio's locks move from one revision's workload to the next.
		return len(s.Locks) > 0 && p.found.Has(key)
	}
	elected := meta.FindStatusCondition(guard.Status.Conditions, v1alpha1.ConditionLeaderElected)
	return s.ElectionOff || elected != nil && elected.Status != metav1.ConditionTrue && p.now.Sub(elected.LastTransitionTime.Time) >= retireAfter && p.passedOver(key, w, guard)
}

// passedOver reports whether the workload has held another lock for longer than it would take to get this one.
// After an outage it takes its locks one by one, and first waits out the duration that is recorded on each.
func (p *planner) passedOver(key lock.Key, w *survey.Workload, guard *v1alpha1.LeaseGuard) bool {
	wait := retireAfter
	for _, l := range guard.Status.Locks {
		if key == keyOfStatus(l) {
			wait += time.Duration(l.LeaseDurationSeconds) * time.Second
		}
	}
	return slices.ContainsFunc(w.Search.Locks, func(ref v1alpha1.LockReference) bool {
		other := lock.KeyOf(ref, w.Namespace)
		term := snapshot.LastTerm(guard.Status.Terms, other)
		return p.cluster.Held.Has(other) && term != nil && !term.Ended && p.now.Sub(cmp.Or(term.Acquired, term.Since).Time) >= wait
	})
}

func keyOfStatus(l v1alpha1.LockStatus) lock.Key {
	return lock.Key{Kind: l.Kind, Namespace: l.Namespace, Name: l.Name}
}

func indexOf(refs []v1alpha1.LockReference, key lock.Key, w *survey.Workload) int {
	return slices.IndexFunc(refs, func(ref v1alpha1.LockReference) bool { return lock.KeyOf(ref, w.Namespace) == key })
}

func foundLocks(cluster *survey.Cluster) sets.Set[lock.Key] {
	found := sets.New[lock.Key]()
	for _, w := range cluster.Workloads {
		if w.Search != nil {
			for _, ref := range w.Search.Locks {
				found.Insert(lock.KeyOf(ref, w.Namespace))
			}
		}
	}
	return found
}

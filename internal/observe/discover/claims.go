package discover

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// reason is why a lock is taken for a workload's.
type reason int

const (
	// heldNow: one of its pods holds the lock, or did until a moment ago.
	heldNow reason = iota
	// heldOnce: a pod that is gone held it. An upgrade may have left it behind.
	heldOnce
	// shapedForLife: it looks like a leader-for-life lock, as some other ConfigMaps do too.
	shapedForLife
)

type claim struct {
	lock.Key
	reason reason
}

// forLifeSuffix ends the names that the Operator SDK gives to leader-for-life locks.
const forLifeSuffix = "-lock"

// claimsByHolder gives each lock to the workload that its holder belongs to.
func (inv *inventory) claimsByHolder(ctx context.Context) map[*workload.Workload][]claim {
	var locks []lock.Lock
	for seen := range maps.Values(inv.expiring) {
		if isHeld(seen) {
			locks = append(locks, seen)
		}
	}
	for _, l := range inv.plain {
		if mayBeForLife(l) {
			locks = append(locks, l)
		}
	}
	var mu sync.Mutex
	claims := map[*workload.Workload][]claim{}
	forEach(locks, func(_ int, l lock.Lock) {
		if w, reason := inv.claimant(ctx, l); w != nil {
			mu.Lock()
			defer mu.Unlock()
			claims[w] = append(claims[w], claim{l.Key, reason})
		}
	})
	return claims
}

func isHeld(l lock.Lock) bool { return l.Record.Holder != "" && l.Record.Duration > 0 }

func mayBeForLife(l lock.Lock) bool {
	_, podOwned := l.OwnerPod()
	return podOwned || len(l.Owners) == 0 && strings.HasSuffix(l.Name, forLifeSuffix)
}

// isLive reports whether an expiring lock has a holder whose lease has not run out.
func (inv *inventory) isLive(l lock.Lock) bool {
	now := inv.clock.at(inv.listed)
	return snapshot.RecordState(l, firstSight(l, now, time.Now()), now) != snapshot.Vacant
}

// claimant returns the workload that a lock's holder belongs to, or nil.
func (inv *inventory) claimant(ctx context.Context, l lock.Lock) (*workload.Workload, reason) {
	if l.Shape == lock.ForLife {
		return inv.claimForLife(ctx, l)
	}
	return inv.claimExpiring(ctx, l)
}

func (inv *inventory) claimExpiring(ctx context.Context, l lock.Lock) (*workload.Workload, reason) {
	id := lock.ParseIdentity(l.Record.Holder)
	var here, elsewhere []*workload.Workload
	for _, w := range inv.names.mayHold(l) {
		if w.Namespace == l.Namespace {
			here = append(here, w)
		} else {
			elsewhere = append(elsewhere, w)
		}
	}
	for _, w := range slices.Concat(here, elsewhere) {
		if len(id.Pods(inv.podsOf(ctx, w))) > 0 {
			return w, heldNow
		}
	}
	switch live := inv.isLive(l); {
	case len(here) == 1 && live:
		return here[0], heldNow
	case len(here) == 1:
		return here[0], heldOnce
	case len(here) == 0 && len(elsewhere) == 1:
		return elsewhere[0], heldOnce
	case live:
		return inv.selectorOf(ctx, l.Namespace, id.Host), heldNow
	}
	return nil, heldOnce
}

func (inv *inventory) claimForLife(ctx context.Context, l lock.Lock) (*workload.Workload, reason) {
	stem, conventional := strings.CutSuffix(l.Name, forLifeSuffix)
	holder := l.Holder()
	var w *workload.Workload
	here := inv.names.inNamespace[l.Namespace]
	if i := slices.IndexFunc(here, func(w *workload.Workload) bool {
		// An Operator SDK project calls its lock NAME-lock and its Deployment NAME, or NAME and a suffix.
		return mayName(w, holder) || holder == "" && strings.HasPrefix(w.Ref.Name+"-", stem+"-")
	}); i >= 0 {
		w = here[i]
	} else if conventional {
		w = inv.selectorOf(ctx, l.Namespace, holder)
	}
	switch {
	case w == nil || !inv.hasNoData(ctx, l.Key):
		return nil, shapedForLife
	case conventional && holder != "":
		return w, heldNow
	}
	return w, shapedForLife
}

func (inv *inventory) hasNoData(ctx context.Context, key lock.Key) bool {
	seen, _, err := inv.live.Lock(ctx, key)
	inv.unseen.goOnWithout(err)
	return seen.Shape == lock.ForLife
}

// selectorOf returns the workload that selects a pod whose name does not tell.
func (inv *inventory) selectorOf(ctx context.Context, namespace, podName string) *workload.Workload {
	here := inv.names.inNamespace[namespace]
	if validation.IsDNS1123Subdomain(podName) != nil || len(here) == 0 {
		return nil
	}
	pod, err := inv.live.Pod(ctx, namespace, podName)
	if inv.unseen.goOnWithout(err); pod == nil {
		return nil
	}
	for _, w := range here {
		if selector, err := metav1.LabelSelectorAsSelector(w.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) && w.Owns(pod) {
			return w
		}
	}
	return nil
}

func referenceTo(key lock.Key, w *workload.Workload, container string) v1alpha1.LockReference {
	ref := v1alpha1.LockReference{Kind: key.Kind, Name: key.Name}
	if key.Namespace != w.Namespace {
		ref.Namespace = key.Namespace
	}
	if len(w.Template.Spec.Containers) > 1 {
		ref.Container = container
	}
	return ref
}

// forgetLeaseContainers prepares references for a guard that is to be stored. That guard would take a container for certain, and release
// the Lease when it exits, while a flag or a variable that names the Lease may be a sidecar's. It finds the container itself.
func forgetLeaseContainers(refs []v1alpha1.LockReference) {
	for i := range refs {
		if refs[i].Kind == v1alpha1.KindLease {
			refs[i].Container = ""
		}
	}
}

func compareKeys(a, b lock.Key) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(b.Kind, a.Kind))
}

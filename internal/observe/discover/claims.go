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
		if seen.Record.Holder != "" && seen.Record.Duration > 0 {
			locks = append(locks, seen)
		}
	}
	for _, l := range inv.plain {
		if _, podOwned := l.OwnerPod(); podOwned || len(l.Owners) == 0 && strings.HasSuffix(l.Name, forLifeSuffix) {
			locks = append(locks, l)
		}
	}
	var mu sync.Mutex
	claims := map[*workload.Workload][]claim{}
	forEach(locks, func(_ int, l lock.Lock) {
		find := inv.claimExpiring
		if l.Shape == lock.ForLife {
			find = inv.claimForLife
		}
		if w, reason := find(ctx, l); w != nil {
			mu.Lock()
			defer mu.Unlock()
			claims[w] = append(claims[w], claim{l.Key, reason})
		}
	})
	return claims
}

func (inv *inventory) claimExpiring(ctx context.Context, l lock.Lock) (*workload.Workload, reason) {
	id := lock.ParseIdentity(l.Record.Holder)
	var here, elsewhere []*workload.Workload
	for _, w := range inv.workloads {
		switch {
		case !mayName(w, id.Host):
		case w.Namespace == l.Namespace:
			here = append(here, w)
		default:
			elsewhere = append(elsewhere, w)
		}
	}
	for _, w := range slices.Concat(here, elsewhere) {
		if len(id.Pods(inv.podsOf(ctx, w))) > 0 {
			return w, heldNow
		}
	}
	now := inv.clock.at(inv.listed)
	live := snapshot.RecordState(l, firstSight(l, now, time.Now()), now) != snapshot.Vacant
	switch {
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
	if i := slices.IndexFunc(inv.workloads, func(w *workload.Workload) bool {
		// An Operator SDK project calls its lock NAME-lock and its Deployment NAME, or NAME and a suffix.
		return w.Namespace == l.Namespace && (mayName(w, holder) || holder == "" && strings.HasPrefix(w.Ref.Name+"-", stem+"-"))
	}); i >= 0 {
		w = inv.workloads[i]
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
	if validation.IsDNS1123Subdomain(podName) != nil || !slices.ContainsFunc(inv.workloads, func(w *workload.Workload) bool { return w.Namespace == namespace }) {
		return nil
	}
	pod, err := inv.live.Pod(ctx, namespace, podName)
	inv.unseen.goOnWithout(err)
	for _, w := range inv.workloads {
		if pod == nil || w.Namespace != namespace {
			continue
		}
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

func compareKeys(a, b lock.Key) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(b.Kind, a.Kind))
}

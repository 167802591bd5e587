package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

const (
	// freshWrite is how old a renewal may be when it is tied to a pod. A deleted pod's token works for ten more seconds,
	// so a deleted pod that made the renewal is still among the departed.
	freshWrite = DepartedFor / 3
	pinRetry   = 5 * time.Second
)

type holderKey struct {
	lock   lock.Key
	holder string
}

type containerKey struct {
	pod       types.UID
	container string
}

// Recall implements Source.
func (w *Watched) Recall(ctx context.Context, s *snapshot.Snapshot, e *snapshot.Election) lock.Watched {
	id, now := lock.ParseIdentity(e.Record.Holder), time.Now()
	watched := lock.Watched{Pods: map[types.UID]lock.PodHistory{}}
	history := func(uid types.UID) *lock.PodHistory {
		return retain(w.watches, containerKey{uid, e.Container}, func(context.Context) *lock.PodHistory { return &lock.PodHistory{} })
	}
	// The holder's pod is remembered for as long as its sighting names it.
	seen := lastSeen(w, s, e)
	if seen != nil {
		known := history(seen.PodUID)
		known.HolderSince = cmp.Or(known.HolderSince, now)
		// A watch may lag, and a pod whose labels were changed leaves the selector's list with its token.
		if seen.Fenceable && !seen.Stopped && known.GoneSeen.IsZero() && lock.WithUID(s.Selected, seen.PodUID) == nil {
			if named, err := w.Live.Pod(ctx, s.Workload.Namespace, seen.Pod); err == nil && (named == nil || named.UID != seen.PodUID) {
				known.GoneSeen = time.Now()
			}
		}
		watched.Pods[seen.PodUID] = *known
	}
	matches, own := id.Pods(s.Selected, s.Departed), w.LastSeen(e.UID)
	newTerm := own == nil || own.Holder != e.Record.Holder || own.Container != e.Container
	// A log ties a holder that names no pod.
	for _, pod := range slices.Concat(s.Selected, s.Departed) {
		claims := slices.ContainsFunc(e.ExitEvidence.Claims.Acquired, func(c lock.Claim) bool { return c.Pod == pod.UID })
		if (claims || seen != nil && seen.Unnamed && seen.PodUID == pod.UID) && lock.WithUID(matches, pod.UID) == nil {
			matches = append(matches, pod)
		}
	}
	for _, pod := range matches {
		known := history(pod.UID)
		// A lagging watch must not make an exit from before the term look recent.
		if e.History.Renewing && newTerm && id.Unique && id.NamesOnly(pod) {
			if live, _ := w.Live.Pod(ctx, pod.Namespace, pod.Name); live != nil {
				*known = known.Next(live, e.Container, now)
			}
		}
		*known = known.Next(pod, e.Container, now)
		watched.Pods[pod.UID] = *known
	}
	if id.Unique && !slices.ContainsFunc(matches, id.NamesOnly) {
		watched.WriterPod = w.pinWriter(ctx, s, e, id)
	}
	return watched
}

// pinWriter ties a hostname_uuid holder to a pod whose hostname others can have, as in a StatefulSet.
// It asks once, while the holder renews: by the time that it has exited, a namesake may stand in its place.
func (w *Watched) pinWriter(ctx context.Context, s *snapshot.Snapshot, e *snapshot.Election, id lock.Identity) types.UID {
	writer := retain(w.watches, holderKey{e.Key, e.Record.Holder}, func(context.Context) *types.UID { return new(types.UID) })
	if *writer == "" && e.History.Renewing && len(id.Pods(s.Selected)) > 0 {
		if *writer = w.onlyLivePod(ctx, s, id, e.History.Changed); *writer == "" {
			s.Clock.RequeueAfter(pinRetry)
		}
	}
	return *writer
}

// onlyLivePod needs a live list, since a lagging watch may not show the writer's pod yet. Any doubt gives no pod.
func (w *Watched) onlyLivePod(ctx context.Context, s *snapshot.Snapshot, id lock.Identity, written time.Time) types.UID {
	selector, err := metav1.LabelSelectorAsSelector(s.Workload.Selector)
	if err != nil || time.Since(written) > freshWrite || id.OnlyLivePod(s.Selected, s.Departed) == nil {
		return ""
	}
	ctx, cancel := context.WithDeadline(ctx, written.Add(freshWrite))
	defer cancel()
	live, _, err := w.Live.Pods(ctx, s.Workload.Namespace, selector)
	if pod := id.OnlyLivePod(live, s.Selected, s.Departed); err == nil && pod != nil {
		return pod.UID
	}
	return ""
}

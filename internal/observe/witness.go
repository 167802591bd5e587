package observe

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/lock"
	"leaseguard.io/leaseguard/internal/snapshot"
)

const (
	// freshWrite is so short that a deleted pod that made the write, on its last ten seconds of a token, is still among the departed.
	freshWrite   = DepartedFor / 3
	witnessRetry = 5 * time.Second
)

type witnessKey struct {
	lock   lock.Key
	holder string
}

// Witness sets SeenIn for each hostname_uuid holder whose hostname other pods can have, as in a StatefulSet.
// It asks once, while the holder renews: by the time that it has exited, a namesake may stand in its place.
func (w *Watched) Witness(ctx context.Context, s *snapshot.Snapshot) {
	for _, e := range s.Elections {
		id := lock.ParseIdentity(e.Record.Holder)
		if e.Kind != v1alpha1.KindLease || !id.Unique {
			continue
		}
		seenIn := retain(w.watches, witnessKey{e.Key, e.Record.Holder}, func(context.Context) *types.UID { return new(types.UID) })
		bearers := id.Pods(s.Selected)
		if *seenIn == "" && e.History.Moving && len(bearers) > 0 && !slices.ContainsFunc(bearers, id.NamesOnly) {
			if *seenIn = w.soleBearer(ctx, s, id, e.History.Changed); *seenIn == "" {
				s.Clock.Recheck(witnessRetry)
			}
		}
		e.SeenIn = *seenIn
	}
}

// soleBearer needs a live list, since a lagging watch may not show the writer's pod yet. Any doubt gives no pod.
func (w *Watched) soleBearer(ctx context.Context, s *snapshot.Snapshot, id lock.Identity, written time.Time) types.UID {
	selector, err := metav1.LabelSelectorAsSelector(s.Workload.Selector)
	if err != nil || time.Since(written) > freshWrite || id.SoleBearer(s.Selected, s.Departed) == nil {
		return ""
	}
	ctx, cancel := context.WithDeadline(ctx, written.Add(freshWrite))
	defer cancel()
	live, _, err := w.Live.Pods(ctx, s.Workload.Namespace, selector)
	if pod := id.SoleBearer(live, s.Selected, s.Departed); err == nil && pod != nil {
		return pod.UID
	}
	return ""
}

package controller

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// placeLifetime keeps a rollout that is blocked, by a pause or a budget, from holding its place for ever.
const placeLifetime = 5 * time.Minute

// brake limits how many targets roll at once, so that one stall does not restart every controller together.
type brake struct {
	limit int

	mu sync.Mutex
	// taken holds when each place was taken. It covers the time before a status shows the rollout.
	taken map[types.NamespacedName]time.Time
}

func newBrake(limit int) *brake {
	return &brake{limit: limit, taken: map[types.NamespacedName]time.Time{}}
}

func rolling(status *v1alpha1.StretchStatus) bool {
	return status.Phase == v1alpha1.PhaseApplying || status.Phase == v1alpha1.PhaseUndoing
}

// take reports whether the guard has a place. The stored phases of all guards carry the count across a restart.
func (b *brake) take(key types.NamespacedName, guards []v1alpha1.LeaseGuard, now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.taken, func(_ types.NamespacedName, at time.Time) bool { return now.Sub(at) >= placeLifetime })
	holders := maps.Clone(b.taken)
	for i := range guards {
		if status := &guards[i].Status.Stretch; rolling(status) && now.Sub(status.Since.Time) < placeLifetime {
			holders[client.ObjectKeyFromObject(&guards[i])] = status.Since.Time
		}
	}
	if _, holds := holders[key]; !holds && len(holders) >= b.limit {
		return false
	}
	b.taken[key] = now
	return true
}

func (b *brake) release(key types.NamespacedName) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.taken, key)
}

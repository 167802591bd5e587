package act

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// slotLifetime keeps a rollout that is blocked, by a pause or a budget, from holding its slot for ever.
const slotLifetime = 5 * time.Minute

// RolloutLimiter limits how many targets roll at once, so that one stall does not restart every controller together.
type RolloutLimiter struct {
	Limit int
	// PlannedLimit holds for the rollouts of planned maintenance, for which a person waits. A lower one has no effect.
	PlannedLimit int
	// Guards lists every guard. Their stored phases carry the count across a restart.
	Guards func() []*v1alpha1.LeaseGuard
	// Wake asks for a pass over a guard, after a delay.
	Wake func(guard types.NamespacedName, after time.Duration)

	mu sync.Mutex
	// taken holds when each slot was taken. It covers the time before a status shows the rollout.
	taken map[types.NamespacedName]time.Time
	// waiting were turned away because of holders, and are woken when one of those is done.
	waiting map[types.NamespacedName]bool
	holders map[types.NamespacedName]time.Time
}

func rolling(status *v1alpha1.StretchStatus) bool {
	return status.Phase == v1alpha1.PhaseApplying || status.Phase == v1alpha1.PhaseUndoing
}

// limit returns how many may roll at once, and the flag that says so.
func (l *RolloutLimiter) limit(planned bool) (count int, flag string) {
	if planned && l.PlannedLimit > l.Limit {
		return l.PlannedLimit, "--max-planned-rollouts"
	}
	return l.Limit, "--max-rollouts"
}

// take reports whether the guard has a slot. If not, it is woken when one may be free.
func (l *RolloutLimiter) take(key types.NamespacedName, planned bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.taken == nil {
		l.taken, l.waiting = map[types.NamespacedName]time.Time{}, map[types.NamespacedName]bool{}
	}
	l.holders = map[types.NamespacedName]time.Time{}
	for _, guard := range l.Guards() {
		if status := &guard.Status.Stretch; rolling(status) {
			l.holders[client.ObjectKeyFromObject(guard)] = status.Since.Time
		}
	}
	maps.Copy(l.holders, l.taken)
	maps.DeleteFunc(l.holders, func(_ types.NamespacedName, since time.Time) bool { return time.Since(since) >= slotLifetime })
	limit, _ := l.limit(planned)
	if _, holds := l.holders[key]; holds || len(l.holders) < limit {
		l.taken[key], l.holders[key] = time.Now(), time.Now()
		// This count may be the first to show that several slots are free.
		if delete(l.waiting, key); len(l.holders) < limit {
			l.wakeWaiting()
		}
		return true
	}
	l.waiting[key] = true
	expiry := slotLifetime
	for _, since := range l.holders {
		expiry = min(expiry, slotLifetime-time.Since(since))
	}
	l.Wake(key, expiry)
	return false
}

// Release frees the guard's slot, if it has one.
func (l *RolloutLimiter) Release(key types.NamespacedName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.taken, key)
	if _, held := l.holders[key]; held {
		delete(l.holders, key)
		l.wakeWaiting()
	}
}

func (l *RolloutLimiter) wakeWaiting() {
	for waiter := range l.waiting {
		l.Wake(waiter, 0)
	}
	clear(l.waiting)
}

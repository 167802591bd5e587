package observe

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"leaseguard.io/leaseguard/internal/model/snapshot"
)

const (
	fetchTimeout    = 15 * time.Second
	fetchTries      = 3
	fetchRetryDelay = 2 * time.Second
	// refusedRetry is how soon a refused fetch is tried again, so that granting the permission is enough.
	refusedRetry = 10 * time.Second
	// forever is the lifetime of evidence that cannot change.
	forever = time.Duration(0)
)

// fetched is the latest result of one background read.
type fetched[V any] struct {
	life context.Context //nolint:containedctx // The read outlives the pass that starts it.

	mu       sync.Mutex
	busy     bool
	at       time.Time
	value    V
	err      error
	failures int
}

// fetch returns evidence without waiting for it, so that a slow log never delays a repair.
// It is read again in the background once it is older than lifetime.
func fetch[K comparable, V any](in *Investigator, s *snapshot.Snapshot, key K, lifetime time.Duration, read func(context.Context) (V, error)) (value V, ok bool) {
	f := retain(in.fetches, key, func(life context.Context) *fetched[V] { return &fetched[V]{life: life} })
	f.mu.Lock()
	defer f.mu.Unlock()

	undecided := f.at.IsZero()
	switch {
	// An API server that has just started refuses everything, so a first refusal is a failure like any other.
	case apierrors.IsForbidden(f.err) && f.failures >= min(2, in.Tries):
		lifetime = refusedRetry
		s.Evidence.Refused = append(s.Evidence.Refused, f.err)
	case f.err != nil && f.failures < in.Tries:
		lifetime, undecided = fetchRetryDelay, true
	case f.err != nil:
		s.Evidence.Failed = append(s.Evidence.Failed, f.err)
	}
	s.Evidence.Pending = s.Evidence.Pending || undecided
	if !f.busy && (f.at.IsZero() || lifetime != forever && s.Clock.ElapsedOrRequeue(f.at, lifetime)) {
		f.busy = true
		go f.refresh(read, s.Clock.Now, in.wake)
	}
	return f.value, !f.at.IsZero() && f.err == nil
}

func (f *fetched[V]) refresh(read func(context.Context) (V, error), asked time.Time, wake func()) {
	began := time.Now()
	value, err := read(f.life)
	f.mu.Lock()
	f.busy, f.at, f.value, f.err = false, asked.Add(time.Since(began)), value, err
	if f.failures++; err == nil {
		f.failures = 0
	}
	f.mu.Unlock()
	wake()
}

// timed gives a read the usual deadline.
func timed[V any](read func(context.Context) (V, error)) func(context.Context) (V, error) {
	return func(ctx context.Context) (V, error) {
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
		return read(ctx)
	}
}

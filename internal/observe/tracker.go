package observe

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/kubernetes"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/observe/watch"
)

// confirmationLifetime is how long a live read vouches for the watch of a silent lock.
const confirmationLifetime = 3 * time.Second

// Tracker follows one lock and keeps its history. A routine renewal only moves its timers.
type Tracker struct {
	wake  func()
	views func(context.Context) ([]lock.Lock, error)

	mu      sync.Mutex
	current lock.Lock
	history lock.History
	// silence and expiry wake a pass unless the holder renews first.
	silence, expiry *time.Timer
	// ahead is the version of a live read that the watch has not caught up with.
	ahead string
	// confirmed is when a live read last agreed with current.
	confirmed time.Time
}

func track(life context.Context, client kubernetes.Interface, key lock.Key, wake func()) *Tracker {
	t := &Tracker{wake: wake, current: lock.Lock{Key: key}, silence: time.AfterFunc(time.Hour, wake), expiry: time.AfterFunc(time.Hour, wake)}
	t.stopTimers()
	context.AfterFunc(life, t.stopTimers)

	query := watch.Query{Resource: key.Resource().Resource, Namespace: key.Namespace, Name: key.Name}
	if key.Kind == v1alpha1.KindLease {
		query.Client = client.CoordinationV1().RESTClient()
		t.views = watch.Start(life, query, lock.FromLease, t.watched, wake).Views
	} else {
		query.Client = client.CoreV1().RESTClient()
		t.views = watch.Start(life, query, lock.FromConfigMap, t.watched, wake).Views
	}
	return t
}

func (t *Tracker) stopTimers() {
	t.silence.Stop()
	t.expiry.Stop()
}

// Current returns the lock as last seen.
func (t *Tracker) Current() (lock.Lock, lock.History) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.current, t.history
}

func (t *Tracker) read(ctx context.Context, live Live, api snapshot.APIHealth) (lock.Lock, lock.History, error) {
	if _, err := t.views(ctx); err != nil {
		return lock.Lock{}, lock.History{}, err
	}
	t.mu.Lock()
	if t.history.Changed.IsZero() {
		t.history = lock.FirstSight(t.current, time.Now())
	}
	seen, expiry := t.current, t.history.Expiry(t.current)
	expired := !time.Now().Before(expiry) && t.confirmed.Before(expiry)
	// During an outage and just after it, a silence is no news, and a read would only overtake the watch.
	settled := !api.HealthySince.IsZero() && time.Since(api.HealthySince) > confirmationLifetime
	silent := settled && !time.Now().Before(t.history.SilentAt()) && time.Now().Before(expiry) && time.Since(t.confirmed) > confirmationLifetime
	doubtful := seen.Record.Holder != "" && (expired || silent)
	t.mu.Unlock()

	// A stalled watch makes nobody stale: only a live read can show that the record has not changed.
	if doubtful {
		asked := time.Now()
		fresh, _, err := live.Lock(ctx, seen.Key)
		if err != nil {
			return lock.Lock{}, lock.History{}, err
		}
		t.mu.Lock()
		if t.current.ResourceVersion == seen.ResourceVersion {
			t.confirmed = asked
			if fresh.ResourceVersion != seen.ResourceVersion {
				t.ahead = fresh.ResourceVersion
				t.advance(fresh, false)
			}
		}
		t.mu.Unlock()
	}
	current, history := t.Current()
	return current, history, nil
}

func (t *Tracker) watched(change watch.Change[lock.Lock]) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ahead != "" && !change.Relisted {
		if order, err := resourceversion.CompareResourceVersion(change.View.ResourceVersion, t.ahead); err == nil && order <= 0 {
			return
		}
	}
	t.ahead = ""
	if change.Deleted {
		change.View = lock.Lock{Key: change.View.Key}
	}
	t.advance(change.View, !change.Relisted)
}

func (t *Tracker) advance(next lock.Lock, contiguous bool) {
	now, before, was := time.Now(), t.current, t.history
	if t.history = lock.FirstSight(next, now); !was.Changed.IsZero() {
		t.history = was.Next(before, next, now, contiguous)
	}
	t.current = next
	if next.Record.Holder == "" {
		t.stopTimers()
	} else {
		t.silence.Reset(t.history.SilentAt().Sub(now))
		t.expiry.Reset(t.history.Expiry(next).Sub(now))
	}
	routine := next.Shape == lock.Expiring && before.UID == next.UID && before.Record.SameTerm(next.Record) &&
		was.Renewing && (was.Period == 0) == (t.history.Period == 0) &&
		now.Sub(was.RenewedAt) < min(t.history.SilenceThreshold(), next.Record.Duration)
	if !routine {
		t.wake()
	}
}

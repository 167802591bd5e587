// Package skew gives an elector a wrong clock.
package skew

import (
	"context"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Lock writes the times that a holder with a wrong clock would.
type Lock struct {
	resourcelock.Interface
	// By is how far the clock is ahead.
	By time.Duration
}

func shifted(record resourcelock.LeaderElectionRecord, by time.Duration) resourcelock.LeaderElectionRecord {
	record.AcquireTime.Time, record.RenewTime.Time = record.AcquireTime.Add(by), record.RenewTime.Add(by)
	return record
}

// Get implements resourcelock.Interface.
func (l Lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err != nil {
		return nil, nil, err
	}
	return new(shifted(*record, -l.By)), raw, nil
}

// Create implements resourcelock.Interface.
func (l Lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.Interface.Create(ctx, shifted(record, l.By))
}

// Update implements resourcelock.Interface.
func (l Lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.Interface.Update(ctx, shifted(record, l.By))
}

package leadership

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const (
	// headStart is long enough for a live replica to poll its Lease at least once.
	headStart = 8 * time.Second
	// maxDeferral ends the wait for a dead replica when one short outage follows another.
	maxDeferral = 2 * headStart
)

var errNotFirst = errors.New("leaving the Lease for a moment to the replica that led before the outage")

// deferringLock is a lock that a standby does not take just after an outage. Only the
// replica that led before it has watched the targets through it, and can say what they survived.
type deferringLock struct {
	resourcelock.Interface
	recovering func() bool
	lastHolder string
	// deferredSince is when this replica first left lastRenewal standing although it could have taken the Lease.
	lastRenewal, deferredSince time.Time
}

func (l *deferringLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != "" {
		if !record.RenewTime.Time.Equal(l.lastRenewal) {
			l.deferredSince = time.Time{}
		}
		l.lastHolder, l.lastRenewal = record.HolderIdentity, record.RenewTime.Time
	}
	return record, raw, err
}

func (l *deferringLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if l.lastHolder != "" && l.lastHolder != l.Identity() && l.recovering() {
		if l.deferredSince = cmp.Or(l.deferredSince, time.Now()); time.Since(l.deferredSince) < maxDeferral {
			return errNotFirst
		}
	}
	err := l.Interface.Update(ctx, record)
	if err == nil {
		l.lastHolder = l.Identity()
	}
	return err
}

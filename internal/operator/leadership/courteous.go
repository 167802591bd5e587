package leadership

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// headStart is long enough for a live replica to poll its Lease at least once.
const headStart = 8 * time.Second

var errNotFirst = errors.New("leaving the Lease for a moment to the replica that led before the outage")

// courteous is a lock that a standby does not take just after an outage. Only the
// replica that led before it has watched the targets through it, and can say what they survived.
type courteous struct {
	resourcelock.Interface
	recovering func() bool
	lastHolder string
}

func (c *courteous) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := c.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != "" {
		c.lastHolder = record.HolderIdentity
	}
	return record, raw, err
}

func (c *courteous) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if c.lastHolder != "" && c.lastHolder != c.Identity() && c.recovering() {
		return errNotFirst
	}
	err := c.Interface.Update(ctx, record)
	if err == nil {
		c.lastHolder = c.Identity()
	}
	return err
}

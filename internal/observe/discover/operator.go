package discover

import (
	"context"
	"fmt"
	"strings"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// handoverTime is how long a standby of LeaseGuard's may take to pick up a Lease that was released.
const handoverTime = 6 * time.Second

// OperatorStopped says what shows that nobody holds LeaseGuard's own Lease, given as namespace/name. It returns "" unless that is certain.
func (c *Cluster) OperatorStopped(ctx context.Context, lease string) (why string, err error) {
	namespace, name, _ := strings.Cut(lease, "/")
	for end := time.Now().Add(handoverTime); ; time.Sleep(pollInterval) {
		l, _, err := c.live.Lock(ctx, lock.Key{Kind: v1alpha1.KindLease, Namespace: namespace, Name: name})
		if err != nil {
			return "", err
		}
		if l.Shape == lock.Absent {
			return fmt.Sprintf("Its Lease %s does not exist.", lease), nil
		}
		now := c.clock.now()
		history := firstSight(l, now, time.Now())
		if snapshot.RecordState(l, history, now) != snapshot.Vacant {
			return "", nil
		}
		if now.Sub(history.Expiry(l)) > handoverTime || time.Now().After(end) {
			return fmt.Sprintf("Its Lease %s was last renewed at %s.", lease, l.Record.Renewed.UTC().Format(time.RFC3339)), nil
		}
	}
}

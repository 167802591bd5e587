package discover

import (
	"context"
	"strings"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
)

// LastRenewal is when a Lease, given as namespace/name, was last renewed. It is zero if there is no such Lease.
func (c *Cluster) LastRenewal(ctx context.Context, lease string) (time.Time, error) {
	namespace, name, _ := strings.Cut(lease, "/")
	l, _, err := c.live.Lock(ctx, lock.Key{Kind: v1alpha1.KindLease, Namespace: namespace, Name: name})
	return l.Record.Renewed, err
}

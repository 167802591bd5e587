package cli

import (
	"context"
	"fmt"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/observe/discover"
)

// operators asks once for each of LeaseGuard's own Leases whether it is still held.
type operators struct {
	cluster *discover.Cluster
	why     map[string]string
	unseen  []string
}

func newOperators(cluster *discover.Cluster) *operators {
	return &operators{cluster: cluster, why: map[string]string{}}
}

// stopped says what shows that nobody maintains the guard's status, or returns "".
func (o *operators) stopped(ctx context.Context, guard *v1alpha1.LeaseGuard) string {
	lease := guard.Status.OperatorLease
	if _, checked := o.why[lease]; !checked && lease != "" {
		var err error
		if o.why[lease], err = o.cluster.OperatorStopped(ctx, lease); err != nil {
			o.unseen = append(o.unseen, fmt.Sprintf("Could not check whether LeaseGuard is running, because its Lease %s cannot be read: %s", lease, err))
		}
	}
	return o.why[lease]
}

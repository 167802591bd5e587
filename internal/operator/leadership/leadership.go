// Package leadership elects the replica of LeaseGuard that acts. Unlike controller-runtime's
// election it does not exit on a loss: an API outage is when LeaseGuard must keep its memory.
package leadership

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"leaseguard.io/leaseguard/internal/operator/apihealth"
)

// A leader that releases on exit works on for up to retry + 2 x renew, which the lease must exceed.
const (
	leaseDuration = 20 * time.Second
	renewDeadline = 8 * time.Second
)

// Elector says whether this replica leads.
type Elector struct {
	attended atomic.Pointer[time.Time]

	mu      sync.Mutex
	term    context.Context //nolint:containedctx // A term is a lifetime, handed on by Term.
	elected []func()
}

// OnElected adds what to call each time that this replica begins to lead. Call it before Campaign or Lead.
func (e *Elector) OnElected(call func()) { e.elected = append(e.elected, call) }

// Lead leads until term ends.
func (e *Elector) Lead(term context.Context) {
	e.mu.Lock()
	e.term = term
	e.mu.Unlock()
	for _, call := range e.elected {
		call()
	}
}

// Term returns a context that ends with this replica's leadership, if it leads.
func (e *Elector) Term() (context.Context, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.term, e.term != nil && e.term.Err() == nil
}

// Campaign competes for the Lease again and again, until ctx ends.
func (e *Elector) Campaign(ctx context.Context, config *rest.Config, lease types.NamespacedName) error {
	host, err := os.Hostname()
	if err != nil {
		return fmt.Errorf("naming this replica: %w", err)
	}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, lease.Namespace, lease.Name,
		resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())}, config, renewDeadline)
	if err != nil {
		return fmt.Errorf("preparing Lease %s: %w", lease, err)
	}
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:          firstRead{lock, &e.attended},
		LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: apihealth.Heartbeat, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: e.Lead,
			OnStoppedLeading: func() { logr.FromContextOrDiscard(ctx).Info("Not leading") },
		},
	})
	if err != nil {
		return fmt.Errorf("preparing the election: %w", err)
	}
	for ctx.Err() == nil {
		elector.Run(ctx)
	}
	return nil
}

// Package leadership elects the replica of LeaseGuard that acts. Unlike controller-runtime's
// election it does not exit on a loss: an API outage is when LeaseGuard must keep its memory.
package leadership

import (
	"context"
	"fmt"
	"os"
	"sync"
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

// Seat says whether this replica leads.
type Seat struct {
	// Taken receives a value each time that this replica begins to lead.
	Taken chan struct{}

	mu   sync.Mutex
	term context.Context //nolint:containedctx // A term is a lifetime, handed on by Term.
}

// NewSeat returns an empty seat.
func NewSeat() *Seat { return &Seat{Taken: make(chan struct{}, 1)} }

// Take leads until term ends.
func (s *Seat) Take(term context.Context) {
	s.mu.Lock()
	s.term = term
	s.mu.Unlock()
	select {
	case s.Taken <- struct{}{}:
	default:
	}
}

// Term returns a context that ends with this replica's leadership, if it leads.
func (s *Seat) Term() (context.Context, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.term, s.term != nil && s.term.Err() == nil
}

// Campaign competes for the Lease again and again, until ctx ends.
func (s *Seat) Campaign(ctx context.Context, config *rest.Config, lease types.NamespacedName, api *apihealth.Monitor) error {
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
		Lock:          &courteous{Interface: lock, recovering: func() bool { return api.StalledWithin(headStart) }},
		LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: apihealth.Heartbeat, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: s.Take,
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

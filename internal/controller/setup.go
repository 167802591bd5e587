package controller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/observe"
	"leaseguard.io/leaseguard/internal/operator/apihealth"
	"leaseguard.io/leaseguard/internal/operator/leadership"
	"leaseguard.io/leaseguard/internal/operator/metrics"
)

// workers is high because a pass that takes long is waiting for the API server, not computing,
// and guards whose calls hang must leave workers for the others.
const workers = 256

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Parts are what the controller shares with the rest of the operator.
type Parts struct {
	Client  kubernetes.Interface
	Seat    *leadership.Seat
	API     *apihealth.Monitor
	Metrics *metrics.Metrics
}

// Setup adds the controller to the manager. Its watches end with ctx.
func Setup(ctx context.Context, mgr manager.Manager, parts Parts, options Options) error {
	direct, err := client.New(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return err
	}
	untyped, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	if err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.LeaseGuard{}, claimIndex, storedClaims); err != nil {
		return fmt.Errorf("is the LeaseGuard CRD installed? %w", err)
	}

	traffic := &traffic{}
	background, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), &http.Client{Transport: inLanes{traffic.newLanes(), mgr.GetHTTPClient().Transport}})
	if err != nil {
		return err
	}
	broadcaster := events.NewBroadcaster(&events.EventSinkImpl{Interface: background.EventsV1()})
	// Every Event is logged anyway, and the usual failure is a namespace that is being deleted.
	if err := broadcaster.StartRecordingToSinkWithContext(logr.NewContext(ctx, logr.Discard())); err != nil {
		return err
	}
	context.AfterFunc(ctx, broadcaster.Shutdown)

	// Sessions exist only once the queue runs.
	var work atomic.Pointer[priorityqueue.PriorityQueue[reconcile.Request]]
	enqueue := func(key types.NamespacedName, priority int) {
		(*work.Load()).AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, reconcile.Request{NamespacedName: key})
	}
	live := observe.Live{Client: parts.Client}
	r := &Reconciler{
		guards: mgr.GetClient(), hands: act.Writer{Live: live, Direct: direct}, dynamic: untyped, seat: parts.Seat, api: parts.API,
		events: broadcaster.NewRecorder(mgr.GetScheme(), "leaseguard"), metrics: parts.Metrics, options: options,
		sessions: &sessions{
			life: ctx, live: live, evidence: observe.NewEvidenceReader(observe.Live{Client: background}, observe.NewLogReader(parts.Client)),
			enqueue: enqueue, all: map[types.NamespacedName]*session{},
		},
		brake: newBrake(options.MaxRollouts), traffic: traffic, saving: traffic.newLanes(),
	}
	parts.Metrics.Follow(func() []metrics.Guard {
		// A standby's view is stale, and would contradict the leader's.
		if _, leading := r.seat.Term(); !leading {
			return nil
		}
		return r.fleet(ctx)
	})

	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.LeaseGuard{}).
		Watches(&v1alpha1.LeaseGuard{}, handler.EnqueueRequestsFromMapFunc(r.sharers)).
		WatchesRawSource(source.Func(func(ctx context.Context, q queue) error {
			prioritized, ok := q.(priorityqueue.PriorityQueue[reconcile.Request])
			if !ok {
				return errors.New("the controller has no priority queue")
			}
			work.Store(&prioritized)
			go r.visitAllOnLeading(ctx, enqueue)
			return nil
		})).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, SkipNameValidation: new(true), UsePriorityQueue: new(true)}).
		Complete(r)
}

func (r *Reconciler) visitAllOnLeading(ctx context.Context, enqueue func(types.NamespacedName, int)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.seat.Taken:
			for _, guard := range r.fleet(ctx) {
				enqueue(client.ObjectKeyFromObject(guard.LeaseGuard), routine)
			}
		}
	}
}

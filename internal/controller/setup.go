package controller

import (
	"context"
	"fmt"
	"time"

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

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/observe"
	"leaseguard.io/leaseguard/internal/rules"
)

// workers is high because a pass that takes long is waiting for the API server, not computing,
// and guards whose calls hang must leave workers for the others.
const workers = 256

// Options are the operator's settings.
type Options struct {
	rules.Options
	// MaxRollouts is how many targets may be rolled at once.
	MaxRollouts int
	// MaxPlannedRollouts replaces it for planned maintenance, if it is higher.
	MaxPlannedRollouts int
	// OwnLease is the operator's Lease, as namespace/name, if it has one.
	OwnLease string
}

// Dependencies are what the controller needs of the operator's process.
type Dependencies struct {
	Client     kubernetes.Interface
	APIHealth  func() snapshot.APIHealth
	Leadership interface {
		// Term returns a context that ends with this replica's leadership, if it leads.
		Term() (context.Context, bool)
		// OnElected adds what to call each time that it begins to lead.
		OnElected(func())
		// LastAttended is when an earlier process of LeaseGuard was last known to run, or zero.
		LastAttended() time.Time
	}
	Metrics interface {
		Follow(func() []snapshot.TrackedGuard)
		Lost(*v1alpha1.LeaseGuard, v1alpha1.LossCause)
		Acted(*v1alpha1.LeaseGuard, v1alpha1.ActionType)
		Forget(types.NamespacedName)
	}
}

// Setup adds the controller to the manager. Its watches end with ctx.
func Setup(ctx context.Context, mgr manager.Manager, dependencies Dependencies, options Options) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.LeaseGuard{}, namesIndex, namesOf); err != nil {
		return fmt.Errorf("is the LeaseGuard CRD installed? %w", err)
	}
	queue := priorityqueue.New[reconcile.Request]("leaseguard")
	r := &reconciler{
		Dependencies: dependencies, options: options.Options, ownLease: options.OwnLease,
		fleet: &fleet{life: ctx, cache: mgr.GetCache(), health: dependencies.APIHealth},
		enqueue: func(key types.NamespacedName, priority int, after time.Duration) {
			queue.AddWithOpts(priorityqueue.AddOpts{Priority: &priority, After: after}, reconcile.Request{NamespacedName: key})
		},
	}
	r.writer.Rollouts = &act.RolloutLimiter{
		Limit: options.MaxRollouts, PlannedLimit: options.MaxPlannedRollouts, Guards: func() []*v1alpha1.LeaseGuard { return r.fleet.guards() },
		Wake: func(key types.NamespacedName, after time.Duration) { r.enqueue(key, routine, after) },
	}
	if err := r.connect(ctx, mgr); err != nil {
		return err
	}
	r.Leadership.OnElected(func() {
		for _, guard := range r.fleet.guards() {
			r.enqueue(client.ObjectKeyFromObject(guard), routine, 0)
		}
	})
	r.Metrics.Follow(r.fleet.tracked)
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.LeaseGuard{}).
		Watches(&v1alpha1.LeaseGuard{}, handler.EnqueueRequestsFromMapFunc(r.rivalsOf)).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers, SkipNameValidation: new(true),
			NewQueue: func(string, workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
				return queue
			},
		}).
		Complete(r)
}

// connect makes the clients. Only repairs and watches go unthrottled.
func (r *reconciler) connect(ctx context.Context, mgr manager.Manager) (err error) {
	config, options := mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()}
	if r.writer.Direct, err = client.New(config, options); err != nil {
		return err
	}
	options.HTTPClient = throttled(mgr.GetHTTPClient(), &r.repairs)
	if r.statuses, err = client.New(config, options); err != nil {
		return err
	}
	r.writer.Live.Client = r.Client
	if r.writer.Live.Dynamic, err = dynamic.NewForConfigAndClient(config, mgr.GetHTTPClient()); err != nil {
		return err
	}
	background, err := kubernetes.NewForConfigAndClient(config, throttled(mgr.GetHTTPClient(), &r.repairs))
	if err != nil {
		return err
	}
	r.evidence = observe.NewEvidenceReader(observe.Live{Client: background}, observe.NewLogReader(r.Client))
	broadcaster := events.NewBroadcaster(&events.EventSinkImpl{Interface: background.EventsV1()})
	r.events = broadcaster.NewRecorder(mgr.GetScheme(), "leaseguard")
	// Every Event is logged anyway, and the usual failure is a namespace that is being deleted.
	err = broadcaster.StartRecordingToSinkWithContext(logr.NewContext(ctx, logr.Discard()))
	// Only now, or a signal during start-up would make that fail.
	context.AfterFunc(ctx, broadcaster.Shutdown)
	return err
}

func namesOf(object client.Object) []string {
	if guard, ok := object.(*v1alpha1.LeaseGuard); ok {
		return observe.Names(guard)
	}
	return nil
}

// rivalsOf returns the other guards that may start or stop acting when this one changes.
func (r *reconciler) rivalsOf(_ context.Context, guard client.Object) (requests []reconcile.Request) {
	for _, name := range namesOf(guard) {
		for _, other := range r.fleet.Naming(name) {
			if other.UID != guard.GetUID() {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(other)})
			}
		}
	}
	return requests
}

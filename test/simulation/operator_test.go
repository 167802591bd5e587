package simulation

import (
	"context"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/observe"
	"leaseguard.io/leaseguard/internal/operator/apihealth"
	"leaseguard.io/leaseguard/internal/rules"
	"leaseguard.io/leaseguard/internal/rules/loss"
	"leaseguard.io/leaseguard/internal/rules/repair"
)

const (
	passTimeout = 15 * time.Second
	retryDelay  = time.Second
)

// operator is one process of LeaseGuard: the steps of the controller's pass that bear on a repair, around the real code for each.
type operator struct {
	w        *world
	watched  *observe.Watched
	writer   act.Writer
	health   *apihealth.Monitor
	failures []act.Failure
	woken    chan struct{}
}

func (w *world) startOperator() {
	w.tracef("the operator starts")
	alive, stop := context.WithCancel(w.ctx)
	w.stopOperator = stop
	o := &operator{w: w, health: apihealth.NewMonitor(time.Now), woken: make(chan struct{}, 1)}
	connection, config := &http.Client{Transport: link{w: w, alive: alive}}, restConfig(runtime.ContentTypeProtobuf)
	live := observe.Live{Client: must(kubernetes.NewForConfigAndClient(config, connection))}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(w.server.guards.kind, meta.RESTScopeNamespace)
	direct := must(client.New(restConfig(runtime.ContentTypeJSON), client.Options{HTTPClient: connection, Scheme: scheme, Mapper: mapper}))
	o.writer = act.Writer{Live: live, Direct: direct, Rollouts: &act.RolloutLimiter{}}
	o.watched = observe.NewWatched(alive, live, observe.NewLogReader(live.Client), o.wake)

	timed := &http.Client{Transport: o.health.Wrap(connection.Transport), Timeout: 2 * apihealth.Heartbeat}
	go apihealth.Poll(alive, must(discovery.NewDiscoveryClientForConfigAndClient(config, timed)).RESTClient())
	go o.run(alive)
}

func (w *world) killOperator(down time.Duration) {
	if w.stopOperator != nil {
		w.stopOperator()
		w.stopOperator = nil
		w.after(down, w.startOperator)
	}
}

func (o *operator) wake() {
	select {
	case o.woken <- struct{}{}:
	default:
	}
}

func (o *operator) run(alive context.Context) {
	for alive.Err() == nil {
		var due <-chan time.Time
		if next, err := o.pass(alive); err != nil {
			due = time.After(retryDelay)
		} else if next > 0 {
			due = time.After(next)
		}
		select {
		case <-o.woken:
		case <-due:
		case <-alive.Done():
		}
	}
}

func (o *operator) pass(alive context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(alive, passTimeout)
	defer cancel()
	// The controller's cache serves the guard, and never shows it older than the controller's own last write.
	o.w.Lock()
	guard := o.w.server.guards.get(namespace, workloadName).DeepCopy()
	o.w.Unlock()
	s, err := o.watched.Snapshot(ctx, guard, o.health.Report)
	if err != nil {
		return 0, err
	}
	updated := guard.DeepCopy()
	updated.Status.Terms, updated.Status.Locks = loss.Account(s).Terms, nil
	for _, e := range s.Elections {
		updated.Status.Locks = append(updated.Status.Locks, v1alpha1.LockStatus{Kind: e.Kind, Namespace: e.Namespace, Name: e.Name, LastSeen: e.LastSeen})
	}
	repairs, _ := repair.Locks(s)
	outcome := o.writer.Apply(ctx, s, rules.Plan{Repairs: repairs}, o.failures)
	o.failures = outcome.Failures
	s.Clock.ReachedOrRequeue(outcome.RetryAt)
	o.trace(outcome)
	if !equality.Semantic.DeepEqual(guard.Status, updated.Status) {
		if err := o.writer.Direct.Status().Update(ctx, updated); err != nil {
			return 0, err
		}
		o.wake()
	}
	return s.Clock.Next(), nil
}

func (o *operator) trace(outcome act.Outcome) {
	o.w.Lock()
	defer o.w.Unlock()
	for _, action := range outcome.Actions {
		o.w.tracef("the operator says: %s", action.Message)
	}
	for _, failure := range outcome.Failures {
		o.w.tracef("the operator fails: %s", failure.Err)
	}
}

package simulation

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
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
	// headStart is how long a standby leaves a proven repair to the acting replica.
	headStart = time.Second
	// ownTakeover is the longest that a standby takes to act in place of a replica that is down.
	ownTakeover = 20 * time.Second
)

// operatorPod is one replica of LeaseGuard. Each is connected to an API server of its own.
type operatorPod struct {
	w        *world
	instance *instance
	// process is nil while it is down.
	process *operator
}

func (p *operatorPod) String() string { return fmt.Sprint("operator ", p.instance.index) }

func (w *world) installOperator() {
	for _, i := range w.instances {
		if i.index == 0 || w.fleet.StandbyOperator {
			w.operators = append(w.operators, &operatorPod{w: w, instance: i})
			w.operators[i.index].start()
		}
	}
}

func (w *world) pickOperators(v victim) []*operatorPod {
	return slices.DeleteFunc(slices.Clone(w.operators), func(p *operatorPod) bool {
		return v != theOperator && v != map[bool]victim{true: theActingOperator, false: theStandbyOperator}[p == w.acting]
	})
}

func (w *world) wakeOperators() {
	for _, p := range w.operators {
		if p.process != nil {
			p.process.wake()
		}
	}
}

// electOperator has a replica that runs act, unless the acting one does.
func (w *world) electOperator() {
	for _, p := range w.operators {
		if p.process != nil && (w.acting == nil || w.acting.process == nil) {
			w.tracef("%s acts", p)
			w.acting = p
			p.process.wake()
		}
	}
}

// operator is one process of LeaseGuard: the steps of the controller's pass that bear on a repair, around the real code for each.
type operator struct {
	*operatorPod
	stop context.CancelFunc
	// guard is the guard as its cache has it.
	guard *v1alpha1.LeaseGuard
	// provenSince is since when it has had a repair to make as the standby.
	provenSince time.Time
	watched     *observe.Watched
	writer      act.Writer
	health      *apihealth.Monitor
	failures    []act.Failure
	actions     []v1alpha1.Action
	woken       chan struct{}
}

func (p *operatorPod) start() {
	w := p.w
	w.tracef("%s starts", p)
	alive, stop := context.WithCancel(w.ctx)
	o := &operator{operatorPod: p, stop: stop, guard: w.server.guards.get(namespace, workloadName), health: apihealth.NewMonitor(time.Now), woken: make(chan struct{}, 1)}
	connection, config := &http.Client{Transport: link{w, site{operator: p}, alive}}, restConfig(runtime.ContentTypeProtobuf)
	live := observe.Live{Client: must(kubernetes.NewForConfigAndClient(config, connection))}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(w.server.guards.kind, meta.RESTScopeNamespace)
	direct := must(client.New(restConfig(runtime.ContentTypeJSON), client.Options{HTTPClient: connection, Scheme: scheme, Mapper: mapper}))
	o.writer = act.Writer{Live: live, Direct: direct, Rollouts: &act.RolloutLimiter{}}
	o.watched = observe.NewWatched(alive, live, observe.NewLogReader(live.Client), o.wake)

	timed := &http.Client{Transport: o.health.Wrap(connection.Transport), Timeout: 2 * apihealth.Heartbeat}
	go apihealth.Poll(alive, must(discovery.NewDiscoveryClientForConfigAndClient(config, timed)).RESTClient())
	go o.run(alive)
	p.process = o
	w.electOperator()
}

func (p *operatorPod) kill(down time.Duration) {
	if w := p.w; p.process != nil {
		p.process.stop()
		p.process = nil
		w.after(down, p.start)
		w.after(ownTakeover-upTo(w.random, ownTakeover/4), w.electOperator)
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
	guard, acting := o.role()
	s, err := o.watched.Snapshot(ctx, guard, o.health.Report)
	if err != nil {
		return 0, err
	}
	s.Actions = o.actions
	plan := rules.DecideRepairs(s, rules.Options{})
	if acting {
		plan.Deposed = repair.DeposedPod(s)
	} else if len(plan.Repairs) == 0 {
		o.provenSince = time.Time{}
	} else if o.provenSince = cmp.Or(o.provenSince, s.Clock.Now); !s.Clock.ElapsedOrRequeue(o.provenSince, headStart) {
		plan.Repairs = nil
	}
	updated := guard.DeepCopy()
	updated.Status.Terms, updated.Status.Locks = loss.Account(s).Terms, nil
	for _, e := range s.Elections {
		updated.Status.Locks = append(updated.Status.Locks, v1alpha1.LockStatus{Kind: e.Kind, Namespace: e.Namespace, Name: e.Name, LastSeen: e.LastSeen, Container: e.LoggedContainer})
	}
	outcome := o.writer.Apply(ctx, s, plan, o.failures)
	o.failures, o.actions = outcome.Failures, append(o.actions, outcome.Actions...)
	s.Clock.ReachedOrRequeue(outcome.RetryAt)
	o.trace(outcome, acting)
	if acting && !equality.Semantic.DeepEqual(guard.Status, updated.Status) {
		if err := o.writer.Direct.Status().Update(ctx, updated); err != nil {
			return 0, err
		}
	}
	return s.Clock.Next(), nil
}

// role returns the cached guard, which is never older than the replica's own last write, and whether the replica acts.
func (o *operator) role() (guard *v1alpha1.LeaseGuard, acting bool) {
	o.w.Lock()
	defer o.w.Unlock()
	if acting = o.w.acting == o.operatorPod; acting || o.w.reachable(site{operator: o.operatorPod}) {
		o.guard = o.w.server.guards.get(namespace, workloadName)
	}
	return o.guard.DeepCopy(), acting
}

func (o *operator) trace(outcome act.Outcome, acting bool) {
	o.w.Lock()
	defer o.w.Unlock()
	for _, action := range outcome.Actions {
		o.w.tracef("%s says: %s", o, action.Message)
		if !acting {
			o.w.tally[standbyRepairs]++
		}
	}
	for _, failure := range outcome.Failures {
		o.w.tracef("%s fails: %s", o, failure.Err)
	}
}

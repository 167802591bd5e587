// Package soak runs the operator and a fleet of real candidates through seeded faults, and checks the record of what happened.
//
// A run is a series of rounds. Each has one fault of the whole cluster or of a node, a few faults of single targets around its
// start, and a namespace that comes and goes; then it waits for the guards to tell the truth. The seed fixes the
// faults and their timing, but not how the cluster reacts, nor how many rounds fit.
package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/system"
	"leaseguard.io/leaseguard/test/witness"
)

// Options size a run.
type Options struct {
	Seed uint64
	// Length is how long new rounds begin.
	Length       time.Duration
	LongestFault time.Duration
	// Targets is how many of the fleet to run. Zero is all.
	Targets int
	// NodeFaults runs the fleet on two workers, and adds their faults and force deletes.
	NodeFaults bool
	// TrueWithin is how long after a recovery a status may be wrong.
	TrueWithin time.Duration
	Log        io.Writer
}

type run struct {
	Options
	cluster *cluster.Cluster
	client  client.Client
	proxy   *proxy
	witness *witness.Witness
	fleet   []*target

	// mu guards record and Log while faults run side by side.
	mu     sync.Mutex
	record Record
}

// Run installs the operator in an empty native cluster and soaks it. An error means that the run could not go on, and
// [Record.Verdicts] judges the operator.
func Run(ctx context.Context, c *cluster.Cluster, options Options) (*Record, error) {
	r := &run{Options: options, cluster: c, fleet: newFleet()}
	r.record = Record{Seed: options.Seed, TrueWithin: options.TrueWithin, Toggles: map[string]int{}, Thresholds: map[string]int{}}
	if options.Targets > 0 {
		r.fleet = r.fleet[:options.Targets]
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := r.setUp(ctx); err != nil {
		return nil, fmt.Errorf("setting up: %w", err)
	}
	plan := newPlan(options.Seed, r.fleet, options.NodeFaults)
	for number, began := 1, time.Now(); time.Since(began) < options.Length; number++ {
		// A leak shows only in a process that lives on, so the second half spares the operator.
		spare := time.Since(began) > options.Length/2
		if err := r.play(ctx, number, plan.next(spare), spare); err != nil {
			return nil, fmt.Errorf("round %d: %w", number, err)
		}
	}
	return &r.record, r.finish(ctx)
}

func (r *run) setUp(ctx context.Context) (err error) {
	if r.client, err = r.cluster.Client(); err != nil {
		return err
	}
	if r.witness, err = witness.Start(ctx, r.cluster.Dir()); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { r.witness.Close() })

	calls, err := r.cluster.Listen(ctx)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { calls.Close() })
	if r.proxy, err = startProxy(r.cluster, calls); err != nil {
		return err
	}
	loaded := make(chan error, 1)
	go func() { loaded <- fixture.LoadCandidate(ctx, r.cluster) }()
	if err := errors.Join(r.installOperator(ctx, calls.Addr()), <-loaded, r.client.Create(ctx, namespaceNamed(fleetNamespace))); err != nil {
		return err
	}
	r.logf("the operator runs")
	if r.NodeFaults {
		if err := r.addWorkers(ctx); err != nil {
			return err
		}
	}
	for _, t := range r.fleet {
		if err := r.deploy(ctx, t); err != nil {
			return err
		}
		if !t.stretch.Pinned {
			r.record.Thresholds[t.lock()] = int(t.stretch.AfterTimeoutsOrDefault())
		}
	}
	return r.persist(ctx, func(context.Context) error { return r.leaderless(r.fleet) })
}

// play causes a round's faults, and sees the cluster recover from them.
func (r *run) play(ctx context.Context, number int, round round, measure bool) error {
	r.logf("round %d", number)
	if err := errors.Join(r.setNodeMonitorGrace(ctx, round.clusterFault), r.persist(ctx, r.replenish)); err != nil {
		return err
	}
	victims := make([]victim, len(round.blows))
	for i, blow := range round.blows {
		victims[i] = victim{target: blow.target, random: blow.random}
		if err := r.persist(ctx, func(ctx context.Context) (err error) {
			victims[i].pods, err = blow.target.Pods(ctx, r.client)
			return err
		}); err != nil {
			return err
		}
	}
	var faults sync.WaitGroup
	defer faults.Wait()
	var ongoing atomic.Int32
	alongside := func(delay time.Duration, fault Fault, cause func() error) {
		ongoing.Add(1)
		faults.Go(func() {
			defer ongoing.Add(-1)
			r.inflict(ctx, delay, fault, cause)
		})
	}
	alongside(0, Fault{Name: "namespace and guard made, and the last deleted"}, func() error { return r.churn(ctx, round.churn, number) })
	for i, blow := range round.blows {
		alongside(blow.delay, Fault{Name: blow.name, Target: blow.target.lock(), Stalls: blow.stalls}, func() error { return blow.cause(r, ctx, victims[i]) })
	}
	fault, cause := Fault{Name: round.name, Stalls: round.stalls}, func() error { return round.cause(r, ctx, round.random) }
	if round.ofWorker {
		// The operator sees all that Kubernetes does, so the guards are judged throughout.
		alongside(clusterFaultDelay, fault, cause)
	} else {
		r.inflict(ctx, clusterFaultDelay, fault, cause)
	}
	if err := r.awaitTruth(ctx, fmt.Sprintf("round %d (%s)", number, round.name), func() bool { return ongoing.Load() > 0 }); err != nil || !measure {
		return err
	}
	return r.persist(ctx, r.measureOperator)
}

func (r *run) inflict(ctx context.Context, delay time.Duration, fault Fault, cause func() error) {
	sleep(ctx, delay)
	fault.From = time.Now()
	err := cause()
	if fault.To = time.Now(); err != nil {
		fault.Missed = err.Error()
	}
	r.note(func(record *Record) { record.Faults = append(record.Faults, fault) })
	r.logf("%s", fault)
}

func (r *run) finish(ctx context.Context) (err error) {
	if err := r.persist(ctx, r.deletePassing); err != nil {
		return err
	}
	// Whatever stays stretched after this was stretched for no reason.
	for _, t := range r.fleet {
		if err := r.persist(ctx, func(ctx context.Context) error { return r.pin(ctx, t, false) }); err != nil {
			return err
		}
	}
	if err := r.persist(ctx, r.atRest); err != nil {
		r.record.Unrest = err.Error()
	}
	r.record.Writes, err = r.cluster.OperatorRequests(ctx, time.Time{})
	r.record.Terms = r.witness.Terms()
	r.record.keepWrites()
	return errors.Join(err, r.countOperatorRestarts(ctx))
}

func (r *run) note(change func(*Record)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.record)
}

func (r *run) logf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintln(r.Log, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// persist retries for longer than any fault or rollout lasts.
func (r *run) persist(ctx context.Context, attempt func(context.Context) error) error {
	return system.Poll(ctx, 3*time.Minute, attempt)
}

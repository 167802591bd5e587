package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/test/cluster"
)

var nodeFaults = []clusterFault{
	{name: "node powered off", ofWorker: true, reboots: true, cause: onWorker(powerOff, stayNotReady)},
	{name: "node powered off and out of service", ofWorker: true, reboots: true, cause: onWorker(powerOff, markOutOfService)},
	{name: "node powered off, leaders force-deleted", ofWorker: true, reboots: true, cause: onWorker(powerOff, forceDeleteLeaders, stayNotReady)},
	{name: "node rebooted", ofWorker: true, reboots: true, cause: onWorker(powerOff)},
	{name: "node cut off", ofWorker: true, cause: onWorker(cutOff, stayNotReady)},
	{name: "node cut off, leaders force-deleted", ofWorker: true, cause: onWorker(cutOff, forceDeleteLeaders, stayNotReady)},
	{name: "kubelet stopped", ofWorker: true, cause: onWorker(stopKubelet, stayNotReady)},
	{name: "kubelet stopped, leaders force-deleted", ofWorker: true, cause: onWorker(stopKubelet, forceDeleteLeaders, stayNotReady)},
	{name: "node drained", ofWorker: true, cause: onWorker(drain)},
	{name: "second API server frozen alone", stalls: true, cause: onWorker(freezeSecondAPIServer)},
}

// leader is a target's leading pod.
type leader struct {
	*target
	pod *corev1.Pod
}

// nodeVictim is the worker that a fault is aimed at.
type nodeVictim struct {
	*cluster.Worker
	// leaders are those of the whole fleet when the fault began, in random order.
	leaders []leader
	random  *rand.Rand
}

type nodeStep func(context.Context, *run, nodeVictim) error

// onWorker makes a fault that takes the steps on one worker, and then restores it.
func onWorker(steps ...nodeStep) func(*run, context.Context, *rand.Rand) error {
	return func(r *run, ctx context.Context, random *rand.Rand) error {
		v, err := r.pickWorker(ctx, random)
		if err != nil {
			return err
		}
		r.logf("the fault is on %s", v.Name)
		defer r.endOutage()
		for _, step := range steps {
			if err = step(ctx, r, v); err != nil {
				break
			}
		}
		return errors.Join(err, r.restore(ctx, v.Worker))
	}
}

// pickWorker prefers the node of a leader for life, which has most to lose, and then any leader's.
func (r *run) pickWorker(ctx context.Context, random *rand.Rand) (nodeVictim, error) {
	workers := r.cluster.Workers()
	v := nodeVictim{Worker: pick(random, workers...), random: random}
	for _, i := range random.Perm(len(r.fleet)) {
		t := r.fleet[i]
		pods, err := t.Pods(ctx, r.client)
		if err != nil {
			return v, err
		}
		if pod, err := r.leaderOf(victim{target: t, pods: pods}); err == nil && !t.scribbled {
			v.leaders = append(v.leaders, leader{t, pod})
		}
	}
	if len(v.leaders) > 0 {
		first := v.leaders[max(0, slices.IndexFunc(v.leaders, func(l leader) bool { return l.ForLife }))]
		v.Worker = workers[slices.IndexFunc(workers, func(w *cluster.Worker) bool { return w.Name == first.pod.Spec.NodeName })]
	}
	return v, nil
}

func powerOff(ctx context.Context, r *run, v nodeVictim) error {
	return r.beginOutage(ctx, v.Worker, v.PowerOff)
}

func cutOff(ctx context.Context, r *run, v nodeVictim) error {
	return r.beginOutage(ctx, v.Worker, v.CutOff)
}

func stopKubelet(ctx context.Context, _ *run, v nodeVictim) error { return v.StopKubelet(ctx) }

func drain(ctx context.Context, _ *run, v nodeVictim) error { return v.Drain(ctx) }

func stayNotReady(ctx context.Context, r *run, v nodeVictim) error {
	err := v.AwaitNotReady(ctx)
	sleep(ctx, r.faultLength(v.random)/2)
	return err
}

func stayReady(ctx context.Context, r *run, v nodeVictim) error {
	sleep(ctx, r.faultLength(v.random))
	return nil
}

func markOutOfService(ctx context.Context, r *run, v nodeVictim) error {
	if err := errors.Join(v.AwaitNotReady(ctx), v.MarkOutOfService(ctx)); err != nil {
		return err
	}
	// A release on this proof first waits out five seconds of silence.
	sleep(ctx, 5*time.Second+r.faultLength(v.random)/2)
	return nil
}

// forceDeleteLeaders removes one leader for life and two on a Lease, before or after their node turns NotReady.
func forceDeleteLeaders(ctx context.Context, r *run, v nodeVictim) error {
	sleep(ctx, between(v.random, 0, cluster.ShortNodeMonitorGrace*3/2))
	forLife, onLease := 1, 2
	for _, l := range v.leaders {
		left := &onLease
		if l.ForLife {
			left = &forLife
		}
		if *left > 0 && l.pod.Spec.NodeName == v.Name && forceDeletable(l.target) {
			*left--
			r.inflict(ctx, 0, Fault{Name: "leader's pod force-deleted during its node's fault", Target: l.lock()}, func() error { return r.forceDelete(ctx, l.pod) })
		}
	}
	return nil
}

func freezeSecondAPIServer(ctx context.Context, r *run, v nodeVictim) (err error) {
	defer func() { err = errors.Join(err, v.StopAPIServer(ctx), r.awaitAPIServers(ctx, 1)) }()
	if err := v.StartAPIServer(ctx); err != nil {
		return err
	}
	if err := errors.Join(r.awaitAPIServers(ctx, 2), r.resetConnections(ctx, v.leaders), v.FreezeAPIServer(ctx)); err != nil {
		return err
	}
	sleep(ctx, r.faultLength(v.random))
	// The renewals that it has queued get their chance to land late.
	err = v.ThawAPIServer(ctx)
	sleep(ctx, 2*time.Second)
	return err
}

// resetConnections makes each leader on a Lease dial again, so that about half move to a new API server.
func (r *run) resetConnections(ctx context.Context, leaders []leader) error {
	var resets errgroup.Group
	for _, l := range leaders {
		if l.ForLife {
			continue
		}
		resets.Go(func() error {
			// An error is a pod that another fault has removed.
			if r.cluster.CutOff(ctx, l.pod, cluster.Reject) == nil {
				sleep(ctx, brisk.RetryPeriod*3/2)
			}
			defer sleep(ctx, brisk.RetryPeriod*3/2)
			return r.cluster.Reconnect(ctx, l.pod)
		})
	}
	return resets.Wait()
}

func (r *run) awaitAPIServers(ctx context.Context, count int) error {
	return r.persist(ctx, func(ctx context.Context) error {
		var slice discoveryv1.EndpointSlice
		err := r.client.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceDefault, Name: "kubernetes"}, &slice)
		if err == nil && len(slice.Endpoints) != count {
			return fmt.Errorf("the kubernetes Service has %d endpoints, not %d", len(slice.Endpoints), count)
		}
		return err
	})
}

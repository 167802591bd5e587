package soak

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/witness"
)

const workerLabel = "leaseguard.test/worker"

// addWorkers comes after the operator's install, which so stays on the first node.
//
// The garbage collector would delete a force-deleted holder's lock while it still leads. It stays off, since that lock
// outlasts its round. Namespaces and ReplicaSets remove their pods without it.
func (r *run) addWorkers(ctx context.Context) error {
	workers, err := r.cluster.AddWorkers(ctx, 2)
	if err != nil {
		return err
	}
	for _, worker := range workers {
		if _, err := r.cluster.Kubectl(ctx, "label", "node", worker.Name, workerLabel+"=true"); err != nil {
			return err
		}
	}
	return r.cluster.DisableGarbageCollection(ctx)
}

// setNodeMonitorGrace lets a node turn NotReady only in a round of a node fault. A real cluster's grace period outlasts the other faults too.
func (r *run) setNodeMonitorGrace(ctx context.Context, fault clusterFault) error {
	if fault.ofWorker {
		return r.cluster.SetNodeMonitorGrace(ctx, cluster.ShortNodeMonitorGrace)
	}
	return r.cluster.SetNodeMonitorGrace(ctx, cluster.PatientNodeMonitorGrace)
}

// restore undoes any fault of a worker, and waits until it is Ready.
func (r *run) restore(ctx context.Context, worker *cluster.Worker) error {
	return r.persist(ctx, func(ctx context.Context) error {
		// Before the boot: the taint on a machine that runs makes a live holder look dead.
		if err := worker.MarkInService(ctx); err != nil {
			return err
		}
		if worker.IsOn() {
			if err := errors.Join(worker.Heal(ctx), worker.StartKubelet(ctx)); err != nil {
				return err
			}
		}
		return errors.Join(worker.PowerOn(ctx), worker.Uncordon(ctx))
	})
}

// Outage is a time in which a node had no power or was cut off.
type Outage struct {
	// Pods are the names of the fleet's pods on that node.
	Pods []string
	// To is zero while it lasts.
	From, To time.Time
}

// hit reports whether a term was on the node. One that began later is a namesake's, or is from after the node's return.
func (o Outage) hit(term witness.Term) bool {
	return slices.Contains(o.Pods, term.Pod) && term.From.Before(o.From)
}

// beginOutage records an outage, which lasts until [run.endOutage].
func (r *run) beginOutage(ctx context.Context, worker *cluster.Worker, cause func(context.Context) error) error {
	var pods corev1.PodList
	if err := r.client.List(ctx, &pods, client.InNamespace(fleetNamespace), client.MatchingFields{"spec.nodeName": worker.Name}); err != nil {
		return err
	}
	if err := cause(ctx); err != nil {
		return err
	}
	outage := Outage{From: time.Now()}
	for _, pod := range pods.Items {
		outage.Pods = append(outage.Pods, pod.Name)
	}
	r.note(func(record *Record) { record.Outages = append(record.Outages, outage) })
	return nil
}

func (r *run) endOutage() {
	r.note(func(record *Record) {
		if last := len(record.Outages) - 1; last >= 0 && record.Outages[last].To.IsZero() {
			record.Outages[last].To = time.Now()
		}
	})
}

// inOutage reports whether a term's node is off or cut off right now.
func (r *Record) inOutage(term witness.Term) bool {
	return slices.ContainsFunc(r.Outages, func(o Outage) bool { return o.To.IsZero() && o.hit(term) })
}

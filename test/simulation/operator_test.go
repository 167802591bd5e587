package simulation

import (
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/internal/lock"
	"leaseguard.io/leaseguard/internal/observe"
)

// operator is one process of LeaseGuard, reduced to its release of a dead holder's Lease.
type operator struct {
	w        *world
	alive    context.Context
	kill     context.CancelFunc
	wake     chan struct{}
	departed []*corev1.Pod
	holder   string
	seenIn   types.UID
}

func (w *world) startOperator() {
	o := &operator{w: w, wake: make(chan struct{}, 1)}
	o.alive, o.kill = context.WithCancel(w.ctx)
	w.operator = o
	w.spawn(func() {
		for o.alive.Err() == nil {
			var retry <-chan time.Time
			if err := o.release(); err != nil {
				retry = time.After(time.Second)
			}
			w.unlocked(func() {
				select {
				case <-o.wake:
				case <-retry:
				case <-o.alive.Done():
				}
			})
		}
	})
}

func (w *world) killOperator(down time.Duration) {
	if w.operator.alive.Err() == nil {
		w.operator.kill()
		w.after(down, w.startOperator)
	}
}

func (o *operator) notify() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *operator) sawDeletion(last *corev1.Pod) {
	o.departed = append(o.departed, last)
	o.w.after(observe.DepartedFor, func() {
		o.departed = slices.DeleteFunc(o.departed, func(pod *corev1.Pod) bool { return pod == last })
		o.notify()
	})
	o.notify()
}

func (o *operator) sawWrite(lease *coordinationv1.Lease) {
	if holder := lock.FromLease(lease).Record.Holder; holder != o.holder {
		o.holder, o.seenIn = holder, ""
		o.notify()
	}
	if id := lock.ParseIdentity(o.holder); id.Unique && o.seenIn == "" {
		if pod := id.SoleBearer(o.w.server.pods, o.departed); pod != nil {
			o.seenIn = pod.UID
		}
	}
}

func (o *operator) release() error {
	w := o.w
	ctx, cancel := context.WithTimeout(o.alive, time.Minute)
	defer cancel()
	var lease *coordinationv1.Lease
	var pods []*corev1.Pod
	if err := w.call(ctx, nil, func() (err error) { lease, err = w.server.get(); return err }); err != nil {
		return err
	}
	if err := w.call(ctx, nil, func() error { pods = w.listPods(); return nil }); err != nil {
		return err
	}
	tenure := lock.Tenure{Lock: lock.FromLease(lease), Container: container, Pods: pods, Departed: o.departed}
	if tenure.Lock.Record.Holder == o.holder {
		tenure.SeenIn = o.seenIn
	}
	prove := lock.ProveExit
	if w.weakness.prove != nil {
		prove = w.weakness.prove
	}
	if _, proven := prove(tenure); !proven {
		return nil
	}
	lease.Spec = lock.Released(tenure.Lock.Record, time.Now())
	return w.call(ctx, nil, func() error { _, err := w.writeLease(lease, nil); return err })
}

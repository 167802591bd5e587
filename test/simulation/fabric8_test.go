package simulation

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	fabric8Manager        = "fabric8-kubernetes-client"
	fabric8RequestTimeout = 10 * time.Second
)

// runFabric8 elects as the fabric8 Java client does. Unlike client-go, it starts to lead as soon as it reads its own name,
// and judges another's lease by its own wall clock. It logs neither by default.
func (p *process) runFabric8() {
	timings := p.w.fleet.Timings
	for renewed := time.Now(); !p.leading || time.Since(renewed) <= timings.Renew; {
		led, pause := p.leading, timings.Retry
		switch held, err := p.acquireOrRenewAsFabric8(); {
		case held:
			renewed = time.Now()
		case err == nil && led:
			return
		case !led:
			renewed = time.Now()
			pause += upTo(p.w.random, timings.Retry*12/10)
		}
		if !p.pause(pause) {
			return
		}
	}
}

func (p *process) acquireOrRenewAsFabric8() (held bool, err error) {
	w, now := p.w, metav1.NewMicroTime(p.pod.node.now())
	ctx, cancel := context.WithTimeout(p.working, fabric8RequestTimeout)
	defer cancel()
	lease, err := call(ctx, w, p.pod.site(), func() (*coordinationv1.Lease, error) { return w.server.lease().DeepCopy(), nil })
	switch {
	case err != nil:
		return false, err
	case lease == nil:
		lease = &coordinationv1.Lease{Namespace: namespace, Name: lockName}
		lease.Spec.AcquireTime, lease.Spec.LeaseTransitions = &now, new(int32(0))
	case holderOf(lease) == p.identity:
		w.startsLeading(p)
	default:
		w.stopsLeading(p)
		if holderOf(lease) != "" && p.pod.node.now().Sub(lease.Spec.RenewTime.Time) < w.fleet.Timings.Lease {
			return false, nil
		}
		lease.Spec.AcquireTime = &now
		*lease.Spec.LeaseTransitions++
	}
	lease.Spec.HolderIdentity, lease.Spec.RenewTime = &p.identity, &now
	lease.Spec.LeaseDurationSeconds = new(int32(w.fleet.Timings.Lease.Seconds()))
	ctx, cancel = context.WithTimeout(p.working, fabric8RequestTimeout)
	defer cancel()
	if _, err = call(ctx, w, p.pod.site(), func() (*coordinationv1.Lease, error) { return w.writeLease(lease, p.pod, fabric8Manager) }); err != nil {
		return false, err
	}
	w.startsLeading(p)
	return true, nil
}

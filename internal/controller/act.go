package controller

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// frozen says why the guard may not act, or returns "".
func (p *pass) frozen() string {
	switch guard := p.s.Guard; {
	case p.options.ReadOnly:
		return "this install of LeaseGuard is read-only"
	case guard.Paused():
		return "the guard is paused"
	case guard.Spec.Mode == v1alpha1.ModeObserve:
		return "the guard only observes"
	case p.rival != nil:
		return "the older guard " + p.rival.guard + " acts instead"
	}
	return ""
}

// repairLocks deletes orphaned locks and releases dead holders' Leases.
func (p *pass) repairLocks(ctx context.Context) {
	if p.frozen() != "" {
		return
	}
	for i, e := range p.s.Elections {
		if p.s.Repairable(e) && p.status.Locks[i].InReach {
			action, why, err := p.hands.Repair(ctx, p.s, e)
			p.acted(ctx, action, e.Key.String(), why, err)
		}
	}
}

// evictionInterval is the least time between two evictions of a guard's stuck pods.
const evictionInterval = 10 * time.Minute

func (p *pass) evictStuck(ctx context.Context) {
	if !p.s.Guard.Spec.EvictStuckPods || len(p.diagnosis.Stuck) == 0 || p.frozen() != "" || !p.s.APIHealthyFor(p.options.Stretch.SettleTime) {
		return
	}
	for _, action := range slices.Concat(p.status.Actions, p.session.unsaved) {
		if action.Type == v1alpha1.ActionPodEvicted && !p.s.Clock.ElapsedOrRequeue(action.Time.Time, evictionInterval) {
			return
		}
	}
	pod := p.diagnosis.Stuck[0].Pod
	p.acted(ctx, v1alpha1.ActionPodEvicted, podName(pod), "Evicted: "+p.diagnosis.Findings[0].Message, p.hands.Evict(ctx, pod))
}

func podName(pod *corev1.Pod) string { return "Pod/" + pod.Namespace + "/" + pod.Name }

// acted records an action, or arranges another try if it failed.
func (p *pass) acted(ctx context.Context, action v1alpha1.ActionType, object, why string, err error) {
	if err != nil {
		p.failed(ctx, err)
		return
	}
	p.session.unsaved = append(p.session.unsaved, v1alpha1.Action{
		Time: snapshot.Stamp(time.Now()), Type: action, Object: object, Message: safetext.Line(why, maxMessage),
	})
	p.announce(ctx, corev1.EventTypeNormal, string(action), object, object+": "+why)
	p.metrics.Acted(p.s.Guard, action)
}

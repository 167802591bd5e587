package stretch

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// Backoff between replacements of pods that the webhook missed.
const (
	firstReplacementDelay = 15 * time.Second
	lastReplacementDelay  = 10 * time.Minute
)

// replaceMissed takes the next step toward replacing the pods that the webhook missed.
func (r rollout) replaceMissed() Plan {
	pod, w := r.nextMissed(), r.s.Workload
	missed := "Pod " + pod.Name + " is not stretched, because LeaseGuard's webhook was unavailable when it was created"
	const heldUp = "%s. It should be replaced, but %s."
	switch {
	case r.options.NoWebhook:
		return r.blocked(heldUp, missed, noWebhook)
	case r.input.Frozen != "":
		return r.blocked(heldUp, missed, r.input.Frozen)
	case r.unsettled() != "":
		return r.waiting(heldUp, missed, r.unsettled())
	}
	if why := r.beforeReplacing(pod); why != "" {
		return r.progress("%s. It will be replaced. Waiting for %s.", missed, why)
	}
	last := r.running(pod) && !slices.ContainsFunc(r.s.ActivePods(), func(other *corev1.Pod) bool { return other != pod && workload.Ready(other) })
	if last && (!w.Surges || w.RollingOut || w.WaitsFor != "" || !r.wantsLabel() || r.status.Reverts >= maxReverts) {
		return r.blocked("%s. LeaseGuard does not evict it, since no other pod is ready. Run `kubectl delete pod -n %s %s` when a restart suits you.", missed, w.Namespace, pod.Name)
	}

	plan := r.progress("%s. It will be replaced.", missed)
	switch delay := min(firstReplacementDelay<<min(r.replacedInARow(), 10), lastReplacementDelay); {
	case !r.s.Clock.ElapsedOrRequeue(r.status.LastReplacement.Time, delay):
		return plan
	case last:
		// The Deployment's own rollout keeps the pod until its successor is ready.
		r.setting.Rollout++
		plan = r.reserve(r.setting, plan)
	case r.status.Phase == v1alpha1.PhaseInForce:
		// Replacing a pod is a rollout like any other, and needs a slot.
		plan.Step, plan.Setting, plan.Done = Reserve, r.setting, r.reentering(v1alpha1.PhaseApplying)
		return plan
	default:
		plan.Step, plan.Setting, plan.Pod, plan.Action = ReplaceMissed, r.setting, pod, v1alpha1.ActionPodReplaced
		plan.Why = "Evicted the pod because it was not stretched: LeaseGuard's webhook was unavailable when it was created."
	}
	plan.Done.Replacements, plan.Done.LastReplacement = r.replacedInARow()+1, snapshot.Stamp(r.s.Clock.Now)
	return plan
}

// nextMissed picks the missed pod whose loss costs least. One on a lost node comes last, since evicting it achieves nothing.
func (r rollout) nextMissed() *corev1.Pod {
	rank := func(pod *corev1.Pod) int {
		switch {
		case r.unreachable(pod):
			return 3
		case slices.ContainsFunc(r.elections(), func(e *snapshot.Election) bool { return e.Leader() == pod }):
			return 2
		case workload.Ready(pod):
			return 1
		}
		return 0
	}
	return slices.MinFunc(r.missed, func(a, b *corev1.Pod) int { return rank(a) - rank(b) })
}

// beforeReplacing says what must happen before a pod may go, or returns "". The last replacement must have started first.
func (r rollout) beforeReplacing(pod *corev1.Pod) string {
	if r.unreachable(pod) {
		return r.waitingOn(pod)
	}
	pods := slices.DeleteFunc(slices.Clone(r.s.Pods), workload.Terminal)
	for _, other := range pods {
		starting := r.running(pod) && other.Status.Phase == corev1.PodPending
		if (starting || other.DeletionTimestamp != nil) && !r.unreachable(other) {
			return r.waitingOn(other)
		}
	}
	if want := int(r.s.Workload.Replicas); len(pods) < want {
		return fmt.Sprintf("a new pod, as the workload has only %d of its %d pods", len(pods), want)
	}
	return ""
}

func (p *planner) replacedInARow() int32 {
	if p.s.Clock.Now.Sub(p.status.LastReplacement.Time) > 3*lastReplacementDelay {
		return 0
	}
	return p.status.Replacements
}

// Package act carries out a plan. It is the only code that writes to anything that is not LeaseGuard's own.
package act

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/observe"
	"leaseguard.io/leaseguard/internal/rules"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// fieldManager owns the label and the annotation.
const fieldManager = "leaseguard"

// Writer makes changes.
type Writer struct {
	Live observe.Live
	// Direct reads and writes without a cache.
	Direct   client.Client
	Rollouts *RolloutLimiter
}

// ErrStale means that what a decision rested on changed before it was carried out. Nothing was written.
var ErrStale = errors.New("the cluster changed since the decision")

// staleIfChanged recognises a failed precondition.
func staleIfChanged(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return fmt.Errorf("%w: %w", ErrStale, err)
	}
	return err
}

// Outcome is what came of a plan.
type Outcome struct {
	Actions  []v1alpha1.Action
	Failures []Failure
	// RetryAt is when an action is next to be tried again, or zero.
	RetryAt time.Time
	// Stretch is the plan's, with the status and the condition that hold after its step.
	Stretch stretch.Plan
	// Cause is set if that step started a rollout.
	Cause *ChangeCause
}

// Apply carries out a plan. An action among the earlier failures is left until its backoff has passed.
func (w Writer) Apply(ctx context.Context, s *snapshot.Snapshot, plan rules.Plan, earlier []Failure) Outcome {
	a := &attempts{s: s, earlier: earlier}
	for _, repair := range plan.Repairs {
		object := repair.Election.String()
		if repair.Pod != nil {
			object = podName(repair.Pod)
		}
		// Each failure is in the outcome.
		_ = a.try(object+"@"+repair.Election.ResourceVersion, func() error {
			why, err := w.Repair(ctx, s, repair)
			return a.record(repair.Action, object, why, err)
		})
	}
	if deposed := plan.Deposed; deposed != nil {
		_ = a.try(podName(deposed.Pod), func() error {
			return a.record(v1alpha1.ActionDeposedPodDeleted, podName(deposed.Pod), deposed.Why, w.stop(ctx, deposed.Pod, deposed.Force))
		})
	}
	if eviction := plan.Eviction; eviction != nil {
		_ = a.try(podName(eviction.Pod), func() error {
			return a.record(v1alpha1.ActionPodEvicted, podName(eviction.Pod), eviction.Why, w.evict(ctx, eviction.Pod))
		})
	}
	a.Stretch = w.advanceStretch(ctx, a, plan.Stretch)
	return a.Outcome
}

func podName(pod *corev1.Pod) string { return "Pod/" + pod.Namespace + "/" + pod.Name }

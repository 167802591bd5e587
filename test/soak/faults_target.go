package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/system"
)

// errMissed is a fault that found nothing to hit. It is not counted.
var errMissed = errors.New("it found nothing to hit")

// victim is a target with its pods as they were when the round began, so that a fault can hit them during a freeze.
type victim struct {
	*target
	pods   []corev1.Pod
	random *rand.Rand
}

// targetFault affects one target.
type targetFault struct {
	name  string
	suits func(*target) bool
	cause func(*run, context.Context, victim) error
	// stalls means that the target loses the API server.
	stalls bool
}

func restarts(t *target) bool { return !t.oneShot && !t.scribbled }

var targetFaults = []targetFault{
	{name: "leader killed", suits: restarts, cause: (*run).killLeader},
	{name: "leader killed again at once", suits: restarts, cause: (*run).killLeaderTwice},
	{name: "leader's pod deleted", suits: restarts, cause: (*run).deleteLeader},
	{name: "leader cut off", suits: func(t *target) bool { return !t.ForLife && t.replicas > 1 }, cause: (*run).cutOffLeader, stalls: true},
	{name: "bridge killed", suits: (*target).bridged, cause: (*run).killBridge},
	{name: "bridge or flags put in or taken out", suits: func(t *target) bool { return t.stretch.Pinned }, cause: (*run).togglePin},
	{name: "holder for life failed", suits: func(t *target) bool { return t.oneShot }, cause: (*run).killLeader},
	{name: "lock for life lost its owner", suits: func(t *target) bool { return t.ForLife && restarts(t) }, cause: (*run).disown},
	{name: "guard made anew", suits: func(t *target) bool { return t.stretch.Method == v1alpha1.MethodNone }, cause: (*run).recreateGuard},
	{name: "malformed records written", suits: func(t *target) bool { return t.scribbled }, cause: (*run).scribble},
}

// forceDeletable leaves out the pod whose replacement would lead beside it under the same identity, with or without LeaseGuard.
func forceDeletable(t *target) bool { return !t.sharedIdentity && !t.scribbled }

// forceDeletes need a cluster without a garbage collector.
var forceDeletes = []targetFault{
	{name: "leader's pod force-deleted", suits: func(t *target) bool { return forceDeletable(t) && !t.ForLife }, cause: (*run).forceDeleteLeader},
	{name: "holder for life force-deleted", suits: func(t *target) bool { return forceDeletable(t) && t.ForLife }, cause: (*run).forceDeleteLeader},
}

func (r *run) leaderOf(v victim) (*corev1.Pod, error) {
	term := r.witness.Latest(v.lock())
	i := slices.IndexFunc(v.pods, func(pod corev1.Pod) bool { return pod.Name == term.Pod })
	if term.Over || i < 0 {
		return nil, errMissed
	}
	return &v.pods[i], nil
}

func (r *run) killInLeader(ctx context.Context, v victim, container string) error {
	pod, err := r.leaderOf(v)
	if err != nil {
		return err
	}
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == container && s.State.Running != nil })
	if i < 0 {
		return errMissed
	}
	return r.cluster.KillContainer(ctx, &statuses[i])
}

func (r *run) killLeader(ctx context.Context, v victim) error {
	return r.killInLeader(ctx, v, v.Pod("").Spec.Containers[0].Name)
}

func (r *run) killBridge(ctx context.Context, v victim) error {
	return r.killInLeader(ctx, v, lock.BridgeContainer)
}

// killLeaderTwice also kills the successor in its first moments, when whole seconds cannot tell the two runs apart.
func (r *run) killLeaderTwice(ctx context.Context, v victim) error {
	if err := r.killLeader(ctx, v); err != nil {
		return err
	}
	return system.Poll(ctx, r.LongestFault, func(ctx context.Context) (err error) {
		if v.pods, err = v.Pods(ctx, r.client); err != nil {
			return err
		}
		return r.killLeader(ctx, v)
	})
}

func (r *run) deleteLeader(ctx context.Context, v victim) error {
	pod, err := r.leaderOf(v)
	if err != nil {
		return err
	}
	return r.client.Delete(ctx, pod)
}

func (r *run) forceDeleteLeader(ctx context.Context, v victim) error {
	pod, err := r.leaderOf(v)
	if err != nil {
		return err
	}
	return r.forceDelete(ctx, pod)
}

func (r *run) forceDelete(ctx context.Context, pod *corev1.Pod) error {
	return r.client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
}

func (r *run) cutOffLeader(ctx context.Context, v victim) error {
	pod, err := r.leaderOf(v)
	if err != nil {
		return err
	}
	if err = r.cluster.CutOff(ctx, pod, pick(v.random, cluster.Drop, cluster.Reject)); err == nil {
		sleep(ctx, r.faultLength(v.random))
	}
	return errors.Join(err, r.cluster.Reconnect(context.WithoutCancel(ctx), pod))
}

func (r *run) togglePin(ctx context.Context, v victim) error {
	guard := v.guard()
	if err := r.client.Get(ctx, client.ObjectKeyFromObject(guard), guard); err != nil {
		return err
	}
	// Counted first: a write whose reply is lost may still take effect.
	r.note(func(record *Record) { record.Toggles[v.lock()]++ })
	return r.pin(ctx, v.target, !guard.Spec.Stretch.Pinned)
}

func (r *run) pin(ctx context.Context, t *target, pinned bool) error {
	return r.client.Patch(ctx, t.guard(), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"stretch":{"pinned":%t}}}`, pinned)))
}

// replenish replaces the pods that are never restarted. A killed holder stays as Failed until LeaseGuard has removed its lock.
func (r *run) replenish(ctx context.Context) error {
	for _, t := range r.fleet {
		if !t.oneShot {
			continue
		}
		pods, err := t.Pods(ctx, r.client)
		live, holder := 0, r.witness.Latest(t.lock()).Pod
		for i := range pods {
			if !workload.Terminal(&pods[i]) {
				live++
			} else if pods[i].Name != holder {
				err = errors.Join(err, client.IgnoreNotFound(r.client.Delete(ctx, &pods[i])))
			}
		}
		for ; err == nil && live < 2; live++ {
			err = r.client.Create(ctx, t.newOneShotPod())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// disown does what a restored backup does, and later replaces the pods, after which only LeaseGuard removes the lock.
func (r *run) disown(ctx context.Context, v victim) error {
	held := &corev1.ConfigMap{}
	held.Namespace, held.Name = v.Lock.Namespace, v.Lock.Name
	err := r.client.Patch(ctx, held, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"ownerReferences":null}}`)))
	sleep(ctx, between(v.random, 2*time.Second, 5*time.Second))
	return errors.Join(err, r.persist(ctx, func(ctx context.Context) error {
		return r.client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(v.Namespace), client.MatchingLabels(v.Labels()))
	}))
}

func (r *run) recreateGuard(ctx context.Context, v victim) error {
	return errors.Join(r.client.Delete(ctx, v.guard()), r.persist(ctx, func(ctx context.Context) error {
		return client.IgnoreAlreadyExists(r.client.Create(ctx, v.guard()))
	}))
}

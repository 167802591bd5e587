package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/loss"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/witness"
)

// untruth says how a guard's status differs from the latest term on its lock, or returns "".
func untruth(guard *v1alpha1.LeaseGuard, term witness.Term) string {
	elected := meta.FindStatusCondition(guard.Status.Conditions, v1alpha1.ConditionLeaderElected)
	switch {
	case unready(guard) != "":
		return unready(guard)
	case term.Over && elected.Reason == v1alpha1.ElectionHeld:
		return "nobody leads, and it says: " + elected.Message
	case term.Over:
		return ""
	// These say that the holder may still lead, which is all that can be known of it.
	case elected.Reason == string(v1alpha1.ReasonHolderUnverifiable), strings.Contains(elected.Message, "may run on"):
		return ""
	case elected.Status != metav1.ConditionTrue:
		return fmt.Sprintf("%s leads, and it says %s: %s", term.Identity, elected.Reason, elected.Message)
	// A lock for life that has lost its owner names nobody.
	case guard.Status.Locks[0].Holder != term.Identity && guard.Status.Locks[0].Holder != "":
		return fmt.Sprintf("%s leads, and it names %s", term.Identity, guard.Status.Locks[0].Holder)
	}
	return ""
}

// unready says why a guard does not work, unless the reason is an expected one.
func unready(guard *v1alpha1.LeaseGuard, expected ...string) string {
	switch ready := meta.FindStatusCondition(guard.Status.Conditions, v1alpha1.ConditionReady); {
	case guard.Status.ObservedGeneration != guard.Generation || ready == nil:
		return "it is not Ready for its present spec"
	case ready.Status != metav1.ConditionTrue && !slices.Contains(expected, ready.Reason):
		return fmt.Sprintf("it is not Ready (%s): %s", ready.Reason, ready.Message)
	}
	return ""
}

// judge is untruth, but that it excuses a status while the kubelet has yet to report what happened,
// or while the leader's node is off or cut off.
func (r *run) judge(ctx context.Context, t *target, guard *v1alpha1.LeaseGuard) (string, error) {
	if t.scribbled {
		return r.judgeScribbled(ctx, guard)
	}
	term := r.witness.Latest(t.lock())
	wrong := untruth(guard, term)
	if wrong == "" || term.Pod == "" {
		return wrong, nil
	}
	var excused bool
	if r.note(func(record *Record) { excused = record.inOutage(term) }); excused {
		return unready(guard), nil
	}
	pod := t.Pod(term.Pod)
	if err := r.client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
		return wrong, client.IgnoreNotFound(err)
	}
	process, running := workload.CurrentRun(pod, fixture.ContainerName)
	if reportedAlive := running && !process.Started.After(term.From); reportedAlive == term.Over {
		return "", nil
	}
	return wrong, nil
}

// judgeScribbled asks only that the status keeps up, which it does not if the API server refuses it.
func (r *run) judgeScribbled(ctx context.Context, guard *v1alpha1.LeaseGuard) (string, error) {
	// Its pod does hold another lock than the guard names.
	if wrong := unready(guard, v1alpha1.ReadyLockNotFound); wrong != "" {
		return wrong, nil
	}
	lease, err := fixture.Workload{Lock: client.ObjectKey{Namespace: guard.Namespace, Name: scribbledLock}}.CurrentLock(ctx, r.client)
	if shown := guard.Status.Locks[0].Holder; shown != snapshot.HolderText(lease.Holder()) {
		return fmt.Sprintf("it names %.40q, and the Lease %.40q", shown, lease.Holder()), client.IgnoreNotFound(err)
	}
	return "", client.IgnoreNotFound(err)
}

// untruths judges every guard of the fleet, and keeps what their statuses will forget.
func (r *run) untruths(ctx context.Context) (map[string]string, error) {
	var guards v1alpha1.LeaseGuardList
	if err := r.client.List(ctx, &guards, client.InNamespace(fleetNamespace)); err != nil {
		return nil, err
	}
	untruths := map[string]string{}
	for _, t := range r.fleet {
		i := slices.IndexFunc(guards.Items, func(guard v1alpha1.LeaseGuard) bool { return guard.Name == t.Name })
		if i < 0 {
			continue // It is being made anew.
		}
		r.remember(t, &guards.Items[i].Status)
		wrong, err := r.judge(ctx, t, &guards.Items[i])
		if err != nil {
			return nil, err
		}
		if wrong != "" {
			untruths[t.Name] = wrong
		}
	}
	return untruths, nil
}

func (r *run) remember(t *target, status *v1alpha1.LeaseGuardStatus) {
	for _, lost := range status.Losses {
		// A guard that is made anew finds the same loss again.
		same := func(known Timeout) bool { return known.PodUID == lost.PodUID && known.Run == lost.Run }
		if loss.IsStall(lost) && !slices.ContainsFunc(r.record.Timeouts, same) {
			r.record.Timeouts = append(r.record.Timeouts, Timeout{Loss: lost, Target: t.lock()})
		}
	}
	for _, action := range status.Actions {
		if !slices.Contains(r.record.Actions, action) {
			r.record.Actions = append(r.record.Actions, action)
			r.logf("%s %s %s: %s", action.Time.Format(time.TimeOnly), action.Type, action.Object, action.Message)
		}
	}
}

func (r *run) leaderless(targets []*target) (err error) {
	for _, t := range targets {
		if r.witness.Latest(t.lock()).Over {
			err = errors.Join(err, fmt.Errorf("%s has no leader", t.Name))
		}
	}
	return err
}

// calm is the least time between rounds, and electionTime the most that the next one waits for leaders.
const calm, electionTime = 4 * time.Second, 15 * time.Second

// awaitTruth follows the guards from the cluster's recovery until the targets' faults have ended too and all are true.
// It records the longest that any was not.
func (r *run) awaitTruth(ctx context.Context, after string, busy func() bool) error {
	recovered, recovery := time.Now(), Recovery{After: after}
	quietSince := recovered
	// The proof that a force-deleted holder is dead may take several rounds. The run's end waits for it.
	soonLed := slices.DeleteFunc(slices.Clone(r.fleet), func(t *target) bool { return r.NodeFaults && t.ForLife })
	wrongSince, told := map[string]time.Time{}, map[string]bool{}
	for _, t := range r.fleet {
		wrongSince[t.Name] = recovered
	}
	err := r.persist(ctx, func(ctx context.Context) error {
		asked := time.Now()
		untruths, err := r.untruths(ctx)
		if err != nil {
			return err
		}
		for _, t := range r.fleet {
			wrong, took := untruths[t.Name], time.Since(wrongSince[t.Name])
			if wrong == "" {
				wrongSince[t.Name] = asked
				continue
			}
			if took > recovery.Took {
				recovery.Took, recovery.Untruth = took, t.Name+": "+wrong
			}
			if took > r.TrueWithin && !told[t.Name] {
				told[t.Name] = true
				r.logf("%s is still wrong: %s", t.Name, wrong)
			}
		}
		if busy() {
			quietSince = time.Now()
		}
		switch waited := time.Since(quietSince); {
		case waited > electionTime && (len(untruths) == 0 || recovery.Took > 2*r.TrueWithin):
			return nil
		case waited < calm || len(untruths) > 0:
			return fmt.Errorf("these guards are wrong: %v", untruths)
		}
		return r.leaderless(soonLed)
	})
	r.record.Recoveries = append(r.record.Recoveries, recovery)
	r.logf("true after %s %s", recovery.Took.Round(100*time.Millisecond), recovery.Untruth)
	return err
}

// atRest is an error unless every target is led, every status is true, no stretch is under way, and only timeouts keep one in force.
func (r *run) atRest(ctx context.Context) error {
	untruths, err := r.untruths(ctx)
	if len(untruths) > 0 {
		err = fmt.Errorf("these guards are wrong: %v", untruths)
	}
	var guards v1alpha1.LeaseGuardList
	err = errors.Join(err, r.replenish(ctx), r.leaderless(r.fleet), r.client.List(ctx, &guards))
	for _, guard := range guards.Items {
		stretched := meta.FindStatusCondition(guard.Status.Conditions, v1alpha1.ConditionStretched)
		_, mayStretch := r.record.Thresholds[client.ObjectKeyFromObject(&guard).String()]
		switch {
		case guard.Namespace != fleetNamespace:
			// Kubernetes may drop a namespace before a guard in it, around a restart of the API server. Nobody can then write that guard.
			if !apierrors.IsNotFound(r.client.Get(ctx, client.ObjectKey{Name: guard.Namespace}, &corev1.Namespace{})) {
				err = errors.Join(err, fmt.Errorf("guard %s/%s holds up its namespace's deletion", guard.Namespace, guard.Name))
			}
		case stretched == nil:
		case stretched.Reason == v1alpha1.StretchedInProgress, stretched.Reason == v1alpha1.StretchedWaiting, stretched.Reason == v1alpha1.StretchedBlocked,
			stretched.Reason == v1alpha1.StretchedInForce && !mayStretch:
			err = errors.Join(err, fmt.Errorf("%s: %s", guard.Name, stretched.Message))
		}
	}
	return err
}

package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
)

func orphanedLock(ctx context.Context, s *stage) error {
	w := fixture.LeaderForLife{MaxBackoff: time.Second}.Workload(namespace, "tuner")
	holder, guard := w.Pod("tuner-old"), w.PolicyGuard()

	return play(ctx, "2. A leader-for-life lock outlives its holder",
		s.tell("A pod takes the lock with operator-lib's leader.Become",
			func(ctx context.Context) error { return w.Create(ctx, s.client, holder) },
			s.untilLogged(w, fixture.LogBecameLeader, 1)),
		s.tell("Its successor starts, and waits",
			func(ctx context.Context) error { return s.client.Create(ctx, w.Deployment(1)) },
			s.untilLogged(w, fixture.LogWaiting, 1)),
		s.tell("The holder fails. Its pod remains, so nothing will ever remove the lock",
			func(ctx context.Context) error { return s.SignalPod(ctx, holder, fixture.SignalFail) },
			until(func(ctx context.Context) error {
				if err := s.client.Get(ctx, client.ObjectKeyFromObject(holder), holder); err != nil || holder.Status.Phase == corev1.PodFailed {
					return err
				}
				return fmt.Errorf("the holder is %s", holder.Status.Phase)
			})),
		s.tell("The policy has found this controller too",
			s.untilStatus(guard, func(status *v1alpha1.LeaseGuardStatus) bool { return len(status.Findings) > 0 })),
		quote(func() string { return guard.Status.Findings[0].Message }),
		s.show("patch", "leaseguardpolicy", policyName, "--type=merge", `--patch={"spec":{"template":{"mode":"Enforce"}}}`),
		s.tell("LeaseGuard deletes the lock, and the successor leads",
			s.untilLogged(w, fixture.LogBecameLeader, 2),
			s.untilStatus(guard, func(status *v1alpha1.LeaseGuardStatus) bool {
				return len(status.Actions) > 0 && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionLeaderElected)
			})),
		quote(func() string { return guard.Status.Actions[0].Message }),
	)
}

// untilLogged waits until so many of the workload's pods have logged a line.
func (s *stage) untilLogged(w fixture.Workload, line string, count int) step {
	return until(func(ctx context.Context) error {
		pods, err := w.Pods(ctx, s.client)
		if err != nil {
			return err
		}
		missing := count
		for i := range pods {
			if log, err := s.PodLog(ctx, &pods[i]); err == nil && strings.Contains(log, line) {
				missing--
			}
		}
		if missing > 0 {
			return fmt.Errorf("fewer than %d pods have logged %q", count, line)
		}
		return nil
	})
}

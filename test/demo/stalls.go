package main

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
)

func apiStalls(ctx context.Context, s *stage) error {
	guarded, twin := fixture.ControllerManager{}.Workload(namespace, "guarded"), fixture.ControllerManager{}.Workload(namespace, "twin")
	guard := guarded.Guard()

	steps := []step{s.tell("Two real kube-controller-managers start leading; one has a LeaseGuard",
		func(ctx context.Context) error { return guarded.Create(ctx, s.client, guarded.Deployment(1), guard) },
		func(ctx context.Context) error { return twin.Create(ctx, s.client, twin.Deployment(1)) },
		s.untilRenewing(twin),
	)}
	for count := int32(1); count <= 3; count++ {
		steps = append(steps,
			s.untilRenewing(guarded),
			s.tell(fmt.Sprintf("Stall %d: the API server freezes for 15 s", count), s.stall(15*time.Second)),
			s.tell("  The leader exits, and LeaseGuard counts a timeout",
				s.untilStatus(guard, func(status *v1alpha1.LeaseGuardStatus) bool { return status.Timeouts >= count })))
	}

	var twinRestarts int32
	return play(ctx, "Incident 2: API stalls keep restarting a controller", append(steps,
		quote(func() string { return guard.Status.Findings[0].Message }),
		s.show("get", "leaseguards"),
		s.tell("LeaseGuard stretches the deadlines, and verifies them on the Lease",
			s.untilStatus(guard, func(status *v1alpha1.LeaseGuardStatus) bool {
				return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStretched)
			})),
		quote(func() string {
			return meta.FindStatusCondition(guard.Status.Conditions, v1alpha1.ConditionStretched).Message
		}),
		s.show("get", "pods", "--selector=app.kubernetes.io/name in (guarded,twin)"),
		s.tell("Waiting for the twin to lead again", s.untilRenewing(twin), func(ctx context.Context) (err error) {
			twinRestarts, err = twin.Restarts(ctx, s.client)
			return err
		}),
		s.tell("Stall 4: the API server freezes for 60 s", s.stall(time.Minute)),
		s.tell("  The twin has crashed again; the guarded controller never stopped leading",
			s.untilRestarts(twin, func(restarts int32) bool { return restarts > twinRestarts }),
			s.untilStatus(guard, func(status *v1alpha1.LeaseGuardStatus) bool { return status.Stretch.StallsSurvived > 0 }),
			s.untilRestarts(guarded, func(restarts int32) bool { return restarts == 0 })),
		s.show("get", "pods", "--selector=app.kubernetes.io/name in (guarded,twin)"),
		s.show("get", "leaseguards"),
	)...)
}

func (s *stage) stall(length time.Duration) step {
	return func(ctx context.Context) error { return s.StallAPIServer(ctx, length) }
}

func (s *stage) untilRenewing(w fixture.Workload) step {
	return func(ctx context.Context) error {
		since := time.Now()
		return until(func(ctx context.Context) error { return w.RenewedSince(ctx, s.client, since) })(ctx)
	}
}

func (s *stage) untilRestarts(w fixture.Workload, holds func(int32) bool) step {
	return until(func(ctx context.Context) error {
		restarts, err := w.Restarts(ctx, s.client)
		if err != nil || holds(restarts) {
			return err
		}
		return fmt.Errorf("%s has restarted %d times", w.Name, restarts)
	})
}

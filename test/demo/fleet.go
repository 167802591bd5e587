package main

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
)

// The controllers. Legacy has no flags for its timings, so nothing but the bridge could stretch it.
var (
	manager = fixture.ControllerManager{}.Workload(namespace, "manager")
	storage = fixture.Elector{ReleaseOnExit: true, LeaseDuration: 70 * time.Second, RenewDeadline: 50 * time.Second, RetryPeriod: 2 * time.Second}.Workload(namespace, "storage")
	legacy  = fixture.Elector{}.Workload(namespace, "legacy")
)

const policyName = "default"

func knowTheRisk(ctx context.Context, s *stage) error {
	const tooWeak = 3
	policy := &v1alpha1.LeaseGuardPolicy{Name: policyName}
	// With the default 65 s, a busy machine could use up what a 60 s stall leaves.
	policy.Spec.Template.Stretch = v1alpha1.StretchTemplate{AfterTimeouts: 1, LeaseDuration: "180s", RenewDeadline: "85s", Standbys: v1alpha1.StandbysHonorRecord}
	all := []fixture.Workload{manager, storage, legacy}
	return play(ctx, "1. Know the risk",
		s.tell("Three controllers start leading: a real kube-controller-manager, and two on client-go",
			each(all, func(w fixture.Workload) step {
				return func(ctx context.Context) error { return w.Create(ctx, s.client, w.Deployment(1)) }
			}),
			each(all, s.untilRenewing)),
		s.tell("One LeaseGuardPolicy is created, at first only to observe. It makes a guard for each",
			func(ctx context.Context) error { return s.client.Create(ctx, policy) },
			each(all, s.untilLed)),
		s.show("get", "leaseguardpolicies"),
		s.plugin(tooWeak, "doctor", "--survive=30s"),
	)
}

func unplannedStall(ctx context.Context, s *stage) error {
	guard := manager.PolicyGuard()
	return play(ctx, "3. An API stall restarts the controllers that the report named",
		s.tell("The API server freezes for 30 s", s.stall(30*time.Second)),
		s.tell("manager and legacy exit, and storage leads on",
			each([]fixture.Workload{manager, legacy}, func(w fixture.Workload) step {
				return s.untilStatus(w.PolicyGuard(), func(status *v1alpha1.LeaseGuardStatus) bool { return status.Timeouts > 0 })
			}),
			s.untilRenewing(storage), s.neverRestarted(storage)),
		s.tell("This policy stretches after one timeout. LeaseGuard lengthens manager's deadlines, and verifies them on the Lease",
			s.untilStatus(guard, func(status *v1alpha1.LeaseGuardStatus) bool {
				return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStretched)
			}),
			s.untilRenewing(legacy)),
		s.show("get", "leaseguards"),
	)
}

func plannedMaintenance(ctx context.Context, s *stage) error {
	const notAllReady = 2
	except := "--except=" + legacy.PolicyGuard().Name
	return play(ctx, "4. Planned maintenance",
		s.plugin(notAllReady, "maintenance", "prepare", "--for=10m", "--dry-run"),
		s.plugin(0, "maintenance", "prepare", "--for=10m", except),
		s.tell("The API server freezes for 60 s", s.stall(time.Minute)),
		s.tell("Nobody who was ready has restarted. legacy has, again",
			each([]fixture.Workload{manager, storage}, func(w fixture.Workload) step {
				return func(ctx context.Context) error { return inTurn(ctx, []step{s.untilRenewing(w), s.neverRestarted(w)}) }
			}),
			s.untilStatus(legacy.PolicyGuard(), func(status *v1alpha1.LeaseGuardStatus) bool { return status.Timeouts > 1 })),
		s.plugin(0, "maintenance", "end", except),
	)
}

func readTheHistory(ctx context.Context, s *stage, began time.Time) error {
	return play(ctx, "5. Read the history",
		s.tell("Waiting for legacy to lead again", s.untilRenewing(legacy), s.untilLed(legacy)),
		func(ctx context.Context) error {
			return s.plugin(0, "history", "--since="+time.Since(began).Round(time.Second).String())(ctx)
		},
	)
}

func each(workloads []fixture.Workload, do func(fixture.Workload) step) step {
	steps := make([]step, len(workloads))
	for i, w := range workloads {
		steps[i] = do(w)
	}
	return func(ctx context.Context) error { return inTurn(ctx, steps) }
}

func (s *stage) stall(length time.Duration) step {
	return func(ctx context.Context) error { return s.StallAPIServer(ctx, length) }
}

func (s *stage) untilLed(w fixture.Workload) step {
	return s.untilStatus(w.PolicyGuard(), func(status *v1alpha1.LeaseGuardStatus) bool {
		return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionLeaderElected)
	})
}

func (s *stage) untilRenewing(w fixture.Workload) step {
	return func(ctx context.Context) error {
		since := time.Now()
		return until(func(ctx context.Context) error { return w.RenewedSince(ctx, s.client, since) })(ctx)
	}
}

func (s *stage) neverRestarted(w fixture.Workload) step {
	return func(ctx context.Context) error {
		restarts, err := w.Restarts(ctx, s.client)
		if err != nil || restarts == 0 {
			return err
		}
		return fmt.Errorf("%s has restarted %d times", w.Name, restarts)
	}
}

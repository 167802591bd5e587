package controller

import (
	"context"
	"slices"
	"sync"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/diagnose"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

// pass is one run over one guard.
type pass struct {
	*Reconciler
	session   *session
	s         *snapshot.Snapshot
	ledger    loss.Ledger
	timeouts  []v1alpha1.Loss
	diagnosis diagnose.Diagnosis
	// rival is the older guard that acts instead of this one, if there is one.
	rival *rival
	// status is built up by the pass, and written once.
	status v1alpha1.LeaseGuardStatus
	// retrying means that an action is to be tried again.
	retrying bool
	// refused is the first permission that LeaseGuard turned out to lack.
	refused error
}

// run returns how long its conclusions hold if nothing happens. On an error the status stays as it was:
// what LeaseGuard cannot see, it does not judge.
func (p *pass) run(ctx context.Context, guard *v1alpha1.LeaseGuard) (time.Duration, error) {
	if err := p.observe(ctx, guard); err != nil {
		return 0, err
	}
	// Taken before any evidence is asked for, so that those requests wait too.
	repaired := func() {}
	if slices.ContainsFunc(p.s.Elections, p.s.Repairable) {
		repaired = p.traffic.rightOfWay()
	}
	defer repaired()

	p.status = *guard.Status.DeepCopy()
	if p.s.Problem == nil {
		p.investigate(ctx)
		p.ledger = loss.Account(p.s)
		p.timeouts = p.ledger.Timeouts(p.s)
		p.diagnosis = diagnose.Diagnose(p.s, &p.ledger)
		p.describeElections()
	} else {
		p.describeProblem()
	}
	if err := p.findRival(ctx); err != nil {
		return 0, err
	}
	p.repairLocks(ctx)
	repaired()
	p.evictStuck(ctx)
	p.advanceStretch(ctx)
	p.describeReadiness()
	err := p.save(ctx)
	return p.s.Clock.Next(), err
}

func (p *pass) observe(ctx context.Context, guard *v1alpha1.LeaseGuard) (err error) {
	p.s, err = p.session.source.Snapshot(ctx, guard, p.api.Report)
	switch {
	case lacksPermission(err) && p.refusalIsReal(guard):
		p.s = &snapshot.Snapshot{Guard: guard, Clock: &snapshot.Clock{Now: time.Now()}, Problem: permissionProblem(err)}
		p.s.Clock.RequeueAfter(refusalDelay)
		return nil
	case err != nil:
		return err
	}
	p.session.follow(p.s.Elections)
	p.metrics.Observed(p.s)
	return nil
}

func (p *pass) investigate(ctx context.Context) {
	p.session.investigator.Gather(p.s)
	switch refused := p.s.Evidence.Refused; {
	case len(refused) == 0:
	case p.refusalIsReal(p.s.Guard):
		p.refused = refused[0]
	default:
		p.s.Clock.RequeueAfter(refusalDelay)
	}
	p.s.Evidence.Neighbours = sync.OnceValue(func() []snapshot.Neighbour { return p.neighbours(ctx, p.s.Guard) })
}

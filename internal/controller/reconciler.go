// Package controller runs each guard through observe, diagnose, plan, act and status.
package controller

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/apihealth"
	"leaseguard.io/leaseguard/internal/diagnose"
	"leaseguard.io/leaseguard/internal/leadership"
	"leaseguard.io/leaseguard/internal/loss"
	"leaseguard.io/leaseguard/internal/metrics"
	"leaseguard.io/leaseguard/internal/observe"
	"leaseguard.io/leaseguard/internal/remedy"
	"leaseguard.io/leaseguard/internal/snapshot"
	"leaseguard.io/leaseguard/internal/stretch"
)

const (
	passTimeout = 15 * time.Second
	// retryDelay follows a failure that is likely to pass, and refusalDelay one that needs a person.
	retryDelay   = time.Second
	refusalDelay = 5 * time.Second
)

// Options are the operator's settings.
type Options struct {
	Stretch stretch.Options
	// MaxRollouts is how many targets may be rolled at once.
	MaxRollouts int
	// ReadOnly makes every guard observe.
	ReadOnly bool
}

// Reconciler guards every target.
type Reconciler struct {
	// guards reads guards from the cache, and writes them.
	guards   client.Client
	hands    remedy.Hands
	dynamic  dynamic.Interface
	seat     *leadership.Seat
	api      *apihealth.Monitor
	events   events.EventRecorder
	metrics  *metrics.Metrics
	sessions *sessions
	brake    *brake
	options  Options
}

// pass is one run over one guard.
type pass struct {
	*Reconciler
	session   *session
	s         *snapshot.Snapshot
	ledger    loss.Ledger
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

// Reconcile implements reconcile.Reconciler. It returns no errors: it retries on its own
// schedule, which is as short after a long outage as after a blip.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()

	guard := &v1alpha1.LeaseGuard{}
	if err := r.guards.Get(ctx, request.NamespacedName, guard); apierrors.IsNotFound(err) {
		r.metrics.Forget(request.NamespacedName)
		r.brake.release(request.NamespacedName)
		r.sessions.close(request.NamespacedName)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	term, leading := r.seat.Term()
	if !leading {
		return reconcile.Result{}, nil
	}
	defer context.AfterFunc(term, cancel)()

	p := &pass{Reconciler: r, session: r.sessions.open(guard)}
	p.session.complained, p.session.complaints = p.session.complaints, nil
	next, err := p.run(ctx, p.session.newest(guard))
	if err != nil {
		if p.session.isNews(err) {
			logr.FromContextOrDiscard(ctx).Info("Will try again", "error", err.Error())
		}
		next = retryDelay
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

// run returns how long its conclusions hold if nothing happens. On an error the status stays as it was:
// what LeaseGuard cannot see, it does not judge.
func (p *pass) run(ctx context.Context, guard *v1alpha1.LeaseGuard) (time.Duration, error) {
	if err := p.observe(ctx, guard); err != nil {
		return 0, err
	}
	p.status = *guard.Status.DeepCopy()
	if p.s.Problem == nil {
		p.ledger = loss.Account(p.s)
		p.diagnosis = diagnose.Diagnose(p.s, &p.ledger)
		p.describeElections()
	} else {
		p.describeProblem()
	}
	if err := p.findRival(ctx); err != nil {
		return 0, err
	}
	p.repairLocks(ctx)
	p.evictStuck(ctx)
	p.advanceStretch(ctx)
	p.describeReadiness()
	err := p.save(ctx)
	return p.s.Clock.Next(), err
}

func (p *pass) observe(ctx context.Context, guard *v1alpha1.LeaseGuard) (err error) {
	p.s, err = observe.Take(ctx, p.session.source, guard, time.Now)
	switch {
	case lacksPermission(err) && p.refusalsAreReal():
		p.s = &snapshot.Snapshot{Guard: guard, Clock: &snapshot.Clock{Now: time.Now()}, Problem: permissionProblem(err)}
		p.s.Clock.Recheck(refusalDelay)
		return nil
	case err != nil:
		return err
	}
	p.session.source.Witness(ctx, p.s)
	p.session.follow(p.s.Elections)
	p.metrics.Observed(p.s)
	p.s.API = p.api.Report()
	if p.s.Problem != nil {
		return nil
	}
	p.session.investigator.Gather(p.s)
	if len(p.s.Evidence.Refused) > 0 && p.refusalsAreReal() {
		p.refused = p.s.Evidence.Refused[0]
	}
	if loss.Unsettled(p.s) {
		p.s.Evidence.Neighbours, err = p.neighbours(ctx, guard)
	}
	return err
}

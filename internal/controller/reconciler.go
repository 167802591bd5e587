// Package controller runs each guard through observe, diagnose, plan, act and status.
package controller

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/observe"
	"leaseguard.io/leaseguard/internal/rules"
)

const (
	passTimeout = 15 * time.Second
	// retryDelay follows a pass that could not read or save. It is as short after a long outage as after a blip.
	retryDelay = time.Second
	// strandedDelay is how often a guard is tried that has outlived its namespace.
	strandedDelay = 30 * time.Second
)

// Priorities of a pass. A change to a target may be a proof of death, and comes before bookkeeping.
const (
	routine = iota
	urgent
)

type reconciler struct {
	Dependencies
	options  rules.Options
	ownLease string
	fleet    *fleet
	evidence *observe.EvidenceReader
	writer   act.Writer
	// statuses writes guards, a few at a time.
	statuses client.Client
	events   events.EventRecorder
	repairs  atomic.Int32
	enqueue  func(key types.NamespacedName, priority int, after time.Duration)
}

// Reconcile implements reconcile.Reconciler. It returns no errors, since it retries on its own schedule.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()

	key, guard := request.NamespacedName, &v1alpha1.LeaseGuard{}
	if err := r.fleet.cache.Get(ctx, key, guard); apierrors.IsNotFound(err) {
		r.Metrics.Forget(key)
		r.writer.Rollouts.Release(key)
		r.fleet.close(key)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	pass, savedIn := r.standBy, (*context.Context)(nil)
	if term, leading := r.Leadership.Term(); leading {
		pass, savedIn = r.pass, &term
		defer context.AfterFunc(term, cancel)()
	}

	state := r.fleet.open(guard, func(life context.Context) *guardState {
		changed, wake := func() { r.enqueue(key, urgent, 0) }, func() { r.enqueue(key, routine, 0) }
		return &guardState{observer: observe.NewObserver(life, r.writer.Live, r.evidence, r.fleet, changed, wake), status: statusWriter{client: r.statuses}, wake: wake}
	})
	var err error
	if guard = state.status.newest(guard); savedIn != nil {
		if guard, err = r.handOver(ctx, guard); guard == nil && err == nil {
			return reconcile.Result{RequeueAfter: retryDelay, Priority: new(routine)}, nil
		}
	}
	var next time.Duration
	if err == nil {
		next, err = pass(ctx, state, guard)
	}
	if err == nil {
		state.lastError = ""
		state.savedIn.Store(savedIn)
		// The priority is set, or every timer would inherit the urgency of the last change.
		return reconcile.Result{RequeueAfter: next, Priority: new(routine)}, nil
	}
	state.savedIn.Store(nil)
	message, next := "Will try again", retryDelay
	if namespaceGone(err) {
		message, next = "The guard has outlived its namespace. Create that again, and the guard can go.", strandedDelay
	}
	if state.lastError != err.Error() {
		state.lastError = err.Error()
		logr.FromContextOrDiscard(ctx).Info(message, "error", err.Error())
	}
	return reconcile.Result{RequeueAfter: next, Priority: new(routine)}, nil
}

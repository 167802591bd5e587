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
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/operator/apihealth"
	"leaseguard.io/leaseguard/internal/operator/leadership"
	"leaseguard.io/leaseguard/internal/operator/metrics"
	"leaseguard.io/leaseguard/internal/rules/stretch"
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
	hands    act.Writer
	dynamic  dynamic.Interface
	seat     *leadership.Seat
	api      *apihealth.Monitor
	events   events.EventRecorder
	metrics  *metrics.Metrics
	sessions *sessions
	brake    *brake
	traffic  *traffic
	// saving admits writes to guards.
	saving  lanes
	options Options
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
	p.session.beginPass()
	next, err := p.run(ctx, p.session.newest(guard))
	if err != nil {
		if p.session.isNews(err) {
			logr.FromContextOrDiscard(ctx).Info("Will try again", "error", err.Error())
		}
		next = retryDelay
	}
	// Or else every timer would inherit the urgency of the last news.
	priority := routine
	if p.retrying {
		priority = urgent
	}
	return reconcile.Result{RequeueAfter: next, Priority: &priority}, nil
}

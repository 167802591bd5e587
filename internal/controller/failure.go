package controller

import (
	"context"
	"errors"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
)

// failed arranges another try of an action, and reports a failure that needs a person.
func (p *pass) failed(ctx context.Context, err error) {
	p.retrying = true
	if errors.Is(err, act.ErrStale) && !lacksPermission(err) {
		p.s.Clock.RequeueAfter(retryDelay)
		return
	}
	if lacksPermission(err) && p.refused == nil && p.refusalIsReal(p.s.Guard) {
		p.refused = err
	}
	if p.session.isNews(err) {
		p.announce(ctx, corev1.EventTypeWarning, "ActionFailed", "", "Will try again: "+err.Error())
	}
	p.s.Clock.RequeueAfter(refusalDelay)
}

// authorizerRefusal tells a missing permission from the 403s of quotas and admission policies.
var authorizerRefusal = regexp.MustCompile(`User "[^"]*" cannot `)

func lacksPermission(err error) bool {
	return apierrors.IsForbidden(err) && authorizerRefusal.MatchString(err.Error())
}

// warmUp is how long after an outage an API server may refuse everything, until it has loaded RBAC.
const warmUp = 10 * time.Second

// refusalIsReal takes note of a refusal. A restart of the API server can also pass unnoticed, so a guard
// that is Ready stays so until the refusal has outlasted a retry. Ask for another pass within refusalDelay.
func (p *pass) refusalIsReal(guard *v1alpha1.LeaseGuard) bool {
	lasted := p.session.refusedFor()
	return !p.api.StalledWithin(warmUp) && (lasted >= refusalDelay || !meta.IsStatusConditionTrue(guard.Status.Conditions, v1alpha1.ConditionReady))
}

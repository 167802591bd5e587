package controller

import (
	"context"
	"errors"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"leaseguard.io/leaseguard/internal/remedy"
)

// failed arranges another try of an action, and reports a failure that needs a person.
func (p *pass) failed(ctx context.Context, err error) {
	p.retrying = true
	if errors.Is(err, remedy.ErrOvertaken) && !lacksPermission(err) {
		p.s.Clock.Recheck(retryDelay)
		return
	}
	if lacksPermission(err) && p.refused == nil && p.refusalsAreReal() {
		p.refused = err
	}
	if p.session.isNews(err) {
		p.announce(ctx, corev1.EventTypeWarning, "ActionFailed", "", "Will try again: "+err.Error())
	}
	p.s.Clock.Recheck(refusalDelay)
}

// authorizerRefusal tells a missing permission from the 403s of quotas and admission policies.
var authorizerRefusal = regexp.MustCompile(`User "[^"]*" cannot `)

func lacksPermission(err error) bool {
	return apierrors.IsForbidden(err) && authorizerRefusal.MatchString(err.Error())
}

// warmUp is how long after an outage an API server may refuse everything, until it has loaded RBAC.
const warmUp = 10 * time.Second

func (p *pass) refusalsAreReal() bool { return !p.api.StalledWithin(warmUp) }

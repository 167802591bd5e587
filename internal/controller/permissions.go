package controller

import (
	"regexp"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

const (
	// refusalDelay is how long a refusal must last to make a guard that is Ready say otherwise.
	refusalDelay = 5 * time.Second
	// warmUp is how long after an outage an API server may refuse everything, until it has loaded RBAC.
	warmUp = 10 * time.Second
)

// authorizerRefusal tells a missing permission from the 403s of quotas and admission policies.
var authorizerRefusal = regexp.MustCompile(`User "[^"]*" cannot `)

func lacksPermission(err error) bool {
	return apierrors.IsForbidden(err) && authorizerRefusal.MatchString(err.Error())
}

func refusals(s *snapshot.Snapshot, outcome act.Outcome) []error {
	errs := slices.Clone(s.Evidence.Refused)
	for _, failure := range outcome.Failures {
		errs = append(errs, failure.Err)
	}
	return errs
}

// permissions tells a permission that LeaseGuard lacks from the refusals of an API server that is starting.
type permissions struct {
	// refusedSince began an unbroken series of passes that met a refusal.
	refusedSince time.Time
}

func (p *permissions) refused() bool { return !p.refusedSince.IsZero() }

// problem takes a pass's errors. A restart of the API server can go unnoticed, so a guard that is Ready stays so for a while.
func (p *permissions) problem(guard *v1alpha1.LeaseGuard, api snapshot.APIHealth, errs ...error) *snapshot.Problem {
	i := slices.IndexFunc(errs, lacksPermission)
	switch {
	case i < 0:
		p.refusedSince = time.Time{}
		return nil
	case !p.refused():
		p.refusedSince = time.Now()
	}
	if api.StalledWithin(time.Now(), warmUp) ||
		time.Since(p.refusedSince) < refusalDelay && meta.IsStatusConditionTrue(guard.Status.Conditions, v1alpha1.ConditionReady) {
		return nil
	}
	return &snapshot.Problem{Reason: v1alpha1.ReadyPermissionDenied, Message: "LeaseGuard lacks a permission: " + errs[i].Error()}
}

package electionlog

import "leaseguard.io/leaseguard/api/v1alpha1"

// cause is the meaning of an error from a call on the lock.
type cause struct {
	term term
	// with lists other terms that must be present.
	with   termSet
	kind   eventKind
	reason v1alpha1.FindingReason
	// atDeadline marks an error that the last call before any renew deadline can give, whatever used the time up.
	atDeadline bool
}

// causes is in order of precedence, because errors quote one another: a managed namespace answers in RBAC's words,
// and a webhook or etcd that cannot be reached is reported in the words of an API server that cannot.
var causes = []cause{
	{term: errPlatform, kind: failed, reason: v1alpha1.ReasonPlatformDenied},
	{term: errWebhookFailed, kind: failed, reason: v1alpha1.ReasonWebhookInterference},
	{term: errWebhookDenied, kind: failed, reason: v1alpha1.ReasonPlatformDenied},
	{term: errConflict, kind: contended},
	{term: errExists, kind: harmless},
	{term: errReleasing, kind: harmless},
	{term: errServer, kind: failed, reason: v1alpha1.ReasonAPITimeout},
	{term: errAnonymous, kind: failed, reason: v1alpha1.ReasonUnauthorized},
	{term: errForbidden, kind: failed, reason: v1alpha1.ReasonForbidden},
	{term: errUnauthorized, kind: failed, reason: v1alpha1.ReasonUnauthorized},
	{term: errNamespaceNamed, with: setOf(errNotFound), kind: failed, reason: v1alpha1.ReasonNamespaceMissing},
	{term: errEmptyNamespace, kind: failed, reason: v1alpha1.ReasonNamespaceMissing},
	{term: errInvalidDuration, kind: failed, reason: v1alpha1.ReasonInvalidTimings},
	// Someone deleted the lock; the next call creates it.
	{term: errNotFound, with: setOf(labelObject), kind: contended},
	{term: errLimiterFull, kind: failed, reason: v1alpha1.ReasonClientThrottled, atDeadline: true},
	{term: errUnreachable, with: setOf(errCancelled), kind: cancelled},
	{term: errUnreachable, kind: failed, reason: v1alpha1.ReasonAPIUnreachable},
	{term: errTimeout, kind: failed, reason: v1alpha1.ReasonAPITimeout},
	{term: errCancelled, kind: cancelled},
	// The limiter passes on the error of a context that had already expired: no call was made, and none was held back.
	{term: errLimiter, kind: harmless},
	{term: errDeadline, kind: failed, reason: v1alpha1.ReasonAPITimeout, atDeadline: true},
}

func causeOf(m *matches) (*cause, bool) {
	for i := range causes {
		if c := &causes[i]; m.has(c.term) && m.hasAll(c.with) {
			return c, true
		}
	}
	return nil, false
}

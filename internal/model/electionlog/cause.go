package electionlog

import (
	"bytes"
	"slices"
	"strings"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// cause is the meaning of an error from a call on the lock.
type cause struct {
	term term
	// with lists other terms that must be present.
	with   termSet
	kind   eventKind
	reason v1alpha1.FindingReason
	detail Detail
	// atDeadline marks an error that the last call before any renew deadline can give, whatever used the time up.
	atDeadline bool
}

// causes is in order of precedence, because errors quote one another: a managed namespace answers in RBAC's words,
// and a webhook or etcd that cannot be reached is reported in the words of an API server that cannot.
var causes = []cause{
	{term: errPlatform, kind: failed, reason: v1alpha1.ReasonPlatformDenied},
	{term: errWebhookFailed, kind: failed, reason: v1alpha1.ReasonWebhookInterference},
	{term: errWebhookDenied, kind: failed, reason: v1alpha1.ReasonPlatformDenied},
	{term: errDatastoreFull, kind: failed, reason: v1alpha1.ReasonDatastoreFull},
	{term: errBridgeConflict, kind: contended},
	{term: errExists, kind: harmless},
	{term: errReleasing, kind: harmless},
	{term: errConflict, kind: failed, reason: v1alpha1.ReasonLockContended},
	{term: errServer, kind: failed, reason: v1alpha1.ReasonAPITimeout},
	{term: errAnonymous, kind: failed, reason: v1alpha1.ReasonUnauthorized},
	{term: errForbidden, kind: failed, reason: v1alpha1.ReasonForbidden},
	{term: errClientCertificate, kind: failed, reason: v1alpha1.ReasonUnauthorized, detail: ClientCertificate},
	{term: errUnauthorized, kind: failed, reason: v1alpha1.ReasonUnauthorized},
	{term: errNamespaceNamed, with: setOf(errNotFound), kind: failed, reason: v1alpha1.ReasonNamespaceMissing},
	{term: errEmptyNamespace, kind: failed, reason: v1alpha1.ReasonNamespaceMissing},
	{term: errInvalidDuration, kind: failed, reason: v1alpha1.ReasonInvalidTimings},
	{term: errInvalidName, kind: failed, reason: v1alpha1.ReasonInvalidLock, detail: LockName},
	{term: errNoLeaseAPI, kind: failed, reason: v1alpha1.ReasonInvalidLock, detail: LockAPI},
	// Someone deleted the lock; the next call creates it.
	{term: errNotFound, with: setOf(labelObject), kind: contended},
	{term: errLimiterFull, kind: failed, reason: v1alpha1.ReasonClientThrottled, atDeadline: true},
	{term: errUnreachable, with: setOf(errCancelled), kind: cancelled},
	{term: errUnreachable, kind: failed, reason: v1alpha1.ReasonAPIUnreachable},
	{term: errTimeout, kind: failed, reason: v1alpha1.ReasonAPITimeout},
	{term: errCancelled, kind: cancelled},
	// The limiter passes on the error of a context that had already expired: no call was made, and none was held back.
	{term: errLimiter, with: setOf(errDeadline), kind: deadlineSpent, reason: v1alpha1.ReasonAPITimeout, detail: DeadlineSpent},
	{term: errDeadline, kind: failed, reason: v1alpha1.ReasonAPITimeout, atDeadline: true},
}

func causeOf(e *entry) (*cause, bool) {
	for i := range causes {
		if c := &causes[i]; e.has(c.term) && e.hasAll(c.with) {
			return c, c.term != errServer || !endsUndecided(e.text[e.spans[errServer].start:])
		}
	}
	return nil, false
}

// longerErrors start like a busy API server's, and have another cause.
var longerErrors = []string{"Internal error occurred: failed calling webhook", "etcdserver: mvcc: database space exceeded"}

// endsUndecided says that an error was cut off before the words that tell its cause.
func endsUndecided(text []byte) bool {
	text = bytes.TrimRight(text, cutMarks+` "`)
	return slices.ContainsFunc(longerErrors, func(whole string) bool {
		return len(text) < len(whole) && strings.HasPrefix(whole, string(text))
	})
}

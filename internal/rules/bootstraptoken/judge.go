// Package bootstraptoken tells when a kubeadm bootstrap token of Cluster API has expired before its Machine joined.
package bootstraptoken

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/machine"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// Judge returns the status to store, and the finding if a token has expired or is about to.
func Judge(s *snapshot.Snapshot) (v1alpha1.BootstrapTokenStatus, []v1alpha1.Finding) {
	controller, bootstraps := s.Bootstrapper()
	switch {
	case !bootstraps:
		return v1alpha1.BootstrapTokenStatus{}, nil
	case s.Evidence.Bootstrap == nil:
		// What was known stands while the Machines cannot be seen.
		return s.Guard.Status.BootstrapTokens, slices.DeleteFunc(slices.Clone(s.Guard.Status.Findings), func(f v1alpha1.Finding) bool {
			return f.Reason != v1alpha1.ReasonBootstrapTokenExpired
		})
	}
	c := newJudge(s, controller)
	status := c.status()
	return status, c.findings(status)
}

// MisplacedCeiling reports a guard that sets maxBootstrapTokenTTL for another kind of controller.
func MisplacedCeiling(s *snapshot.Snapshot) *snapshot.Problem {
	if _, bootstraps := s.Bootstrapper(); bootstraps || s.Guard.Spec.Stretch.MaxBootstrapTokenTTL == "" {
		return nil
	}
	return &snapshot.Problem{Reason: v1alpha1.ReadyInvalidSpec, Message: fmt.Sprintf(
		"spec.stretch.maxBootstrapTokenTTL is for Cluster API's kubeadm bootstrap controller. If %s is one, set spec.profile to cluster-api-kubeadm-bootstrap.",
		s.Guard.Spec.TargetRef)}
}

// judge is one look at a kubeadm bootstrap controller and the Machines that wait on it.
type judge struct {
	s          *snapshot.Snapshot
	controller profile.Match
	joining    []machine.Machine
	stored     v1alpha1.BootstrapTokenStatus
	// own is the TTL in the pod template, and running the longest that a pod has.
	own, running time.Duration
	// leaderless is since when nobody has refreshed any token. It is zero if somebody may be doing so.
	leaderless time.Time
}

func newJudge(s *snapshot.Snapshot, controller profile.Match) *judge {
	c := &judge{s: s, controller: controller, joining: s.Evidence.Bootstrap.Joining, stored: s.Guard.Status.BootstrapTokens}
	c.own, _ = snapshot.TokenTTL(&s.Workload.Template.Spec, controller)
	c.running = c.own
	for _, pod := range s.Pods {
		ttl, _ := snapshot.TokenTTL(&pod.Spec, controller)
		c.running = max(c.running, ttl)
	}
	c.leaderless = c.leaderlessSince()
	return c
}

func (c *judge) leaderlessSince() time.Time {
	i := slices.IndexFunc(c.s.Elections, func(e *snapshot.Election) bool { return e.Container == c.controller.Container })
	if i < 0 || c.controller.NeedsNoLeader || c.s.Elections[i].State == snapshot.Led || c.s.Elections[i].State == snapshot.Undecided {
		return time.Time{}
	}
	e := c.s.Elections[i]
	// The stored condition reaches back past a restart of LeaseGuard, unless somebody has led since.
	stored := meta.FindStatusCondition(c.s.Guard.Status.Conditions, v1alpha1.ConditionLeaderElected)
	if stored != nil && stored.Status == metav1.ConditionFalse && stored.LastTransitionTime.Time.Before(e.History.Began) &&
		e.History.Changed.Equal(e.History.Began) && e.Record.Renewed.Before(stored.LastTransitionTime.Time) {
		return stored.LastTransitionTime.Time
	}
	return e.History.Changed
}

// ttlAt is the TTL of a token that was written at t.
func (c *judge) ttlAt(t time.Time) time.Duration {
	if raise := c.stored.Raise; raise != nil && t.Before(raise.Time.Time) {
		return raise.From.Duration
	}
	return c.running
}

// outlasted reports whether a token that was last written at t has expired.
func (c *judge) outlasted(t time.Time) bool { return c.s.Clock.ElapsedOrRequeue(t, c.ttlAt(t)) }

// expiry says how it is known that a Machine's token has expired, and when that token was last written at the latest.
// Lateness alone proves nothing: a token that is refreshed lasts for as long as its Machine takes.
func (c *judge) expiry(m machine.Machine) (why string, written time.Time) {
	if written = snapshot.Latest(m.Issued, m.Provisioned); !c.controller.RefreshesTokens && !m.Provisioned.IsZero() && c.outlasted(written) {
		return "this release of Cluster API stops refreshing a token once the infrastructure is ready", written
	}
	if written = snapshot.Latest(m.Issued, c.leaderless); !c.leaderless.IsZero() && c.outlasted(written) {
		return "the controller had no leader to refresh it", written
	}
	if c.s.Evidence.Bootstrap.Lost[types.NamespacedName{Namespace: m.Namespace, Name: m.Config}].After(m.Issued) && c.outlasted(m.Issued) {
		return "the controller logged that it was gone when it came to refresh it", m.Issued
	}
	return "", time.Time{}
}

func (c *judge) status() v1alpha1.BootstrapTokenStatus {
	status := v1alpha1.BootstrapTokenStatus{Raise: c.stored.Raise.DeepCopy()}
	ceiling := c.s.Guard.Spec.Stretch.MaxBootstrapTokenTTL.Or(0)
	var lastNeeded time.Time
	for _, m := range c.joining {
		// A slow Machine that joins only thanks to the raise is what keeps it from being relaxed.
		if c.s.Clock.ElapsedOrRequeue(m.Issued, c.own) {
			lastNeeded = snapshot.Latest(lastNeeded, m.Issued.Add(c.own))
		}
		if expired := c.s.ExpiredToken(m); expired != nil {
			status.Expired = append(status.Expired, *expired)
			continue
		}
		why, written := c.expiry(m)
		if why == "" {
			continue
		}
		status.Expired = append(status.Expired, v1alpha1.ExpiredToken{Namespace: m.Namespace, Name: m.Name, UID: m.UID, Why: why})
		// Tokens that expire together double the TTL once, since each goes by the TTL that it had.
		if wanted := min(2*c.ttlAt(written), ceiling); wanted > max(c.running, Wanted(status)) {
			now := snapshot.Stamp(c.s.Clock.Now)
			status.Raise = &v1alpha1.TTLRaise{From: metav1.Duration{Duration: c.running}, To: metav1.Duration{Duration: wanted}, Time: now, LastNeeded: now}
		}
	}
	status.Expired = status.Expired[:min(len(status.Expired), v1alpha1.MaxExpired)]

	if raise := status.Raise; raise != nil {
		raise.To.Duration = min(raise.To.Duration, ceiling)
		raise.LastNeeded = snapshot.Stamp(snapshot.Latest(lastNeeded, raise.LastNeeded.Time))
		if raise.To.Duration <= c.own || c.s.Clock.ElapsedOrRequeue(raise.LastNeeded.Time, c.s.Guard.Spec.Stretch.RelaxAfterOrDefault()) {
			status.Raise = nil
		}
	}
	return status
}

// Wanted is the TTL that the controller should be given, or zero for its own.
func Wanted(status v1alpha1.BootstrapTokenStatus) time.Duration {
	return cmp.Or(status.Raise, &v1alpha1.TTLRaise{}).To.Duration
}

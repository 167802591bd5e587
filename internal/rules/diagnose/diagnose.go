// Package diagnose says why an election fails. Its rules are pure functions of a snapshot.
package diagnose

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

// rule looks at one election for one family of causes.
type rule func(*snapshot.Snapshot, *snapshot.Election) []v1alpha1.Finding

// rules run in order of how much they can be trusted: of two findings with one reason, the first is kept.
var rules = []rule{
	forLife, missingNamespace, platformDenied, forbidden, unauthorized, blockingWebhook, invalidTimings,
	foreignHolder, probeKillsCandidate, rolloutDeadlock, candidateLogs,
}

// Diagnosis is what is wrong with a target.
type Diagnosis struct {
	// Findings come worst first.
	Findings []v1alpha1.Finding
	// Stuck are the pods that only a restart can help.
	Stuck []snapshot.Process

	// Misnamed says why the guard is not Ready, if it names a lock that the target does not use.
	Misnamed *snapshot.Problem

	// vacancy explains the first election that has no leader, and recent the latest losses.
	vacancy *v1alpha1.Finding
	recent  []v1alpha1.Loss
	// moreLosses means that the status has dropped some of the latest.
	moreLosses bool
}

// Diagnose applies every rule. others are findings about the target as a whole.
func Diagnose(s *snapshot.Snapshot, ledger *loss.Ledger, others ...v1alpha1.Finding) Diagnosis {
	window := s.Guard.Spec.StabilityWindowOrDefault()
	d := Diagnosis{recent: ledger.Within(s, window), moreLosses: !ledger.Complete(s, window)}
	for _, e := range s.Elections {
		if e.State == snapshot.Idle {
			continue
		}
		if finding, wrong := misnamed(s, e); wrong {
			// Whatever else could be said of that lock would blame the controller.
			d.Findings, d.Misnamed = append(d.Findings, finding), &snapshot.Problem{Reason: v1alpha1.ReadyLockNotFound, Message: finding.Message}
			continue
		}
		findings := diagnoseElection(s, e)
		for _, finding := range findings {
			d.add(finding)
		}
		d.Stuck = append(d.Stuck, stuck(s, e, findings)...)
		if e.State != snapshot.Led && d.vacancy == nil && len(findings) > 0 {
			d.vacancy = &findings[0]
		}
	}
	d.Findings = append(d.Findings, unguarded(s)...)
	for _, finding := range append(d.fromLosses(s), others...) {
		if !d.Has(finding.Reason) {
			d.Findings = append(d.Findings, finding)
		}
	}
	sortFindings(d.Findings)
	d.Findings = d.Findings[:min(len(d.Findings), v1alpha1.MaxFindings)]
	return d
}

const sharedByOthers = " The same holds for other locks in status.locks."

// add reports a cause once. What is wrong with a pod or a node is found for each of its locks, which may be dozens.
func (d *Diagnosis) add(finding v1alpha1.Finding) {
	i := slices.IndexFunc(d.Findings, func(f v1alpha1.Finding) bool {
		return f.Message == finding.Message || f.Reason == finding.Reason && f.Severity == finding.Severity && f.Remedy == finding.Remedy
	})
	switch {
	case i < 0:
		d.Findings = append(d.Findings, finding)
	case d.Findings[i].Message != finding.Message && !strings.HasSuffix(d.Findings[i].Message, sharedByOthers):
		d.Findings[i].Message += sharedByOthers
	}
}

func diagnoseElection(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	var findings []v1alpha1.Finding
	add := func(found []v1alpha1.Finding) {
		for _, finding := range found {
			if !has(findings, finding.Reason) {
				findings = append(findings, finding)
			}
		}
	}
	for _, rule := range rules {
		add(rule(s, e))
	}
	switch {
	case s.Evidence.Pending:
		add(slices.DeleteFunc(slices.Clone(s.Guard.Status.Findings), func(f v1alpha1.Finding) bool { return !standsMeanwhile(s, e, f) }))
	case e.State == snapshot.Led:
	case !slices.ContainsFunc(findings, func(f v1alpha1.Finding) bool { return f.Severity != v1alpha1.SeverityInfo }):
		add(vacancy(s, e))
	}
	sortFindings(findings)
	return findings
}

// standsMeanwhile reports whether a stored finding is kept until the evidence for it has been read again.
func standsMeanwhile(s *snapshot.Snapshot, e *snapshot.Election, stored v1alpha1.Finding) bool {
	switch stored.Reason {
	case v1alpha1.ReasonOrphanedLock:
		return false
	case v1alpha1.ReasonProbeKillsCandidate:
		return len(s.RecentExits(e)) > 0 && (stored.Severity != v1alpha1.SeverityCritical || e.State != snapshot.Led)
	case v1alpha1.ReasonRolloutDeadlock:
		_, stuck := s.StuckNewcomer(e)
		return stuck
	default:
		return stored.Severity == v1alpha1.SeverityCritical && e.State != snapshot.Led
	}
}

// sortFindings puts the worst first.
func sortFindings(findings []v1alpha1.Finding) {
	slices.SortStableFunc(findings, func(a, b v1alpha1.Finding) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
}

// Has reports whether there is a finding with this reason.
func (d *Diagnosis) Has(reason v1alpha1.FindingReason) bool { return has(d.Findings, reason) }

func has(findings []v1alpha1.Finding, reason v1alpha1.FindingReason) bool {
	return slices.ContainsFunc(findings, func(f v1alpha1.Finding) bool { return f.Reason == reason })
}

func one(finding v1alpha1.Finding) []v1alpha1.Finding { return []v1alpha1.Finding{finding} }

// accountOf is the target's ServiceAccount, as RBAC names it.
func accountOf(s *snapshot.Snapshot) rbacv1.Subject {
	return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: s.Workload.Namespace, Name: workload.ServiceAccount(&s.Workload.Template.Spec)}
}

package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/safetext"
)

const (
	// maxLogEvidence bounds the lines quoted for one finding.
	maxLogEvidence = 3
	maxFileName    = 200

	runDoctor = "kubectl leaseguard doctor -A"
)

// FromLog diagnoses a whole log, with no cluster to ask. The worst finding comes first.
func FromLog(summary electionlog.Summary) []v1alpha1.Finding {
	findings := []v1alpha1.Finding{}
	for _, incidents := range groupByCause(summary.Incidents) {
		findings = append(findings, fromIncidents(incidents, summary))
	}
	if summary.WaitingForLife && !has(findings, v1alpha1.ReasonOrphanedLock) && !has(findings, v1alpha1.ReasonHolderUnverifiable) {
		findings = append(findings, waitingForLife(summary))
	}
	sortFindings(findings)
	return findings
}

// groupByCause puts together the incidents that one remedy covers, the worst first in each group.
func groupByCause(incidents []electionlog.Incident) [][]electionlog.Incident {
	worstFirst := slices.Clone(incidents)
	slices.SortStableFunc(worstFirst, func(a, b electionlog.Incident) int { return cmp.Compare(b.Outcome, a.Outcome) })

	var groups [][]electionlog.Incident
	for _, incident := range worstFirst {
		i := slices.IndexFunc(groups, func(group []electionlog.Incident) bool { return sameRemedy(group[0], incident) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], incident)
	}
	return groups
}

func sameRemedy(a, b electionlog.Incident) bool {
	if a.Reason != b.Reason || a.Silent != b.Silent || a.Silent && a.Lock != b.Lock {
		return false
	}
	return a.Reason != v1alpha1.ReasonForbidden || a.Lock == b.Lock && a.Denial.Resource == b.Denial.Resource
}

func fromIncidents(incidents []electionlog.Incident, summary electionlog.Summary) v1alpha1.Finding {
	worst := incidents[0]
	losses, failures, recurring := 0, 0, false
	var evidence []string
	for _, incident := range incidents {
		losses, failures, recurring = losses+incident.Losses, failures+incident.Count, recurring || incident.Recurring
		evidence = append(evidence, quoteFailure(incident.Failure))
	}

	var finding v1alpha1.Finding
	switch {
	case worst.Silent:
		finding = lostWithoutError(worst, losses)
	case worst.Reason == "":
		finding = fromUnknownError(worst)
	default:
		finding = fromFailure(worst.Failure)
	}
	finding.Evidence = evidence[:min(len(evidence), maxLogEvidence)]
	if worst.Reason == v1alpha1.ReasonUnauthorized && summary.RejectedCertificate != "" {
		finding.Message += " The log also shows an API server rejecting a client certificate, which is probably this controller's."
		finding.Evidence = append(finding.Evidence, "Log: "+summary.RejectedCertificate)
		finding.Remedy.Summary = renewKubeconfig
	}

	switch {
	case worst.Silent:
	case losses > 0:
		finding.Message += fmt.Sprintf(" The controller lost leadership %s as a result.", howOften(losses))
		if worst.Outcome == electionlog.CostLeadership && !summary.Lost {
			finding.Severity = v1alpha1.SeverityWarning
		}
	case worst.Outcome == electionlog.Ongoing:
		finding.Message += fmt.Sprintf(" The log shows this %s, and no sign of recovery.", howOften(failures))
	case recurring:
		finding.Severity = v1alpha1.SeverityWarning
		finding.Message += fmt.Sprintf(" The log shows this %s. It shows no loss of leadership as a result, but errors that keep coming back can cause one.", howOften(failures))
	default:
		finding.Severity = v1alpha1.SeverityInfo
		finding.Message += fmt.Sprintf(" The log shows this %s, and no loss of leadership as a result.", howOften(failures))
		finding.Remedy = v1alpha1.Remedy{Summary: "If it comes back, or to see whether the election is healthy now, check the cluster.", Command: runDoctor}
	}
	if others := otherLocks(incidents); len(others) > 0 {
		finding.Message += fmt.Sprintf(" That includes the same failure on %s.", strings.Join(others, ", "))
	}
	return withOrigin(finding, worst.Origin)
}

func otherLocks(incidents []electionlog.Incident) (others []string) {
	for _, incident := range incidents {
		if incident.Lock != "" && incidents[0].Lock != "" && incident.Lock != incidents[0].Lock && !slices.Contains(others, incident.Lock) {
			others = append(others, incident.Lock)
		}
	}
	return others
}

// withOrigin says how far a finding rests on lines whose wording is not known.
func withOrigin(finding v1alpha1.Finding, origin electionlog.Origin) v1alpha1.Finding {
	const unfamiliar = " LeaseGuard does not know the wording of this leader election library, so it cannot tell whether the controller leads."
	switch origin {
	case electionlog.Elector, electionlog.Kubeadm:
		return finding
	case electionlog.OtherRequest:
		finding.Message = "The election's own errors give no cause, but the controller's other requests to the API server failed too, as the evidence shows."
	case electionlog.UnfamiliarElector:
	}
	finding.Message += unfamiliar
	if finding.Severity == v1alpha1.SeverityCritical {
		finding.Severity = v1alpha1.SeverityWarning
	}
	return finding
}

func howOften(count int) string {
	if count == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", count)
}

func quoteFailure(f electionlog.Failure) string {
	source := cmp.Or(safetext.Line(f.File, maxFileName), "Log")
	if f.Count <= 1 {
		return source + ": " + f.Line
	}
	return fmt.Sprintf("%s, the last of %d: %s", source, f.Count, f.Line)
}

func fromUnknownError(incident electionlog.Incident) v1alpha1.Finding {
	return v1alpha1.Finding{
		Reason: v1alpha1.ReasonLeaderless, Severity: v1alpha1.SeverityWarning,
		Message: fmt.Sprintf("There was an error about %s, and LeaseGuard cannot tell its cause from the line.", loggedLock(incident.Failure)),
		Remedy: v1alpha1.Remedy{
			Summary: "Read the error in the evidence. If it is cut off or wrapped, save the log again with kubectl logs or journalctl --no-pager. " +
				"If it gives no cause, raise the controller's log level. Then check in the cluster whether anything leads.",
			Command: runDoctor,
		},
	}
}

func lostWithoutError(incident electionlog.Incident, losses int) v1alpha1.Finding {
	finding := v1alpha1.Finding{
		Reason: v1alpha1.ReasonLeaderless, Severity: v1alpha1.SeverityWarning,
		Message: fmt.Sprintf("The controller lost %s %s, and the log does not say why.", loggedLock(incident.Failure), howOften(losses)),
		Remedy: v1alpha1.Remedy{
			Summary: "A failed renewal is logged as a timeout whatever its cause. Check whether a request to the API server hung, the process was paused " +
				"or short of CPU, another replica or install took the lock, or the pod was being stopped. If earlier lines were left out, include them.",
			Command: runDoctor,
		},
	}
	if incident.Contended {
		finding.Message += " Something else had written the lock shortly before."
	}
	return finding
}

func waitingForLife(summary electionlog.Summary) v1alpha1.Finding {
	if summary.OwnerUnnamed {
		return v1alpha1.Finding{
			Reason: v1alpha1.ReasonOrphanedLock, Severity: v1alpha1.SeverityInfo,
			Message: `The controller is waiting for a leader-for-life lock, a ConfigMap, and the "Found existing lock" line that names its owner is missing. ` +
				"Unless that line was left out, the ConfigMap has no owner and will never be deleted by itself.",
			Remedy: v1alpha1.Remedy{Summary: "Check whether the ConfigMap has an owner. If it has one, leave it alone. If not, it has to be deleted. " + freeLockForLife, Command: runDoctor},
		}
	}
	owner := "another pod"
	if summary.LockOwner != "" {
		owner = "pod " + summary.LockOwner
	}
	return v1alpha1.Finding{
		Reason: v1alpha1.ReasonHolderUnverifiable, Severity: v1alpha1.SeverityInfo,
		Message: fmt.Sprintf("The controller is waiting for a leader-for-life lock, a ConfigMap. That is normal if %s holds it and is running, which this log cannot show.", owner),
		Remedy: v1alpha1.Remedy{
			Summary: "Check the pod that owns the ConfigMap. One that has Succeeded or Failed keeps the lock until that pod is deleted.",
			Command: runDoctor,
		},
	}
}

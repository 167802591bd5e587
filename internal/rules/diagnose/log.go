package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
)

// maxLogEvidence bounds the lines quoted for one finding.
const maxLogEvidence = 3

// FromLog diagnoses a whole log, with no cluster to ask. The worst finding comes first.
func FromLog(summary electionlog.Summary) []v1alpha1.Finding {
	findings := []v1alpha1.Finding{}
	for _, incidents := range groupByCause(summary.Incidents) {
		findings = append(findings, fromIncidents(incidents, summary.Lost))
	}
	if summary.WaitingForLife && len(findings) == 0 {
		findings = append(findings, waitingForLife())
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
	if a.Reason != b.Reason || a.Silent != b.Silent {
		return false
	}
	return a.Reason != v1alpha1.ReasonForbidden || a.Lock == b.Lock && a.Denial.Resource == b.Denial.Resource
}

func fromIncidents(incidents []electionlog.Incident, endsInLoss bool) v1alpha1.Finding {
	worst := incidents[0]
	losses := 0
	var evidence []string
	for _, incident := range incidents {
		losses += incident.Losses
		evidence = append(evidence, quoteFailure(incident.Failure))
	}

	var finding v1alpha1.Finding
	if worst.Reason == "" {
		finding = fromUnknownCause(worst)
	} else {
		finding = fromFailure(worst.Failure)
		if losses > 0 {
			finding.Message += fmt.Sprintf(" It lost leadership over this %s.", howOften(losses))
		}
	}
	finding.Evidence = evidence[:min(len(evidence), maxLogEvidence)]

	switch {
	case worst.Outcome == electionlog.Passed:
		finding.Severity = v1alpha1.SeverityInfo
		finding.Message = "Did not last, or came of another cause: " + finding.Message
		finding.Remedy = v1alpha1.Remedy{Summary: "Nothing to do unless it comes back."}
	case worst.Outcome == electionlog.CostLeadership && !endsInLoss && finding.Severity == v1alpha1.SeverityCritical:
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
	if f.Count <= 1 {
		return "Log: " + f.Line
	}
	return fmt.Sprintf("Log, the last of %d: %s", f.Count, f.Line)
}

// fromUnknownCause says what is known where the log does not decide. One such loss is what a handover can look like.
func fromUnknownCause(incident electionlog.Incident) v1alpha1.Finding {
	finding := v1alpha1.Finding{Reason: v1alpha1.ReasonLeaderless, Severity: v1alpha1.SeverityWarning}
	if !incident.Silent {
		finding.Message = fmt.Sprintf("Calls on %s fail with an error that LeaseGuard does not recognise.", loggedLock(incident.Failure))
		finding.Remedy = v1alpha1.Remedy{
			Summary: "Read the error in the evidence, and check whether anyone holds the lock.",
			Command: showLease(incident.Failure),
		}
		return finding
	}
	if incident.Losses == 1 {
		finding.Severity = v1alpha1.SeverityInfo
	}
	finding.Message = fmt.Sprintf("It lost %s %s, and no error before that says why.", loggedLock(incident.Failure), howOften(incident.Losses))
	if incident.Contended {
		finding.Message += " Someone else had just written the lock."
	}
	finding.Remedy = v1alpha1.Remedy{
		Summary: "A failed renewal reads as a timeout whatever its cause. Check whether the pod was being replaced, whether " +
			"another install holds the lock, whether the process was frozen or starved of CPU, and whether earlier lines are missing.",
		Command: showLease(incident.Failure),
	}
	return finding
}

func waitingForLife() v1alpha1.Finding {
	return v1alpha1.Finding{
		Reason:   v1alpha1.ReasonHolderUnverifiable,
		Severity: v1alpha1.SeverityInfo,
		Message:  "It waits for a leader-for-life lock whose holder's pod exists. That is right for a standby; a log cannot show whether the holder runs.",
		Remedy: v1alpha1.Remedy{
			Summary: "If nothing leads, look at the pod that owns the lock. One that has Succeeded or Failed keeps it until that pod is deleted.",
			Command: showConfigMapOwners,
		},
	}
}

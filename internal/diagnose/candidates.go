package diagnose

import (
	"fmt"
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/electionlog"
	"leaseguard.io/leaseguard/internal/lock"
	"leaseguard.io/leaseguard/internal/snapshot"
	"leaseguard.io/leaseguard/internal/workload"
)

// candidateLogs reports what keeps candidates from a vacant lock, in their own words.
func candidateLogs(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	if e.State != snapshot.Vacant || e.Shape == lock.ForLife {
		return nil
	}
	// The log of a term that was lost is the business of the losses.
	neverLed := slices.DeleteFunc(s.RecentExits(e), func(exit snapshot.Process) bool {
		run, running := workload.CurrentRun(exit.Pod, exit.Container)
		return s.Evidence.Logs[exit.ID()].Acquired || running && s.Clock.Elapsed(run.Started, electionSlack)
	})
	var findings []v1alpha1.Finding
	for _, process := range slices.Concat(s.Candidates(e), neverLed) {
		if failure, decided := s.Evidence.Logs[process.ID()].Cause(); decided && stillStands(s, e, failure) {
			finding := inCluster(s, e, fromFailure(failure), failure.Webhook)
			finding.Severity = v1alpha1.SeverityCritical
			finding.Evidence = []string{fmt.Sprintf("Log of pod %s: %s", process.Pod.Name, failure.Line)}
			if failure.Reason == v1alpha1.ReasonUnauthorized {
				finding.Remedy.Command = deletePods(process.Pod)
			}
			findings = append(findings, finding)
		}
	}
	return findings
}

// stillStands lets the cluster's state overrule a log, which goes on showing an error after it is fixed.
func stillStands(s *snapshot.Snapshot, e *snapshot.Election, failure electionlog.Failure) bool {
	_, accessChecked := s.Evidence.Access[e.Key]
	switch account := accountOf(s); failure.Reason {
	case v1alpha1.ReasonForbidden:
		// A controller with a kubeconfig of its own is not its ServiceAccount.
		namespace, name, _ := failure.Denial.ServiceAccount()
		return !accessChecked || failure.Denial.User != "" && (namespace != account.Namespace || name != account.Name)
	case v1alpha1.ReasonOrphanedLock, v1alpha1.ReasonHolderUnverifiable:
		return false
	case v1alpha1.ReasonAPITimeout, v1alpha1.ReasonAPIUnreachable:
		return overdue(s, e) && s.APIHealthyFor(electionSlack)
	}
	return true
}

// inCluster replaces a finding's general remedy with one that names the target's objects.
func inCluster(s *snapshot.Snapshot, e *snapshot.Election, finding v1alpha1.Finding, webhookName string) v1alpha1.Finding {
	webhooks := s.Evidence.Webhooks[e.Key]
	if i := slices.IndexFunc(webhooks, func(w snapshot.Webhook) bool { return w.Name == webhookName || webhookName == "" && len(webhooks) == 1 }); i >= 0 &&
		(finding.Reason == v1alpha1.ReasonWebhookInterference || webhookName != "") {
		finding.Remedy = exemptRemedy(webhooks[i], e.Key)
	}
	if finding.Reason == v1alpha1.ReasonClientThrottled || finding.Reason == v1alpha1.ReasonInvalidTimings {
		finding.Remedy.Summary += fmt.Sprintf(" Make the change to container %s of %s, %s.", e.Container, s.Workload.Ref, s.Workload.Owner.WhereToChange())
	}
	return finding
}

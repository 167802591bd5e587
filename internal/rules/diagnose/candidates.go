package diagnose

import (
	"fmt"
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// candidateLogs reports what keeps candidates from a vacant lock, in their own words.
func candidateLogs(s *snapshot.Snapshot, e *snapshot.Election) (findings []v1alpha1.Finding) {
	for _, candidate := range failingCandidates(s, e) {
		findings = append(findings, fromCandidate(s, e, candidate.Process, candidate.failure))
	}
	return findings
}

type failingCandidate struct {
	snapshot.Process
	failure electionlog.Failure
}

func failingCandidates(s *snapshot.Snapshot, e *snapshot.Election) []failingCandidate {
	// A log is weighed only once the state that could overrule it, or name its objects, has been read.
	if e.State != snapshot.Vacant || e.Shape == lock.ForLife || s.Evidence.Pending {
		return nil
	}
	// The log of a term that was lost is the business of the losses.
	neverLed := slices.DeleteFunc(s.RecentExits(e), func(exit snapshot.Process) bool {
		run, running := workload.CurrentRun(exit.Pod, exit.Container)
		return s.Evidence.Logs[exit.ID()].Acquired || running && s.Clock.ElapsedOrRequeue(run.Started, electionSlack)
	})
	// An error that a standby has got over must not explain an ordinary handover.
	if overdue(s, e) {
		neverLed = slices.Concat(s.Candidates(e), neverLed)
	}
	var failing []failingCandidate
	for _, process := range neverLed {
		if failure, decided := s.Evidence.Logs[process.ID()].Cause(); decided && stillStands(s, e, failure) {
			failing = append(failing, failingCandidate{process, failure})
		}
	}
	return failing
}

func fromCandidate(s *snapshot.Snapshot, e *snapshot.Election, process snapshot.Process, failure electionlog.Failure) v1alpha1.Finding {
	finding := inCluster(s, e, fromFailure(failure), failure.Webhook)
	finding.Severity = v1alpha1.SeverityCritical
	finding.Evidence = []string{fmt.Sprintf("Log of pod %s: %s", process.Pod.Name, failure.Line)}
	switch {
	case failure.Reason == v1alpha1.ReasonUnauthorized && (failure.Detail == electionlog.ClientCertificate || snapshot.HasOwnCredentials(&process.Pod.Spec)):
		// A new pod would get the same kubeconfig.
		finding.Remedy = v1alpha1.Remedy{Summary: renewKubeconfig}
	case failure.Reason == v1alpha1.ReasonUnauthorized:
		finding.Remedy.Command = deletePods(process.Pod)
	case failure.Reason == v1alpha1.ReasonForbidden && isOwnAccount(s, failure.Denial):
		finding.Remedy = roleRemedy(accountOf(s), e.Key, electionVerbs)
	case failure.Reason == v1alpha1.ReasonForbidden:
		// A log must not choose who is granted what.
		finding.Remedy = v1alpha1.Remedy{Summary: kubeconfigRemedy(failure.Denial.User)}
	}
	return finding
}

func isOwnAccount(s *snapshot.Snapshot, denial electionlog.Denial) bool {
	namespace, name, _ := denial.ServiceAccount()
	return denial.User == "" || namespace == accountOf(s).Namespace && name == accountOf(s).Name
}

// stillStands lets the cluster's state overrule a log, which goes on showing an error after it is fixed.
func stillStands(s *snapshot.Snapshot, e *snapshot.Election, failure electionlog.Failure) bool {
	if failure.Lock != "" && failure.Lock != e.Path() {
		return false
	}
	switch failure.Reason {
	case v1alpha1.ReasonForbidden:
		_, checked := s.Evidence.Access[e.Key]
		return !checked || !isOwnAccount(s, failure.Denial) || snapshot.HasOwnCredentials(&s.Workload.Template.Spec)
	case v1alpha1.ReasonNamespaceMissing:
		_, checked := s.Evidence.Namespaces[e.Namespace]
		return failure.Lock == "" || !checked && e.Shape == lock.Absent
	case v1alpha1.ReasonOrphanedLock, v1alpha1.ReasonHolderUnverifiable:
		return false
	case v1alpha1.ReasonLockContended:
		return overdue(s, e)
	case v1alpha1.ReasonAPITimeout, v1alpha1.ReasonAPIUnreachable:
		return overdue(s, e) && s.APIHealthyFor(electionSlack)
	default:
		return true
	}
}

// inCluster replaces a finding's general remedy with one that names the target's objects.
func inCluster(s *snapshot.Snapshot, e *snapshot.Election, finding v1alpha1.Finding, webhookName string) v1alpha1.Finding {
	webhooks := s.Evidence.Webhooks[e.Key]
	if i := slices.IndexFunc(webhooks, func(w snapshot.Webhook) bool { return w.Name == webhookName || webhookName == "" && len(webhooks) == 1 }); i >= 0 &&
		(finding.Reason == v1alpha1.ReasonWebhookInterference || webhookName != "") {
		finding.Remedy = exemptRemedy(webhooks[i], e.Key)
	}
	if finding.Reason == v1alpha1.ReasonClientThrottled || finding.Reason == v1alpha1.ReasonInvalidTimings || finding.Reason == v1alpha1.ReasonInvalidLock {
		finding.Remedy.Summary += fmt.Sprintf(" Make the change to container %s of %s, %s.", e.Container, s.Workload.Ref, s.Workload.Owner.WhereToChange())
	}
	if finding.Reason == v1alpha1.ReasonLockContended {
		finding.Remedy.Command = showLock(e.Key) + " --show-managed-fields"
	}
	if finding.Reason == v1alpha1.ReasonClientThrottled {
		finding.Remedy.Command = raiseRateLimit(s, e.Container)
	}
	return finding
}

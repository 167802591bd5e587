package diagnose

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const (
	// electionSlack is how long a candidate may take to claim a lock that is free.
	electionSlack = 20 * time.Second
	// startupTime is how long a candidate that is not yet ready may take to get as far as the election.
	startupTime = 2 * time.Minute
)

// overdue reports whether the lock has been free for longer than a healthy candidate takes to poll it.
func overdue(s *snapshot.Snapshot, e *snapshot.Election) bool {
	since, waiting := s.FreeSince(e)
	return !waiting || s.Clock.ElapsedOrRequeue(since, s.PollTime(e))
}

// mayBeStarting reports whether every candidate is young and not yet ready.
func mayBeStarting(s *snapshot.Snapshot, e *snapshot.Election) bool {
	return !slices.ContainsFunc(s.Candidates(e), func(candidate snapshot.Process) bool {
		return workload.ContainerStatus(candidate.Pod, e.Container).Ready || s.Clock.ElapsedOrRequeue(candidate.Started, startupTime)
	})
}

// leaderless is what is left when candidates run, nobody leads and no rule says why.
func leaderless(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	since, waiting := s.FreeSince(e)
	if e.State != snapshot.Vacant || e.Shape == lock.ForLife || !waiting || s.ProfileOf(e.Container).KeepsLeading ||
		!s.Clock.ElapsedOrRequeue(since, max(electionSlack, s.PollTime(e))) || mayBeStarting(s, e) {
		return nil
	}
	evidence := fmt.Sprintf("The last holder, %s, no longer renews.", snapshot.HolderText(e.Record.Holder))
	summary := "Its pods may hang. Save their logs, then restart them."
	switch {
	case e.Shape == lock.Absent:
		evidence = "The lock does not exist."
		summary = "Check that leader election is switched on, and that the lock has the name that the guard gives. If so, restart the candidates."
	case e.Record.Holder == "":
		evidence = "The lock was released, and nobody has taken it."
	}
	finding := v1alpha1.Finding{
		Reason: v1alpha1.ReasonLeaderless, Severity: v1alpha1.SeverityCritical,
		Message:  fmt.Sprintf("Its pods run, but none takes %s, which is free.", e.Key),
		Evidence: []string{evidence},
		Remedy:   v1alpha1.Remedy{Summary: summary, Command: deletePods(podsOf(s.Candidates(e))...)},
	}
	if _, checked := s.Evidence.Access[e.Key]; checked && !snapshot.HasOwnCredentials(&s.Workload.Template.Spec) {
		finding.Evidence = append(finding.Evidence, "RBAC allows the election.")
	}
	for _, webhook := range s.Evidence.Webhooks[e.Key] {
		finding.Evidence = append(finding.Evidence, inPath(webhook))
	}
	finding.Evidence = finding.Evidence[:min(len(finding.Evidence), v1alpha1.MaxEvidence)]
	return one(finding)
}

// stuck returns the candidates that a restart could help, given an election's findings.
func stuck(s *snapshot.Snapshot, e *snapshot.Election, findings []v1alpha1.Finding) (processes []snapshot.Process) {
	switch account := s.Evidence.Account; {
	case s.Evidence.Pending || e.State != snapshot.Vacant:
	case s.Workload.Ref.Kind == v1alpha1.KindPod:
		// Nothing would replace it.
	case has(findings, v1alpha1.ReasonLeaderless) && e.Shape != lock.Absent:
		// Where there never was a lock, the guard may simply name the wrong one.
		return s.Candidates(e)
	case has(findings, v1alpha1.ReasonUnauthorized) && account != nil && !account.Missing:
		// A pod that exits on a 401 is between restarts most of the time.
		for _, pod := range tokenless(s) {
			processes = append(processes, snapshot.Process{Pod: pod, Container: e.Container})
		}
		for _, candidate := range failingCandidates(s, e) {
			// A new pod would get the same kubeconfig.
			if candidate.failure.Reason == v1alpha1.ReasonUnauthorized && !snapshot.HasOwnCredentials(&candidate.Pod.Spec) {
				processes = append(processes, candidate.Process)
			}
		}
	}
	return processes
}

// ControlPlaneLock reports that the scheduler or the controller manager has no leader. It is for those whose pods cannot be seen;
// any other such lock may have been left by an uninstall.
func ControlPlaneLock(l lock.Lock, history lock.History, now time.Time) []v1alpha1.Finding {
	if l.Kind != v1alpha1.KindLease || l.Namespace != metav1.NamespaceSystem || l.Name != "kube-scheduler" && l.Name != "kube-controller-manager" ||
		l.Shape == lock.Absent || now.Sub(history.Expiry(l)) < l.Record.Duration+electionSlack {
		return nil
	}
	return one(v1alpha1.Finding{
		Reason: v1alpha1.ReasonLeaderless, Severity: v1alpha1.SeverityCritical,
		Message:  fmt.Sprintf("No %s leads.", l.Name),
		Evidence: []string{fmt.Sprintf("%s has not been written since %s.", l.Key, timestamp(history.Changed))},
		Remedy: v1alpha1.Remedy{
			Summary: "Read its log on the control plane's nodes.",
			Command: fmt.Sprintf("kubectl logs -n kube-system -l component=%s --prefix --tail=200 | kubectl leaseguard explain -", l.Name),
		},
	})
}

package diagnose

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/loss"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// reasonOf is the finding that explains a loss.
func reasonOf(l v1alpha1.Loss) v1alpha1.FindingReason {
	if loss.IsStall(l) && l.Scope == v1alpha1.ScopeControlPlane {
		return v1alpha1.ReasonControlPlaneStall
	}
	return v1alpha1.FindingReason(l.Cause)
}

// lingering are the causes that leave nothing in the cluster's state to check, so a loss is their only trace.
// The others are reported while they hold, and clear as soon as they are fixed.
var lingering = []v1alpha1.FindingReason{
	v1alpha1.ReasonAPITimeout, v1alpha1.ReasonAPIUnreachable, v1alpha1.ReasonClientThrottled, v1alpha1.ReasonWebhookInterference,
	v1alpha1.ReasonLockContended, v1alpha1.ReasonDatastoreFull,
}

// fromLosses explains the losses within the stability window.
func fromLosses(s *snapshot.Snapshot, recent []v1alpha1.Loss) []v1alpha1.Finding {
	where := func(keep func(v1alpha1.Loss) bool) []v1alpha1.Loss {
		return slices.DeleteFunc(slices.Clone(recent), func(l v1alpha1.Loss) bool { return !keep(l) || electionOf(s, l) == nil })
	}
	var findings []v1alpha1.Finding
	if wide := where(func(l v1alpha1.Loss) bool { return reasonOf(l) == v1alpha1.ReasonControlPlaneStall }); len(wide) > 0 {
		findings = append(findings, aboutLosses(s, wide, controlPlaneStall))
	}
	for _, reason := range lingering {
		if losses := where(func(l v1alpha1.Loss) bool { return l.Cause == v1alpha1.LossCause(reason) }); len(losses) > 0 {
			findings = append(findings, aboutLosses(s, losses, lostOver))
		}
	}
	if stolen := where(func(l v1alpha1.Loss) bool { return reasonOf(l) == v1alpha1.ReasonForeignHolder }); len(stolen) > 0 {
		findings = append(findings, aboutLosses(s, stolen, lockStolen))
	}
	if stalls := where(loss.IsStall); len(stalls) > 0 && s.Workload.Replicas == 1 {
		findings = append(findings, aboutLosses(s, stalls, singleReplica))
	}
	return findings
}

func electionOf(s *snapshot.Snapshot, l v1alpha1.Loss) *snapshot.Election {
	if i := slices.IndexFunc(s.Elections, func(e *snapshot.Election) bool { return e.String() == l.Lock && e.State != snapshot.Idle }); i >= 0 {
		return s.Elections[i]
	}
	return nil
}

// aboutLosses completes the finding that describe makes of the latest loss.
func aboutLosses(s *snapshot.Snapshot, losses []v1alpha1.Loss, describe func(*snapshot.Snapshot, *snapshot.Election, v1alpha1.Loss) v1alpha1.Finding) v1alpha1.Finding {
	latest := losses[len(losses)-1]
	finding := describe(s, electionOf(s, latest), latest)
	finding.Severity, finding.LastOccurred = v1alpha1.SeverityWarning, latest.Time
	finding.Evidence = slices.Concat([]string{fmt.Sprintf("Leadership was lost %s in the last %s, last by pod %s at %s.",
		howOften(len(losses)), shortDuration(s.Guard.Spec.StabilityWindowOrDefault()), latest.Pod, timestamp(latest.Time.Time))}, latest.Evidence, finding.Evidence)
	finding.Evidence = finding.Evidence[:min(len(finding.Evidence), v1alpha1.MaxEvidence)]

	// A setting that cannot be read stretches nothing.
	status := &s.Guard.Status.Stretch
	switch setting, _ := stretch.Decode(status.Setting); {
	case status.Phase != v1alpha1.PhaseInForce || setting.LeaseOf(latest.Container) == 0 || !loss.IsStall(latest):
	case latest.Time.Before(&status.Since):
		finding.Severity = v1alpha1.SeverityInfo
		finding.Message += " Its deadlines have been stretched since."
	default:
		finding.Message += " This happened with stretched deadlines, so stretching is not the cure."
	}
	return finding
}

func controlPlaneStall(s *snapshot.Snapshot, _ *snapshot.Election, _ v1alpha1.Loss) v1alpha1.Finding {
	return v1alpha1.Finding{
		Reason:  v1alpha1.ReasonControlPlaneStall,
		Message: fmt.Sprintf("The control plane stalled for longer than the renew deadline of %s.", s.Workload.Ref),
		Remedy: v1alpha1.Remedy{
			Summary: "Look at etcd's disk latency and leader changes, and at API server restarts, at those times. Longer deadlines ride out such stalls.",
			Command: showAPIHealth,
		},
	}
}

func lockStolen(_ *snapshot.Snapshot, e *snapshot.Election, l v1alpha1.Loss) v1alpha1.Finding {
	return v1alpha1.Finding{
		Reason:  v1alpha1.ReasonForeignHolder,
		Message: fmt.Sprintf("Someone rewrote %s while pod %s still renewed it.", e.Key, l.Pod),
		Remedy: v1alpha1.Remedy{
			Summary: "Find the other writer among the lock's managers or in the audit log: a second install with a shorter lease, a GitOps tool or a script.",
			Command: showLock(e.Key) + " --show-managed-fields",
		},
	}
}

func lostOver(s *snapshot.Snapshot, e *snapshot.Election, l v1alpha1.Loss) v1alpha1.Finding {
	reason := v1alpha1.FindingReason(l.Cause)
	finding := inCluster(s, e, fromFailure(electionlog.Failure{Reason: reason, Lock: e.Path(), Webhook: l.Webhook}), l.Webhook)
	finding.Evidence = nil
	if !loss.IsStall(l) {
		return finding
	}
	switch l.Scope {
	case v1alpha1.ScopePod:
		finding.Message += fmt.Sprintf(" Only pod %s was affected.", l.Pod)
		finding.Remedy = v1alpha1.Remedy{
			Summary: "The API server was healthy. Check this pod's network policies, mesh sidecar and CPU limit, and its node's network.",
			Command: fmt.Sprintf("kubectl describe pod -n %s %s", s.Workload.Namespace, l.Pod),
		}
	case v1alpha1.ScopeNode:
		finding.Message += fmt.Sprintf(" Only node %s was affected.", l.Node)
		finding.Remedy = v1alpha1.Remedy{Summary: "The API server was healthy. Check the node's network and load.", Command: "kubectl describe node " + l.Node}
	case v1alpha1.ScopeControlPlane:
		finding.Remedy.Summary = "The whole control plane was affected."
	}
	if l.PeerHealthy {
		finding.Message += " A healthy peer could take over, which longer deadlines would only delay."
	}
	if fix := s.ProfileOf(e.Container).Fix; fix != "" && s.Workload.Replicas != 1 {
		finding.Remedy.Summary += " " + fix
	}
	// Service accounts in kube-system have the priority already, and no queue favours one node.
	if reason == v1alpha1.ReasonAPITimeout && l.Scope != v1alpha1.ScopeNode && s.Workload.Namespace != metav1.NamespaceSystem {
		priority := flowSchemaRemedy(accountOf(s), e.Key)
		finding.Remedy.Summary, finding.Remedy.Manifest = finding.Remedy.Summary+" "+priority.Summary, priority.Manifest
	}
	for _, webhook := range s.Evidence.Webhooks[e.Key] {
		finding.Evidence = append(finding.Evidence, inPath(webhook)+" If it is slow, renewals time out.")
	}
	return finding
}

func singleReplica(s *snapshot.Snapshot, e *snapshot.Election, _ v1alpha1.Loss) v1alpha1.Finding {
	summary := "Lengthen its deadlines. Switching its election off is safe only if two of its pods can never run at once."
	if fix := s.ProfileOf(e.Container).Fix; fix != "" {
		summary = fix + " Until then, lengthen its deadlines."
	}
	return v1alpha1.Finding{
		Reason:  v1alpha1.ReasonSingleReplicaElection,
		Message: fmt.Sprintf("The only replica of %s restarts over an election that has no rival.", s.Workload.Ref),
		Remedy:  v1alpha1.Remedy{Summary: summary},
	}
}

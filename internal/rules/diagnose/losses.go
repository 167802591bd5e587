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
	switch {
	case l.APIServer != "":
		return v1alpha1.ReasonAPIServerFailing
	case loss.IsStall(l) && l.Scope == v1alpha1.ScopeControlPlane:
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

type lossDescriber func(*snapshot.Snapshot, *snapshot.Election, v1alpha1.Loss) v1alpha1.Finding

func describerOf(reason v1alpha1.FindingReason) lossDescriber {
	switch reason {
	case v1alpha1.ReasonControlPlaneStall:
		return controlPlaneStall
	case v1alpha1.ReasonAPIServerFailing:
		return func(_ *snapshot.Snapshot, _ *snapshot.Election, l v1alpha1.Loss) v1alpha1.Finding {
			return apiServerFailing(l.APIServer)
		}
	case v1alpha1.ReasonNodeLost, v1alpha1.ReasonLeaderSilent:
		return lostInSilence
	case v1alpha1.ReasonForeignHolder:
		return lockStolen
	default:
		if slices.Contains(lingering, reason) {
			return lostOver
		}
		return nil
	}
}

// fromLosses explains the losses within the stability window, each cause once.
func (d *Diagnosis) fromLosses(s *snapshot.Snapshot) (findings []v1alpha1.Finding) {
	var fixes []v1alpha1.Finding
	for _, latest := range slices.Backward(d.recent) {
		reason, e := reasonOf(latest), electionOf(s, latest)
		if describe := describerOf(reason); e != nil && describe != nil && !has(findings, reason) {
			findings = append(findings, d.aboutLosses(s, e, latest, describe(s, e, latest)))
		}
		if fixes == nil && e != nil && loss.IsStall(latest) && s.Workload.Replicas == 1 && s.ProfileOf(e.Container).Fix != "" {
			fixes = one(singleReplica(s, e, latest))
		}
	}
	return append(findings, fixes...)
}

func electionOf(s *snapshot.Snapshot, l v1alpha1.Loss) *snapshot.Election {
	if i := slices.IndexFunc(s.Elections, func(e *snapshot.Election) bool { return e.String() == l.Lock && e.State != snapshot.Idle }); i >= 0 {
		return s.Elections[i]
	}
	return nil
}

// aboutLosses completes the finding about the latest loss of one cause.
func (d *Diagnosis) aboutLosses(s *snapshot.Snapshot, e *snapshot.Election, latest v1alpha1.Loss, finding v1alpha1.Finding) v1alpha1.Finding {
	alike := slices.DeleteFunc(slices.Clone(d.recent), func(l v1alpha1.Loss) bool { return reasonOf(l) != reasonOf(latest) })
	count := "Leadership was lost " + howOften(len(alike))
	if d.moreLosses {
		count = "This caused a loss of leadership at least " + howOften(len(alike))
	} else if len(alike) < len(d.recent) {
		count = fmt.Sprintf("This caused %d of the %d losses of leadership", len(alike), len(d.recent))
	}
	finding.Severity, finding.LastOccurred = v1alpha1.SeverityWarning, latest.Time
	finding.Evidence = slices.Concat([]string{fmt.Sprintf("%s in the last %s, last of pod %s at %s.",
		count, shortDuration(s.Guard.Spec.StabilityWindowOrDefault()), latest.Pod, timestamp(latest.Time.Time))}, latest.Evidence, finding.Evidence)
	finding.Evidence = finding.Evidence[:min(len(finding.Evidence), v1alpha1.MaxEvidence)]
	if !loss.IsStall(latest) {
		return finding
	}

	// A setting that cannot be read stretches nothing.
	status := &s.Guard.Status.Stretch
	setting, _ := stretch.Decode(status.Setting)
	switch lease := setting.LeaseOf(latest.Container); {
	case latest.Stretched && (lease == 0 || latest.Time.Before(&status.Since)):
		// Every rollout begins the phase anew, so Since alone does not tell that the loss came before the stretch.
		finding.Message += " Its pod was already stretched at that time."
	case status.Phase == v1alpha1.PhaseInForce && lease > 0 && latest.Time.Before(&status.Since):
		finding.Severity = v1alpha1.SeverityInfo
		finding.Message += " Its deadlines have been stretched since."
	case status.Phase == v1alpha1.PhaseInForce && lease > 0:
		finding.Message += fmt.Sprintf(" This happened although its lease is stretched to %.0f s, so stretching is not the cure.", lease.Seconds())
	case latest.PeerHealthy:
		finding.Message += " A healthy peer could take over, which longer deadlines would only delay."
	default:
		finding.Remedy.Summary += " Longer deadlines let a leader sit through such a stall."
	}
	if fix := s.ProfileOf(e.Container).Fix; fix != "" && s.Workload.Replicas != 1 {
		finding.Remedy.Summary += " " + fix
	}
	return finding
}

func controlPlaneStall(s *snapshot.Snapshot, _ *snapshot.Election, _ v1alpha1.Loss) v1alpha1.Finding {
	return v1alpha1.Finding{
		Reason:  v1alpha1.ReasonControlPlaneStall,
		Message: fmt.Sprintf("%s could not reach the API server for longer than its renew deadline, and neither could other clients.", s.Workload.Ref),
		Remedy: v1alpha1.Remedy{
			Summary: "Look for API server restarts, slow etcd disks, etcd leader changes or a network fault at that time.",
			Command: showAPIHealth,
		},
	}
}

func lostInSilence(s *snapshot.Snapshot, e *snapshot.Election, l v1alpha1.Loss) v1alpha1.Finding {
	finding := v1alpha1.Finding{
		Reason:  reasonOf(l),
		Message: fmt.Sprintf("Pod %s lost %s when node %s went down or was cut off.", l.Pod, e.Key, l.Node),
		Remedy: v1alpha1.Remedy{
			Summary: fmt.Sprintf("Find out what happened to node %s. %s needs no change.", l.Node, s.Workload.Ref),
			Command: "kubectl describe node " + l.Node,
		},
	}
	if finding.Reason == v1alpha1.ReasonLeaderSilent {
		finding.Message = fmt.Sprintf("Pod %s on node %s stopped renewing %s, and did not exit.", l.Pod, l.Node, e.Key)
		finding.Remedy.Summary = "The pod hung or was cut off. Check its node's network and load at that time."
	}
	return finding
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
			Summary: "The API server answered others. Check this pod's network policies, mesh sidecar and CPU limit, and its node's network.",
			Command: fmt.Sprintf("kubectl describe pod -n %s %s", s.Workload.Namespace, l.Pod),
		}
	case v1alpha1.ScopeNode:
		finding.Message += fmt.Sprintf(" Only node %s was affected.", l.Node)
		finding.Remedy = v1alpha1.Remedy{Summary: "The API server answered others. Check the node's network and load.", Command: "kubectl describe node " + l.Node}
	default:
		finding.Remedy.Summary = "Check the API server and etcd at that time. If they were well, check this pod's node, network and CPU limit."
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

// singleReplica names the later release that spares a lone replica such restarts.
func singleReplica(s *snapshot.Snapshot, e *snapshot.Election, l v1alpha1.Loss) v1alpha1.Finding {
	return v1alpha1.Finding{
		Reason: v1alpha1.ReasonSingleReplicaElection, Severity: v1alpha1.SeverityWarning, LastOccurred: l.Time,
		Message:  fmt.Sprintf("The only replica of %s restarts when it cannot renew, although it has no standby.", s.Workload.Ref),
		Evidence: []string{fmt.Sprintf("Its image is a release of %s that is known to do so.", s.ProfileOf(e.Container).Name)},
		Remedy:   v1alpha1.Remedy{Summary: s.ProfileOf(e.Container).Fix},
	}
}

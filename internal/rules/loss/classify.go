package loss

import (
	"fmt"
	"slices"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// classify says whether an ending was a loss, and why.
func classify(s *snapshot.Snapshot, end ending) (v1alpha1.Loss, bool) {
	window := end.window(s)
	scope, scopeEvidence := scopeOf(s, end.Pod.Spec.NodeName, window)
	cause, evidence := causeOf(s, end, scope)
	if cause == "" {
		return v1alpha1.Loss{}, false
	}
	loss := v1alpha1.Loss{
		Time: snapshot.Stamp(window.To), Lock: end.election.Key.String(), Candidate: workload.CandidateOf(end.Pod, end.Container),
		Run: end.Index, Cause: cause, Evidence: []string{evidence}, Stretched: workload.Stretched(end.Pod),
		// The pod of a lost node also seems to run on, but is not ready.
		StillRunning: end.kind == overtaken && workload.Ready(end.Pod),
	}
	log := s.Evidence.Logs[end.ID()]
	if failure, decided := log.Cause(); decided {
		loss.Webhook = failure.Webhook
	}
	if c := workload.Container(&end.Pod.Spec, end.Container); c != nil && log.HonorsRecord {
		loss.HonorsRecordImage = c.Image
	}
	if IsStall(loss) && scope != "" {
		loss.Scope, loss.Evidence = scope, append(loss.Evidence, scopeEvidence)
		loss.PeerHealthy = scope != v1alpha1.ScopeControlPlane && slices.ContainsFunc(s.Candidates(end.election), func(peer snapshot.Process) bool {
			return peer.Pod.UID != end.Pod.UID && (scope == v1alpha1.ScopePod || peer.Pod.Spec.NodeName != end.Pod.Spec.NodeName)
		})
	}
	return loss, true
}

// causeOf returns no cause for a handover.
func causeOf(s *snapshot.Snapshot, end ending, scope v1alpha1.StallScope) (cause v1alpha1.LossCause, evidence string) {
	log := s.Evidence.Logs[end.ID()]
	probeKill := s.Evidence.ProbeKills[snapshot.ContainerID{Pod: end.Pod.UID, Container: end.Container}]
	stalled := end.unrenewed() >= end.election.History.SilenceThreshold()
	failure, logDecides := log.Cause()

	switch {
	case end.kind == exited && end.Exit.Reason == "OOMKilled":
		return v1alpha1.CauseOOMKilled, "The kubelet reported an OOM kill."
	case end.kind == exited && end.FoundGone():
		return v1alpha1.LossCause(v1alpha1.ReasonNodeLost), "Its process was gone when its node came back, as after a reboot or a loss of power."
	case end.lockStolen():
		return v1alpha1.LossCause(v1alpha1.ReasonForeignHolder), "Someone else rewrote the lock while its lease was still valid."
	case end.kind == overtaken && s.Evidence.Nodes[end.Pod.Spec.NodeName].Lost():
		return nodeLost(s.Evidence.Nodes[end.Pod.Spec.NodeName])
	case logDecides && (log.Lost && !log.ShuttingDown || stalled):
		return v1alpha1.LossCause(failure.Reason), "Log: " + failure.Line
	case end.kind == exited && probeKill != "" && !stalled:
		return v1alpha1.CauseCrashed, "Kubelet: " + safetext.Line(probeKill, 300)
	case log.ShuttingDown:
		return "", ""
	// Without a history, restarts during an outage that LeaseGuard sat through still tell of a timeout.
	case stalled || log.Lost || end.kind == exitNoLongerReported && end.unrenewed() == 0 && scope == v1alpha1.ScopeControlPlane && lastExitFitsOutage(s, end):
		return causeOfSilence(s, end, scope, log.Lines > 0)
	case end.kind == exitNoLongerReported:
		return v1alpha1.CauseUnexplained, "It has restarted too often since for its log to be kept."
	case end.kind == exited && end.Exit.ExitCode != 0:
		return v1alpha1.CauseCrashed, fmt.Sprintf("It exited with code %d, with no sign of a failed renewal.", end.Exit.ExitCode)
	}
	return "", ""
}

// lastExitFitsOutage looks at the one exit that is still reported. If that was a kill, or its log shows
// an election with no failure, the outage may have been LeaseGuard's alone.
func lastExitFitsOutage(s *snapshot.Snapshot, end ending) bool {
	run, exited := workload.LastExit(end.Pod, end.Container)
	log := s.Evidence.Logs[snapshot.Process{Pod: end.Pod, Container: end.Container, Run: run}.ID()]
	return exited && !run.Killed() && !run.FoundGone() && (log.Lines == 0 || log.Lost || len(log.Failures) > 0)
}

// causeOfSilence explains renewals that stopped, from the cluster's state alone.
func causeOfSilence(s *snapshot.Snapshot, end ending, scope v1alpha1.StallScope, logsElection bool) (cause v1alpha1.LossCause, evidence string) {
	key := end.election.Key
	switch unrenewed := end.unrenewed(); {
	case unrenewed > 0:
		evidence = fmt.Sprintf("Its renewals stopped %s before the end of its term, and no log says why.", unrenewed.Round(time.Second))
	case end.kind == exitNoLongerReported:
		evidence = "It restarted repeatedly, and its log is no longer kept."
	default:
		evidence = "Its log reports the loss, and no error before it."
	}
	access, checked := s.Evidence.Access[key]
	// A process that hangs is killed. One that gives up on its lock exits by itself.
	gaveUp := end.kind == exited && !end.Killed() && s.Evidence.ProbeKills[snapshot.ContainerID{Pod: end.Pod.UID, Container: end.Container}] == ""
	account := s.Evidence.Account

	reason := v1alpha1.FindingReason(v1alpha1.CauseUnexplained)
	switch {
	case slices.Contains(access.Missing, "update"):
		reason, evidence = v1alpha1.ReasonForbidden, evidence+" Its ServiceAccount may not update the lock."
	case account != nil && account.Invalidates(end.Pod, s.Clock.Now):
		reason, evidence = v1alpha1.ReasonUnauthorized, evidence+" Its ServiceAccount was deleted."
	case scope == v1alpha1.ScopeControlPlane:
		reason = v1alpha1.ReasonAPITimeout
	case slices.ContainsFunc(s.Evidence.Webhooks[key], snapshot.Webhook.Blocks):
		reason, evidence = v1alpha1.ReasonWebhookInterference, evidence+" A webhook in the lock's path is down."
	case scope == v1alpha1.ScopeNode, gaveUp && checked && !logsElection:
		reason = v1alpha1.ReasonAPITimeout
	}
	return v1alpha1.LossCause(reason), evidence
}

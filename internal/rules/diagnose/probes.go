package diagnose

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// killLoopTime is how recent a kill must be to show a loop: the kubelet's backoff, and some.
const killLoopTime = 10 * time.Minute

// probeKillsCandidate reports a probe that only a leader passes.
func probeKillsCandidate(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	for _, exit := range s.RecentExits(e) {
		kill := s.Evidence.ProbeKills[snapshot.ContainerID{Pod: exit.Pod.UID, Container: exit.Container}]
		if kill == "" || exit.Index == 0 || exit.Pod == e.Leader() || s.Clock.ElapsedOrRequeue(exit.EndedBy(), killLoopTime) {
			continue
		}
		log, lasted := s.Evidence.Logs[exit.ID()], exit.Exit.FinishedAt.Sub(exit.Started)
		if log.Acquired || len(log.Failures) > 0 || passedItsProbes(exit, lasted) || outlivedSince(s, exit, lasted) {
			continue
		}
		finding := v1alpha1.Finding{
			Reason: v1alpha1.ReasonProbeKillsCandidate, Severity: v1alpha1.SeverityWarning,
			Message:  fmt.Sprintf("A probe kills container %s of pod %s while it waits for %s.", exit.Container, exit.Pod.Name, e.Key),
			Evidence: []string{"Kubelet: " + safetext.Line(kill, 300)},
			Remedy:   dropProbeRemedy(s, exit.Container),
		}
		switch {
		case leaderOutlives(s, e, exit, lasted):
			finding.Evidence = append(finding.Evidence, fmt.Sprintf("The leader, pod %s, passes the same probe.", e.Leader().Name))
		case e.State == snapshot.Vacant && e.Record.Holder != "" && lasted < e.Record.Duration && log.Lines > 0:
			finding.Severity = v1alpha1.SeverityCritical
			finding.Evidence = append(finding.Evidence, fmt.Sprintf("Each restarted process must wait %s for the lease to expire, and the probe kills it before then.", e.Record.Duration))
		default:
			continue
		}
		return one(finding)
	}
	return nil
}

// passedItsProbes reports whether a process ran for so long that it must have passed its probes at first.
func passedItsProbes(exit snapshot.Process, lasted time.Duration) bool {
	const slack = 10 * time.Second
	seconds := ptr.Deref(exit.Pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	if c := workload.Container(&exit.Pod.Spec, exit.Container); c != nil {
		for _, probe := range []*corev1.Probe{c.StartupProbe, c.LivenessProbe} {
			if probe != nil {
				seconds += int64(probe.InitialDelaySeconds) + int64(probe.FailureThreshold+1)*int64(max(probe.PeriodSeconds, probe.TimeoutSeconds))
			}
		}
	}
	return lasted > time.Duration(seconds)*time.Second+slack
}

// outlivedSince reports whether the same container has since run for longer, which ends the loop.
func outlivedSince(s *snapshot.Snapshot, exit snapshot.Process, lasted time.Duration) bool {
	run, running := workload.CurrentRun(exit.Pod, exit.Container)
	return running && s.Clock.ElapsedOrRequeue(run.Started, 2*lasted+electionSlack)
}

// leaderOutlives reports whether a leader made from the same template has run for longer than a standby was allowed to.
func leaderOutlives(s *snapshot.Snapshot, e *snapshot.Election, standby snapshot.Process, lasted time.Duration) bool {
	leader := e.Leader()
	if leader == nil {
		return false
	}
	run, running := workload.CurrentRun(leader, e.Container)
	return running && sameImage(leader, standby.Pod, e.Container) && s.Clock.ElapsedOrRequeue(run.Started, 2*lasted)
}

func sameImage(a, b *corev1.Pod, container string) bool {
	first, second := workload.Container(&a.Spec, container), workload.Container(&b.Spec, container)
	return first != nil && second != nil && first.Image == second.Image
}

func dropProbeRemedy(s *snapshot.Snapshot, container string) v1alpha1.Remedy {
	summary := fmt.Sprintf("Point the liveness and startup probes at an endpoint that a standby serves too, %s.", s.Workload.Owner.WhereToChange())
	if s.Workload.Ref.Kind == v1alpha1.KindPod {
		return v1alpha1.Remedy{Summary: summary}
	}
	return v1alpha1.Remedy{
		Summary: summary + " Until then, remove them.",
		Command: fmt.Sprintf(`kubectl patch %s -p '{"spec":{"template":{"spec":{"containers":[{"name":%q,"livenessProbe":null,"startupProbe":null}]}}}}'`,
			s.Workload.KubectlArgs(), container),
	}
}

package diagnose

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/lock"
	"leaseguard.io/leaseguard/internal/safetext"
	"leaseguard.io/leaseguard/internal/snapshot"
	"leaseguard.io/leaseguard/internal/workload"
)

// killLoopTime is how recent a kill must be to show a loop: the kubelet's backoff, and some.
const killLoopTime = 10 * time.Minute

// probeKillsCandidate reports a probe that only a leader passes.
func probeKillsCandidate(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	for _, exit := range s.RecentExits(e) {
		kill := s.Evidence.ProbeKills[snapshot.ContainerID{Pod: exit.Pod.UID, Container: exit.Container}]
		if kill == "" || exit.Index == 0 || exit.Pod == e.Leader() || s.Clock.Elapsed(exit.EndedBy(), killLoopTime) {
			continue
		}
		log, lasted := s.Evidence.Logs[exit.ID()], exit.Exit.FinishedAt.Sub(exit.Started)
		if log.Acquired || len(log.Failures) > 0 {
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
			finding.Evidence = append(finding.Evidence, fmt.Sprintf("Each restart must wait out the %s lease anew, and is killed sooner.", e.Record.Duration))
		default:
			continue
		}
		return one(finding)
	}
	return nil
}

// leaderOutlives reports whether a leader made from the same template has run for longer than a standby was allowed to.
func leaderOutlives(s *snapshot.Snapshot, e *snapshot.Election, standby snapshot.Process, lasted time.Duration) bool {
	leader := e.Leader()
	if leader == nil {
		return false
	}
	run, running := workload.CurrentRun(leader, e.Container)
	return running && sameImage(leader, standby.Pod, e.Container) && s.Clock.Elapsed(run.Started, 2*lasted)
}

func sameImage(a, b *corev1.Pod, container string) bool {
	first, second := workload.Container(&a.Spec, container), workload.Container(&b.Spec, container)
	return first != nil && second != nil && first.Image == second.Image
}

func dropProbeRemedy(s *snapshot.Snapshot, container string) v1alpha1.Remedy {
	return v1alpha1.Remedy{
		Summary: fmt.Sprintf("Point the liveness and startup probes at an endpoint that a standby serves too, %s. Until then, remove them.",
			s.Workload.Owner.WhereToChange()),
		Command: fmt.Sprintf(`kubectl patch %s -p '{"spec":{"template":{"spec":{"containers":[{"name":%q,"livenessProbe":null,"startupProbe":null}]}}}}'`,
			s.Workload.KubectlArgs(), container),
	}
}

// readinessTime is how long a new pod may be unready, past its probe's own delay, before a rollout counts as stuck.
const readinessTime = 45 * time.Second

// rolloutDeadlock reports a new pod that waits for the lock, while its old holder waits for the new pod.
func rolloutDeadlock(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	leader := e.Leader()
	if leader == nil || !s.Workload.RollingOut || s.Workload.WaitsFor != "" || !workload.Active(leader) || !workload.Ready(leader) {
		return nil
	}
	for _, candidate := range s.Candidates(e) {
		pod := candidate.Pod
		c := workload.Container(&pod.Spec, e.Container)
		if c == nil || c.ReadinessProbe == nil || workload.ContainerStatus(pod, e.Container).Ready ||
			workload.Revision(pod) == workload.Revision(leader) || pod.CreationTimestamp.Before(&leader.CreationTimestamp) ||
			!s.Clock.Elapsed(candidate.Started, readinessTime+time.Duration(c.ReadinessProbe.InitialDelaySeconds)*time.Second) {
			continue
		}
		return one(v1alpha1.Finding{
			Reason: v1alpha1.ReasonRolloutDeadlock, Severity: v1alpha1.SeverityWarning,
			Message: fmt.Sprintf("The rollout of %s is stuck: new pod %s runs but is not ready, while old pod %s holds %s.",
				s.Workload.Ref, pod.Name, leader.Name, e.Key),
			Evidence: []string{"The leader passes its readiness probe and the standby does not, as when only a leader is ready."},
			Remedy:   deadlockRemedy(s, e, leader),
		})
	}
	return nil
}

func deadlockRemedy(s *snapshot.Snapshot, e *snapshot.Election, leader *corev1.Pod) v1alpha1.Remedy {
	summary := "First check in the new pod's log that it only waits for the lock. Then let the old pod go first"
	if e.Shape == lock.ForLife {
		summary += ", as a leader-for-life lock needs"
	}
	if s.Workload.Ref.Kind != v1alpha1.KindDeployment {
		return v1alpha1.Remedy{Summary: summary + ".", Command: deletePods(leader)}
	}
	return v1alpha1.Remedy{
		Summary: fmt.Sprintf("%s, and keep that strategy %s.", summary, s.Workload.Owner.WhereToChange()),
		Command: fmt.Sprintf(`kubectl patch %s -p '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'`, s.Workload.KubectlArgs()),
	}
}

package diagnose

import (
	"fmt"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// rolloutDeadlock reports a new pod that waits for the lock, while its old holder waits for the new pod.
func rolloutDeadlock(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	newcomer, stuck := s.StuckNewcomer(e)
	if !stuck || s.Evidence.Pending {
		return nil
	}
	log := s.Evidence.Logs[newcomer.ID()]
	if failure, decided := log.Cause(); decided {
		// It could not lead even if the old pod went.
		finding := fromCandidate(s, e, newcomer, failure)
		finding.Severity = v1alpha1.SeverityWarning
		return one(finding)
	}
	finding := v1alpha1.Finding{
		Reason: v1alpha1.ReasonRolloutDeadlock, Severity: v1alpha1.SeverityWarning,
		Message: fmt.Sprintf("The rollout of %s is stuck: new pod %s runs but is not ready, while old pod %s holds %s.",
			s.Workload.Ref, newcomer.Pod.Name, e.Leader().Name, e.Key),
		Evidence: []string{"The leader passes its readiness probe and the standby does not, as when only a leader is ready."},
		// Stopping the only working pod for one that is simply broken would be an outage.
		Remedy: v1alpha1.Remedy{
			Summary: "Nothing shows that the new pod got as far as the election, so it may be unready for another reason. " +
				"If its log shows that it only waits for the lock, delete the old pod.",
			Command: fmt.Sprintf("kubectl logs -n %s %s -c %s", newcomer.Pod.Namespace, newcomer.Pod.Name, e.Container),
		},
	}
	if log.Lines > 0 {
		finding.Evidence = append(finding.Evidence, "The new pod's log shows it waiting for the lock, without errors.")
		finding.Remedy = oldPodFirst(s, e)
	}
	return one(finding)
}

func oldPodFirst(s *snapshot.Snapshot, e *snapshot.Election) v1alpha1.Remedy {
	if s.Workload.Ref.Kind != v1alpha1.KindDeployment {
		return v1alpha1.Remedy{Summary: "Delete the old pod, so that the new one can lead and become ready.", Command: deletePods(e.Leader())}
	}
	return v1alpha1.Remedy{
		Summary: fmt.Sprintf("Let rollouts stop an old pod before the new one is ready. Make the same change %s.", s.Workload.Owner.WhereToChange()),
		Command: fmt.Sprintf(`kubectl patch %s -p '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'`, s.Workload.KubectlArgs()),
	}
}

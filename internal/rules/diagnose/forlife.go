package diagnose

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// terminationSlack is how long past its grace period a pod may take to go.
const terminationSlack = 30 * time.Second

// forLife reports a leader-for-life lock whose holder is dead, or may be.
func forLife(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	if e.Shape == lock.Unrecognized {
		return one(v1alpha1.Finding{
			Reason: v1alpha1.ReasonHolderUnverifiable, Severity: v1alpha1.SeverityWarning,
			Message: fmt.Sprintf("%s has data or an unreadable leader annotation, so it is not a lock that LeaseGuard can judge.", e.Key),
			Remedy:  v1alpha1.Remedy{Summary: "Check the name in spec.locks. LeaseGuard leaves this ConfigMap alone.", Command: showLock(e.Key)},
		})
	}
	if e.Shape != lock.ForLife {
		return nil
	}
	evidence := []string{fmt.Sprintf("%s was created at %s.", e.Key, timestamp(e.Created))}
	switch e.Verdict.Standing {
	case lock.Dead:
		return one(v1alpha1.Finding{
			Reason: v1alpha1.ReasonOrphanedLock, Severity: v1alpha1.SeverityCritical, Evidence: evidence,
			Message: fmt.Sprintf("%s is orphaned: %s.", e.Key, e.Verdict.Why),
			Remedy: v1alpha1.Remedy{
				Summary: "Delete the lock, while this finding still holds. A guard in its namespace does so by itself, unless it observes or is paused.",
				Command: deleteLock(e),
			},
		})
	case lock.Stopping:
		return one(v1alpha1.Finding{
			Reason: v1alpha1.ReasonOrphanedLock, Severity: v1alpha1.SeverityCritical, Evidence: evidence,
			Message: fmt.Sprintf("%s has lost its holder: %s.", e.Key, e.Verdict.Why),
			Remedy: v1alpha1.Remedy{
				Summary: "A guard in its namespace deletes the lock once that time has passed with no break in the kubelet's heartbeats. " +
					"Delete it yourself only if the pod has been gone for longer than that, with its node Ready.",
				Command: deleteLock(e),
			},
		})
	case lock.Unverifiable:
		severity := v1alpha1.SeverityWarning
		if pod := e.OwnerEvidence.Pod; pod != nil && pod.DeletionTimestamp != nil && e.Verdict.Missing == lock.ProofPodGone &&
			!s.Clock.ElapsedOrRequeue(pod.DeletionTimestamp.Time, terminationSlack) {
			// Every rollout passes through here.
			severity = v1alpha1.SeverityInfo
		}
		return one(v1alpha1.Finding{
			Reason: v1alpha1.ReasonHolderUnverifiable, Severity: severity, Evidence: evidence,
			Message: fmt.Sprintf("%s is left alone: %s.", e.Key, e.Verdict.Why), Remedy: proofRemedy(s, e),
		})
	case lock.Held, lock.Healing:
	}
	return nil
}

func proofRemedy(s *snapshot.Snapshot, e *snapshot.Election) v1alpha1.Remedy {
	switch e.Verdict.Missing {
	case lock.ProofNodeOff:
		return v1alpha1.Remedy{
			Summary: fmt.Sprintf("Bring node %s back. If its machine is off, and only then, mark it out of service.", e.Verdict.Node),
			Command: fmt.Sprintf("kubectl taint node %s %s=nodeshutdown:NoExecute", e.Verdict.Node, corev1.TaintNodeOutOfService),
		}
	case lock.ProofMachineOff:
		return v1alpha1.Remedy{
			Summary: fmt.Sprintf("Check that the machine that was node %s is off. Only then, delete the lock yourself.", e.Verdict.Node),
			Command: deleteLock(e),
		}
	case lock.ProofPodGone:
		return v1alpha1.Remedy{
			Summary: "Delete the pod normally and wait. Do not use --force: that removes the pod without stopping its process.",
			Command: deletePods(e.OwnerEvidence.Pod),
		}
	case lock.ProofRestart:
		var older []*corev1.Pod
		for _, pod := range s.Selected {
			if !pod.CreationTimestamp.After(e.Created) && !workload.Ended(pod) {
				older = append(older, pod)
			}
		}
		return v1alpha1.Remedy{Summary: "Replace the pods that are not younger than the lock. Then none can hold it.", Command: deletePods(older...)}
	case lock.ProofByHand:
	}
	return v1alpha1.Remedy{Summary: "Look at the lock's owners and finalizers, and delete it yourself only if no pod leads.", Command: showLock(e.Key)}
}

func deleteLock(e *snapshot.Election) string {
	return fmt.Sprintf("kubectl delete configmap -n %s %s", e.Namespace, e.Name)
}

package lock

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// An identity that names no pod may be kept on a volume, or made from a node or an ordinal. Then a later pod inherits it,
// and renews the Lease with no change that a watcher could see. A pod that runs beside the holder cannot have it: both would lead.

// followUnnamed updates the sighting of a holder that names no pod. Its pod is nil once it is gone.
func (e ExitEvidence) followUnnamed(seen *v1alpha1.Sighting, pod *corev1.Pod) {
	if pod != nil && !e.Identity().Unique {
		e.notePeers(seen, pod)
	}
	seen.Contested = seen.Contested || e.renewedBesideSuccessor(seen) || slices.ContainsFunc(e.Claims.Acquired, func(c Claim) bool { return c.Pod != seen.PodUID })
}

// notePeers records which pods are not the successors of the holder's.
func (e ExitEvidence) notePeers(seen *v1alpha1.Sighting, holder *corev1.Pod) {
	note := func(created time.Time) {
		if created.After(seen.PeersUntil.Time) {
			seen.PeersUntil = metav1.NewTime(created)
		}
	}
	running := func(pod *corev1.Pod) bool { _, running := workload.CurrentRun(pod, e.Container); return running }
	note(holder.CreationTimestamp.Time)
	if deadline := holder.DeletionTimestamp; deadline != nil && holder.Status.Reason == "" {
		// The deletion was asked for one grace period before its deadline.
		note(deadline.Add(-seconds(ptr.Deref(holder.DeletionGracePeriodSeconds, 0) + 1)))
	}
	if WithUID(e.Pods, holder.UID) != nil && running(holder) && !workload.Terminal(holder) && !workload.MarkedNotReady(holder) {
		for _, pod := range e.Pods {
			if running(pod) {
				note(pod.CreationTimestamp.Time)
			}
		}
	}
}

// successors are the pods that could have inherited the identity, and that were there by the last renewal,
// both on the API server's clock and on their own node's.
func (e ExitEvidence) successors(seen *v1alpha1.Sighting) []*corev1.Pod {
	if !seen.Unnamed || e.Identity().Unique {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(e.Pods, e.Departed), func(pod *corev1.Pod) bool {
		peer := pod.Name != seen.Pod && !pod.CreationTimestamp.After(seen.PeersUntil.Time)
		younger := !e.Lock.WrittenBy.IsZero() && !pod.CreationTimestamp.Time.Before(e.Lock.WrittenBy)
		return pod.UID == seen.PodUID || peer || younger || pod.Spec.NodeName == "" || Predates(e.Lock.Record, pod)
	})
}

// renewedBesideSuccessor reports whether the renewals went on after a successor had started, so that they may be its own.
func (e ExitEvidence) renewedBesideSuccessor(seen *v1alpha1.Sighting) bool {
	return slices.ContainsFunc(e.successors(seen), func(pod *corev1.Pod) bool {
		runs := workload.Runs(pod, e.Container)
		return len(runs) > 0 && e.Lock.Record.Renewed.Sub(runs[0].Started) >= time.Second
	})
}

// SuccessorMayHold reports whether the last renewal may be that of a pod that inherited the identity.
func (e ExitEvidence) SuccessorMayHold() bool {
	return slices.ContainsFunc(e.successors(e.LastSeen), func(pod *corev1.Pod) bool {
		if runs := workload.Runs(pod, e.Container); len(runs) > 0 {
			return runs[0].Index > 0 || !e.BeganAfterLastRenewal(pod, runs[0])
		}
		// Its status may lag. That matters where no exit of the holder is there to compare the last renewal with.
		return !e.LastSeen.Stopped && !workload.Ended(pod) && (e.Pod == nil || !workload.Exited(e.Pod, e.Container))
	})
}

// BeganAfterLastRenewal reports whether a run is too young to have written the record, by its node's clock.
// The kubelet's times are whole seconds, so within one second only the log tells.
func (e ExitEvidence) BeganAfterLastRenewal(pod *corev1.Pod, run workload.Run) bool {
	since, waiting := e.waitingSince(pod, run)
	return run.Started.After(e.Lock.Record.Renewed) || waiting && since.Sub(e.Lock.Record.Renewed) > stampDelay
}

// Predates reports whether the last renewal is from before the pod, and so an earlier pod's.
func Predates(record Record, pod *corev1.Pod) bool {
	return pod.Status.StartTime != nil && record.Renewed.Before(pod.Status.StartTime.Time)
}

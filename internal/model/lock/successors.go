package lock

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// An identity that names no pod may be kept on a volume, or made from a node or an ordinal. Then a later pod inherits it,
// and renews the Lease with no change that a watcher could see. A pod that runs beside the holder cannot have it: both would lead.

const (
	// maxUnstarted bounds a list in the guard's status.
	maxUnstarted = 16
	// startDoubt is how long before its start stamp a process may have written a Lease. A busy runtime has been seen to stamp 3 s late.
	startDoubt = 10 * time.Second
)

// followUnnamed updates the sighting of a holder that names no pod. Its pod is nil once it is gone.
func (e ExitEvidence) followUnnamed(seen *v1alpha1.Sighting, pod *corev1.Pod) {
	if pod != nil && !e.Identity().Unique {
		e.notePeers(seen, pod)
	}
	seen.Contested = seen.Contested || e.renewedBesideSuccessor(seen) || slices.ContainsFunc(e.Claims.Acquired, func(c Claim) bool { return c.Pod != seen.PodUID })
}

// notePeers records which pods are not the successors of the holder's.
func (e ExitEvidence) notePeers(seen *v1alpha1.Sighting, holder *corev1.Pod) {
	running := func(pod *corev1.Pod) bool { _, running := workload.CurrentRun(pod, e.Container); return running }
	holderRuns := WithUID(e.Pods, holder.UID) != nil && running(holder) && !workload.Terminal(holder) && !workload.MarkedNotReady(holder)
	bounds := []time.Time{seen.PeersUntil.Time, holder.CreationTimestamp.Time}
	if deadline := holder.DeletionTimestamp; deadline != nil && holder.Status.Reason == "" {
		// The deletion was asked for one grace period before its deadline.
		bounds = append(bounds, deadline.Add(-seconds(ptr.Deref(holder.DeletionGracePeriodSeconds, 0)+1)))
	}
	for _, pod := range e.Pods {
		if holderRuns && running(pod) {
			bounds = append(bounds, pod.CreationTimestamp.Time)
		}
	}
	until := slices.MaxFunc(bounds, time.Time.Compare)
	var unstarted []types.UID
	for _, pod := range slices.Concat(e.Pods, e.Departed) {
		ranBeside := holderRuns && len(workload.Runs(pod, e.Container)) > 0
		if pod.UID != holder.UID && !pod.CreationTimestamp.After(until) && !ranBeside && !workload.Ended(pod) && !seenBeside(seen, pod) {
			unstarted = append(unstarted, pod.UID)
		}
	}
	if len(unstarted) <= maxUnstarted {
		slices.Sort(unstarted)
		seen.PeersUntil, seen.UnstartedPods = metav1.NewTime(until), unstarted
	}
}

func seenBeside(seen *v1alpha1.Sighting, pod *corev1.Pod) bool {
	return !pod.CreationTimestamp.After(seen.PeersUntil.Time) && !slices.Contains(seen.UnstartedPods, pod.UID)
}

// renewalsEndedWithExit reports whether the kubelet dates an exit of the holder's container no earlier than the last renewal.
func (e ExitEvidence) renewalsEndedWithExit(seen *v1alpha1.Sighting) bool {
	e.LastSeen = seen
	pod := e.LastReport()
	return pod != nil && workload.Exited(pod, e.Container) && !Postdates(e.Lock.Record, pod, e.Container)
}

// successors are the pods that could have inherited the identity, and that were there by the last renewal,
// both on the API server's clock and on their own node's.
func (e ExitEvidence) successors(seen *v1alpha1.Sighting) []*corev1.Pod {
	if !seen.Unnamed || e.Identity().Unique {
		return nil
	}
	// A pod that waited for the holder's volume or port can have renewed only after the holder's exit.
	ended := e.renewalsEndedWithExit(seen)
	return slices.DeleteFunc(slices.Concat(e.Pods, e.Departed), func(pod *corev1.Pod) bool {
		peer := pod.Name != seen.Pod && (seenBeside(seen, pod) || ended && slices.Contains(seen.UnstartedPods, pod.UID))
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
// Where its start is stamped close to the last renewal, only its log tells.
func (e ExitEvidence) BeganAfterLastRenewal(pod *corev1.Pod, run workload.Run) bool {
	since, waiting := e.waitingSince(pod, run)
	return run.Started.Sub(e.Lock.Record.Renewed) > startDoubt || waiting && since.Sub(e.Lock.Record.Renewed) > stampDelay
}

// StartedAroundLastRenewal reports whether a run from after the acquisition needs its log to show that it did not write the record.
func StartedAroundLastRenewal(record Record, run workload.Run) bool {
	after := run.Started.Sub(record.Renewed)
	return after > -time.Second && after <= startDoubt && run.Started.After(record.Acquired)
}

// Predates reports whether the last renewal is from before the pod, and so an earlier pod's.
func Predates(record Record, pod *corev1.Pod) bool {
	return pod.Status.StartTime != nil && record.Renewed.Before(pod.Status.StartTime.Time)
}

// Postdates reports whether the last renewal may be from after the container's exit, and so another process's.
func Postdates(record Record, pod *corev1.Pod, container string) bool {
	run, exited := workload.LastExit(pod, container)
	return !exited || !record.Renewed.Before(run.EndedBy())
}

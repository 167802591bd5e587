package repair

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// Deletion stops a deposed leader. No disruption budget applies, since a second leader is worse than a missing replica.
type Deletion struct {
	Pod *corev1.Pod
	// Force removes the pod at once, which ends its token where its kubelet may be out of reach.
	Force bool
	Why   string
}

// DeposedPod returns the deletion of a pod whose stretched process runs on although another has its Lease, or nil.
// Such a process works on for its whole renew deadline, counted from when it wakes if it was frozen.
func DeposedPod(s *snapshot.Snapshot) *Deletion {
	for _, e := range s.Elections {
		for _, former := range s.Supplanted(e) {
			// One that has had the time to give up may have exited in an outage, which its kubelet has yet to report.
			mayHaveExited := former.Silence.To.Sub(former.Silence.From) > former.RenewDeadline && !s.APIHealthyFor(snapshot.ExitReportDelay)
			if mayHaveExited || !s.Clock.ElapsedOrRequeue(former.Silence.To, promptReport) || s.Evidence.Logs[former.ID()].Lost {
				continue
			}
			return &Deletion{Pod: former.Pod, Force: !workload.Ready(former.Pod) && canForceDelete(s, former.Pod), Why: fmt.Sprintf(
				"Deleted, as %s passed to %s, and the kubelet of node %s has not reported that container %s stopped. "+
					"With its stretched renew deadline, it could go on acting as leader for %.0f s.",
				e.Key, snapshot.HolderText(e.Holder()), former.Pod.Spec.NodeName, former.Container, former.RenewDeadline.Seconds())}
		}
	}
	return nil
}

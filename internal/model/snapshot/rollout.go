package snapshot

import (
	"time"

	"leaseguard.io/leaseguard/internal/model/workload"
)

// readinessTime is how long a new pod may be unready, past its probe's own delay, before a rollout counts as stuck.
const readinessTime = 45 * time.Second

// StuckNewcomer returns a rollout's new candidate that has run for long without becoming ready, while an old pod leads.
func (s *Snapshot) StuckNewcomer(e *Election) (Process, bool) {
	leader := e.Leader()
	if leader == nil || !s.Workload.RollingOut || s.Workload.WaitsFor != "" || !workload.Active(leader) || !workload.Ready(leader) {
		return Process{}, false
	}
	for _, candidate := range s.Candidates(e) {
		pod := candidate.Pod
		c := workload.Container(&pod.Spec, e.Container)
		if c != nil && c.ReadinessProbe != nil && !workload.ContainerStatus(pod, e.Container).Ready &&
			workload.Revision(pod) != workload.Revision(leader) && !pod.CreationTimestamp.Before(&leader.CreationTimestamp) &&
			s.Clock.ElapsedOrRequeue(candidate.Started, readinessTime+time.Duration(c.ReadinessProbe.InitialDelaySeconds)*time.Second) {
			return candidate, true
		}
	}
	return Process{}, false
}

package workload

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// ReasonStatusUnknown is how the kubelet says that it lost track of a container. It reports no exit.
const ReasonStatusUnknown = "ContainerStatusUnknown"

// Run is one process of a container. Its times are on the node's clock, cut to whole seconds.
type Run struct {
	// Index is the container's restart count while it ran.
	Index   int32
	Started time.Time
	// Exit is nil while it runs.
	Exit *corev1.ContainerStateTerminated
}

// EndedBy is the first instant at which an exited run had certainly ended.
func (r Run) EndedBy() time.Time { return r.Exit.FinishedAt.Add(time.Second) }

// Killed reports whether SIGKILL or SIGTERM ended an exited run.
func (r Run) Killed() bool { return r.Exit.ExitCode == 128+9 || r.Exit.ExitCode == 128+15 }

// FoundGone reports whether the runtime only found the process gone, as after a reboot. The exit is then dated by that discovery.
func (r Run) FoundGone() bool { return r.Exit.Reason == "Unknown" }

// ContainerStatus returns the status of the named container, which is empty until the kubelet reports one.
func ContainerStatus(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses} {
		if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == container }); i >= 0 {
			return statuses[i]
		}
	}
	return corev1.ContainerStatus{}
}

// Runs returns the container's runs that the pod's status still shows: at most two, oldest first.
func Runs(pod *corev1.Pod, container string) []Run {
	status := ContainerStatus(pod, container)
	var runs []Run
	exited := func(index int32, exit *corev1.ContainerStateTerminated) {
		if exit != nil && exit.Reason != ReasonStatusUnknown && !exit.FinishedAt.IsZero() {
			runs = append(runs, Run{Index: index, Started: exit.StartedAt.Time, Exit: exit})
		}
	}
	if status.State.Running == nil && status.State.Terminated == nil {
		// The count rises only when the next run starts.
		exited(status.RestartCount, status.LastTerminationState.Terminated)
		return runs
	}
	exited(status.RestartCount-1, status.LastTerminationState.Terminated)
	exited(status.RestartCount, status.State.Terminated)
	if running := status.State.Running; running != nil {
		runs = append(runs, Run{Index: status.RestartCount, Started: running.StartedAt.Time})
	}
	return runs
}

// CurrentRun returns the container's process, if one is reported running.
func CurrentRun(pod *corev1.Pod, container string) (Run, bool) {
	if runs := Runs(pod, container); len(runs) > 0 && runs[len(runs)-1].Exit == nil {
		return runs[len(runs)-1], true
	}
	return Run{}, false
}

// Exited reports whether the container has run, and is reported not to run now.
func Exited(pod *corev1.Pod, container string) bool {
	runs := Runs(pod, container)
	return len(runs) > 0 && runs[len(runs)-1].Exit != nil
}

// startLag is how long a process may run before a busy runtime stamps its start.
const startLag = 3 * time.Second

// MayHaveBegunBy reports whether the process can have been running at a time on the node's clock, or had already ended.
func (r Run) MayHaveBegunBy(t time.Time) bool { return r.Started.Sub(t) <= startLag }

// RunAt returns the run that was under way at a time on the node's clock, if the status still shows it.
func RunAt(pod *corev1.Pod, container string, t time.Time) (Run, bool) {
	runs := Runs(pod, container)
	for i, run := range slices.Backward(runs) {
		early := run.MayHaveBegunBy(t) && (i == 0 || !t.Before(runs[i-1].EndedBy()))
		if early || !t.Before(run.Started) {
			return run, run.Exit == nil || t.Before(run.EndedBy())
		}
	}
	return Run{}, false
}

// LastExit returns the container's latest run that the kubelet reported ended.
func LastExit(pod *corev1.Pod, container string) (Run, bool) {
	for _, run := range slices.Backward(Runs(pod, container)) {
		if run.Exit != nil {
			return run, true
		}
	}
	return Run{}, false
}

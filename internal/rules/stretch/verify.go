package stretch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// progressDeadline is how long a stretch's rollout may stand still before it is rolled back.
const progressDeadline = 90 * time.Second

// rollout sorts a target's pods by what a setting has done to them.
type rollout struct {
	*planner
	setting Setting
	// stretched run with the setting, missed should and do not, and old are from before it.
	stretched, missed, old []*corev1.Pod
}

func (p *planner) rollout(setting Setting) rollout {
	r := rollout{planner: p, setting: setting}
	for _, pod := range p.s.Pods {
		annotation, _ := AnnotationOf(&pod.ObjectMeta)
		switch {
		case !workload.Active(pod):
		case annotation != p.wantedAnnotation():
			r.old = append(r.old, pod)
		case setting.AppliedTo(pod):
			r.stretched = append(r.stretched, pod)
		default:
			r.missed = append(r.missed, pod)
		}
	}
	return r
}

// failure says how the stretched pods have failed, if they have.
func (r rollout) failure() string {
	if why := r.crashLoop(); why != "" {
		return why
	}
	for _, e := range r.elections() {
		if want := r.setting.LeaseOf(e.Container); r.ledByStretched(e) && max(e.Record.Duration, e.History.Duration) < want {
			return fmt.Sprintf("pod %s ignores it, and records a lease of %s rather than %s", e.Leader().Name, e.Record.Duration, want)
		}
	}
	return ""
}

// outageAftermath is how long after an outage an exit may still be its doing.
const outageAftermath = 15 * time.Second

func (r rollout) crashLoop() string {
	since := r.status.Since.Time
	if stalls := r.s.API.Stalls; len(stalls) > 0 {
		since = snapshot.Latest(since, stalls[len(stalls)-1].To.Add(outageAftermath))
	}
	for _, pod := range r.stretched {
		for _, container := range append(r.containers(), lock.BridgeContainer) {
			// A process that ran for long did start with the setting.
			if run, exited := workload.LastExit(pod, container); exited && run.Index > 0 && run.EndedBy().After(since) &&
				run.Exit.FinishedAt.Sub(run.Started) < 30*time.Second && !run.Killed() && !run.FoundGone() && !r.provenByTwin(pod, container) {
				return fmt.Sprintf("container %s of pod %s keeps exiting, last with code %d%s", container, pod.Name, run.Exit.ExitCode, lastWords(run.Exit))
			}
		}
	}
	return ""
}

// lastWords keeps what a container said as it exited, since the rollback takes its log away.
func lastWords(exit *corev1.ContainerStateTerminated) string {
	words := strings.TrimSpace(exit.Message)
	if words == "" {
		return ""
	}
	return " (" + safetext.Line(words[strings.LastIndexByte(words, '\n')+1:], 200) + ")"
}

func (r rollout) containers() []string {
	names := make([]string, len(r.setting.Containers))
	for i, c := range r.setting.Containers {
		names[i] = c.Name
	}
	return names
}

// ledByStretched reports whether the lock's record was certainly written by a stretched pod.
// A StatefulSet's pod has the name of its predecessor, whose record may still stand.
func (r rollout) ledByStretched(e *snapshot.Election) bool {
	leader := e.Leader()
	if !slices.Contains(r.stretched, leader) {
		return false
	}
	run, running := workload.CurrentRun(leader, e.Container)
	return running && !r.silent(e) && e.Record.Renewed.After(run.Started.Add(time.Second)) &&
		e.History.Changed.After(leader.CreationTimestamp.Add(time.Second))
}

// recordedByAnyStretched is for a holder that is tied to no pod. Once only stretched pods run, a renewal with their lease is theirs.
func (r rollout) recordedByAnyStretched(e *snapshot.Election, lease time.Duration) bool {
	if e.HolderPod != nil || r.silent(e) || max(e.Record.Duration, e.History.Duration) != lease {
		return false
	}
	return !slices.ContainsFunc(r.s.Pods, func(pod *corev1.Pod) bool {
		_, running := workload.CurrentRun(pod, e.Container)
		return running && !slices.Contains(r.stretched, pod) && !r.unreachable(pod)
	}) && slices.ContainsFunc(r.stretched, func(pod *corev1.Pod) bool {
		return workload.Ready(pod) && e.History.Changed.After(pod.CreationTimestamp.Add(time.Second))
	})
}

func (r rollout) running(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(r.containers(), func(container string) bool { _, running := workload.CurrentRun(pod, container); return !running })
}

func (r rollout) allRunning() bool {
	return r.s.Workload.Replicas != 0 && len(r.old) == 0 && len(r.stretched) > 0 && !r.s.Workload.RollingOut &&
		!slices.ContainsFunc(r.stretched, func(pod *corev1.Pod) bool { return !r.running(pod) })
}

// unverified says what is still missing for the stretch to be in force, or returns "".
func (r rollout) unverified() string {
	switch {
	case !r.allRunning():
		return cmp.Or(r.bridgeError(), "the new pods to run and the old ones to go")
	case !slices.ContainsFunc(r.stretched, workload.Ready):
		return "a new pod to be ready"
	}
	for _, e := range r.elections() {
		if want := r.setting.LeaseOf(e.Container); want > 0 && (!r.ledByStretched(e) || !workload.Ready(e.Leader())) && !r.recordedByAnyStretched(e, want) {
			return fmt.Sprintf("a ready new pod to record a lease of %s on %s", want, e.Key)
		}
	}
	return ""
}

// timedOut reports whether the rollout has stood still for too long, with the API server there to serve it.
func (r rollout) timedOut() bool {
	if !r.s.APIHealthyFor(0) {
		return false
	}
	progress := snapshot.Latest(r.status.Since.Time, r.status.VerifyingSince.Time, r.s.API.WatchingSince)
	for _, pod := range r.stretched {
		progress = snapshot.Latest(progress, pod.CreationTimestamp.Add(r.s.Workload.MinReady))
	}
	// An outage stops the clock and does not reset it, or regular blips would put off a rollback for ever.
	var stalled time.Duration
	for _, stall := range r.s.API.Stalls {
		stalled += stall.Overlap(snapshot.Interval{From: progress, To: r.s.Clock.Now})
	}
	return r.s.Clock.ElapsedOrRequeue(progress, progressDeadline+stalled)
}

package repair

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// Elector is what a restarted process does when it finds its own identity on the Lease.
type Elector int

// The kinds of elector.
const (
	UnknownElector Elector = iota
	// WritesFirst leads only once it has renewed, as client-go does. That write makes a release fail.
	WritesFirst
	// LeadsOnRead leads at once, as fabric8 does. Nothing then keeps a release from landing.
	LeadsOnRead
)

type evidence struct{ lock.ExitEvidence }

// Exit is the evidence that the process that holds a Lease is gone.
type Exit struct {
	Why string
	// Doubtful means that a wrong clock or a namesake could forge it. The holder must then also stay silent for a while, from Seen on.
	Doubtful bool
	Seen     time.Time
	// NotBefore is when an earlier pod of the holder's name, which was removed while it ran, must have given up.
	NotBefore time.Time
	// Recent means that LeaseGuard saw it happen, to a holder that has no namesake. Otherwise it may be hours old.
	Recent bool
	// WholePod means that every container of the holder's pod is gone.
	WholePod bool
}

const (
	// clockTolerance is how far the clocks of a holder, its kubelet and LeaseGuard may differ and still count as right.
	clockTolerance = time.Second
	// promptReport is how long a healthy kubelet may take to report an exit, whose time is cut to whole seconds.
	promptReport = 4 * time.Second
	// tokenCache is how long the API server goes on accepting the token of a pod that is gone.
	tokenCache = 10 * time.Second
)

// proveExit returns the evidence that the holder of a Lease has exited, with its pod or alone.
func (e evidence) proveExit(elector Elector) (Exit, bool) {
	if !e.holderIsInPod() {
		return Exit{}, false
	}
	// With a random name, no process outside this pod can have the identity.
	id, pod, randomName := e.Identity(), e.LastReport(), e.LastSeen.RandomName
	exit, proven := e.podIsDead(id, randomName)
	switch {
	case proven:
		proven = id.Unique || randomName || e.successorIsHarmless(id, elector)
	case pod != nil && (id.Unique || !lock.BridgeMissesRestarts(pod) && e.successorIsHarmless(id, elector)):
		exit, proven = e.containerExited(pod, id, randomName)
	}
	if e.LastSeen.EarlierNode != "" {
		since := e.Watched.Pods[e.LastSeen.PodUID].HolderSince
		exit.NotBefore, proven = since.Add(tokenCache+e.Lock.Record.Duration), proven && !since.IsZero()
	}
	return exit, proven
}

// holderIsInPod reports whether the holder is known to be a process of the pod that LastSeen names.
func (e evidence) holderIsInPod() bool {
	record, id := e.Lock.Record, e.Identity()
	if record.Acquired.IsZero() || record.Renewed.IsZero() || e.LastSeen == nil || e.otherPodMayHold(id, e.LastSeen.RandomName) ||
		e.LastSeen.Contested || e.SuccessorMayHold() {
		return false
	}
	if e.LastSeen.Unnamed {
		return e.LastSeen.LoggedAcquisition
	}
	// The holder may be a namesake in another namespace or cluster. Once that is cut off, only the log tells.
	return !id.Unique || e.LastSeen.RandomName || e.LastSeen.LoggedAcquisition
}

// otherPodMayHold reports whether another of the target's pods could have the identity. One that came
// after the holder was tied to its pod cannot produce its UUID, and one that has stopped holds nothing.
func (e evidence) otherPodMayHold(id lock.Identity, randomName bool) bool {
	return (!id.Unique || randomName) && slices.ContainsFunc(id.Pods(e.Pods), func(pod *corev1.Pod) bool {
		return pod.UID != e.LastSeen.PodUID && lock.MayRun(pod)
	})
}

// successorIsHarmless is for an identity that the next process reuses: a release must not land once that one leads.
func (e evidence) successorIsHarmless(id lock.Identity, elector Elector) bool {
	running := func(pod *corev1.Pod) bool { _, running := workload.CurrentRun(pod, e.Container); return running }
	seen := e.LastSeen
	drawn := seen.RandomName && id.HasRandomPart(seen.Pod, string(seen.PodUID), seen.Node)
	return elector == WritesFirst || elector == UnknownElector && (drawn || !slices.ContainsFunc(id.Pods(e.Pods), running))
}

// podIsDead applies Fate, once it is certain that the holder was in that pod.
func (e evidence) podIsDead(id lock.Identity, randomName bool) (Exit, bool) {
	seen, stopSeen := e.LastSeen, e.Watched.Pods[e.LastSeen.PodUID].StopSeen
	fate := e.Fate()
	switch pod := e.LastReport(); {
	case fate.Standing != lock.Dead, !seen.Stopped && seen.Node == "":
		return Exit{}, false
	case seen.Stopped && e.RenewedLongAfter(stopSeen):
		return Exit{}, false
	case !id.Unique && !randomName && (pod == nil || lock.Predates(e.Lock.Record, pod) || seen.Stopped && lock.Postdates(e.Lock.Record, pod, e.Container)):
		// Another pod of this name may have written the record.
		return Exit{}, false
	case e.OnlyMentionsPod() && (!seen.Stopped || pod == nil || lock.Postdates(e.Lock.Record, pod, e.Container)):
		// Only renewals that end with the pod's exit show that they were not an outsider's.
		return Exit{}, false
	}
	doubtful := !randomName || !id.Is(seen.Pod) || !seen.Stopped || e.RenewedAfter(stopSeen)
	return Exit{Why: "its holder, pod " + seen.Pod + ", " + fate.Why, Doubtful: doubtful, Seen: stopSeen, WholePod: true}, true
}

// containerExited needs both the order in which LeaseGuard saw things and the node's timestamps to say that the exit was the holder's.
func (e evidence) containerExited(pod *corev1.Pod, id lock.Identity, randomName bool) (Exit, bool) {
	record, history := e.Lock.Record, e.Watched.Pods[pod.UID]
	run, exited := workload.LastExit(pod, e.Container)
	if !exited || run.Index+1 != history.Exits || e.Outlived(pod) {
		return Exit{}, false
	}
	// ahead is how far the holder's clock is ahead of LeaseGuard's, as its renewals show.
	var ahead time.Duration
	if e.History.Renewing {
		ahead = record.Renewed.Sub(e.History.RenewedAt)
	}
	finished := run.Exit.FinishedAt.Time
	reportTook := history.ExitSeen.Add(ahead).Sub(finished)
	// An exit from the future was stamped before the node's clock was stepped back.
	if reportTook < -clockTolerance || clockSteppedBack(pod, e.Container, run) || !e.timestampsAgree(pod, run, id, randomName) {
		return Exit{}, false
	}
	// Every clock agrees, so a renewal by a live holder could not have been dated before this exit.
	certain := id.Unique && randomName && id.Is(pod.Name) && history.ExitWatched && ahead.Abs() <= clockTolerance && reportTook <= promptReport &&
		finished.Sub(record.Acquired) > clockTolerance && !e.RenewedAfter(history.ExitSeen)
	return Exit{Doubtful: !certain, Seen: history.ExitSeen, Recent: history.ExitWatched && (randomName || !id.Unique), Why: fmt.Sprintf(
		"the kubelet reported that its holder, container %s of pod %s, exited with code %d at %s",
		e.Container, pod.Name, run.Exit.ExitCode, finished.UTC().Format(time.RFC3339))}, true
}

// clockSteppedBack reports whether the next run began before this one ended, by the node's clock. Then the exit's time orders nothing.
func clockSteppedBack(pod *corev1.Pod, container string, exited workload.Run) bool {
	next, running := workload.CurrentRun(pod, container)
	return running && next.Started.Before(exited.Exit.FinishedAt.Time)
}

// timestampsAgree reports whether, by the node's clock, the record was written by the run that exited or an earlier one.
func (e evidence) timestampsAgree(pod *corev1.Pod, run workload.Run, id lock.Identity, randomName bool) bool {
	record, finished := e.Lock.Record, run.Exit.FinishedAt.Time
	switch {
	case !record.Renewed.Before(run.EndedBy()) || lock.Predates(record, pod):
		return false
	case !id.Unique:
		return record.Renewed.Before(finished) || e.restartsAfterLastRenewal(pod)
	case !randomName && (run.Started.Unix() <= 0 || !run.MayHaveBegunBy(record.Acquired)):
		// Another process with this hostname acquired it before this run began.
		return false
	}
	return record.Acquired.Before(finished)
}

// restartsAfterLastRenewal settles a renewal within the second of the exit, which a restart with the same identity could have made.
func (e evidence) restartsAfterLastRenewal(pod *corev1.Pod) bool {
	if next, running := workload.CurrentRun(pod, e.Container); running {
		return e.BeganAfterLastRenewal(pod, next)
	}
	// The report may be stale, but the kubelet backs off for at least a second after the exit.
	waiting := workload.ContainerStatus(pod, e.Container).State.Waiting
	return waiting != nil && waiting.Reason == "CrashLoopBackOff"
}

package lock

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// ExitEvidence is everything that tells whether the holder of a Lease has exited.
type ExitEvidence struct {
	Lock    Lock
	History History
	// Container is the container that competes for the Lease.
	Container string
	// Pods are all the pods that the target's selector matches, listed after the Lease was read.
	Pods []*corev1.Pod
	// Departed are such pods that were deleted a moment ago, as last reported.
	Departed []*corev1.Pod
	Watched  Watched
	Claims   Claims
	Holder
}

// Watched is what only watching can tell of a Lease's holder.
type Watched struct {
	// WriterPod is the only pod that could have made a write of this holder that was seen to happen.
	// A record that was merely found may be that of a pod that is gone.
	WriterPod types.UID
	// Pods has each pod that could be the holder's.
	Pods map[types.UID]PodHistory
}

// PodHistory is when LeaseGuard learned what a pod's status says, on its own clock.
type PodHistory struct {
	// Last is the pod as last reported.
	Last *corev1.Pod
	// HolderSince is since when a sighting has named it as the holder's pod.
	HolderSince time.Time
	// Exits counts the container's exits. The latest was first seen at ExitSeen.
	Exits    int32
	ExitSeen time.Time
	// ExitWatched means that the pod had been seen without that exit.
	ExitWatched bool
	StopSeen    time.Time
	// GoneSeen is when the API server first said that the pod does not exist.
	GoneSeen time.Time
}

// Next returns the history after a look at the pod.
func (h PodHistory) Next(pod *corev1.Pod, container string, now time.Time) PodHistory {
	if run, exited := workload.LastExit(pod, container); exited && run.Index >= h.Exits {
		h.Exits, h.ExitSeen, h.ExitWatched = run.Index+1, now, h.Last != nil
	}
	if workload.Stopped(pod) && h.StopSeen.IsZero() {
		h.StopSeen = now
	}
	h.Last = pod
	return h
}

// Identity is the holder's.
func (e ExitEvidence) Identity() Identity {
	id := ParseIdentity(e.Lock.Record.Holder)
	// A pod's UID looks like a process's UUID, but every restart reuses it.
	id.Unique = id.Unique && (e.LastSeen == nil || !strings.HasSuffix(e.Lock.Record.Holder, "_"+string(e.LastSeen.PodUID)))
	return id
}

// OnlyMentionsPod reports whether nothing ties the holder to its pod but that its identity contains the pod's name.
// So does that of a process elsewhere that was named after the pod.
func (e ExitEvidence) OnlyMentionsPod() bool {
	seen := e.LastSeen
	return seen.RandomName && !seen.LoggedAcquisition && !e.Identity().Is(seen.Pod)
}

// RenewedAfter reports whether the holder was seen to send a renewal after a time on LeaseGuard's clock.
func (e ExitEvidence) RenewedAfter(at time.Time) bool {
	return e.History.Renewing && e.History.RenewedAt.After(at)
}

// RenewedLongAfter is RenewedAfter, but for a last renewal that the report of the holder's own exit may have overtaken:
// the two come through different watches.
func (e ExitEvidence) RenewedLongAfter(report time.Time) bool {
	const overtaking = time.Second
	return e.RenewedAfter(report.Add(overtaking))
}

// UpdatedSighting brings LastSeen up to date. It returns nil if the holder is not known to be in one of the pods that own accepts.
func (e ExitEvidence) UpdatedSighting(own func(*corev1.Pod) bool) *v1alpha1.Sighting {
	previous := e.LastSeen
	if seen := e.LastSeen; seen != nil && (seen.Holder != e.Lock.Record.Holder || seen.Container != e.Container) {
		e.LastSeen = nil
	}
	seen, id := e.LastSeen, e.Identity()
	pod := e.holderPod(id)
	if pod != nil && seen == nil {
		seen = e.firstSighting(pod, previous)
	}
	if pod != nil {
		seen = seenIn(*seen, pod)
	}
	removed := slices.DeleteFunc(slices.Clone(e.Departed), func(gone *corev1.Pod) bool { return seen == nil || !seen.Stopped || gone.UID == seen.PodUID })
	// An identity with no UUID passes to the next pod of its name.
	for _, next := range []*corev1.Pod{id.OnlyLivePod(removed), id.OnlyLivePod(e.Pods)} {
		if seen != nil && !id.Unique && next != nil && MayRun(next) && (seen.Stopped || WithUID(e.Pods, seen.PodUID) == nil) {
			pod, seen = next, seenIn(*seen, next)
		}
	}
	if seen == nil || pod != nil && (!own(pod) || !seen.LoggedAcquisition && e.DisownedBy(pod)) {
		return nil
	}
	seen = seen.DeepCopy()
	if history := e.Watched.Pods[seen.PodUID]; e.RenewedLongAfter(history.ExitSeen) {
		seen.OutlivedExits = max(seen.OutlivedExits, history.Exits)
	}
	if claim, logged := e.claimBy(seen.PodUID); logged {
		seen.LoggedAcquisition, seen.OutlivedExits = true, max(seen.OutlivedExits, claim.Run)
	}
	if seen.Unnamed {
		e.followUnnamed(seen, pod)
	}
	if pod != nil {
		seen.Fenceable = workload.Stretched(pod) && workload.Replaceable(pod) && workload.UsesBoundTokenOnly(pod, e.Container)
	}
	return seen
}

// holderPod is the pod that LastSeen names, or else the one that the identity or a log points to. It is nil if there is none.
func (e ExitEvidence) holderPod(id Identity) *corev1.Pod {
	switch seen, matches := e.LastSeen, id.Pods(e.Pods, e.Departed); {
	case seen != nil && seen.Unnamed:
		return WithUID(slices.Concat(e.Pods, e.Departed), seen.PodUID)
	case seen != nil:
		return WithUID(matches, seen.PodUID)
	case len(matches) == 0 && len(e.Claims.Acquired) > 0:
		return WithUID(slices.Concat(e.Pods, e.Departed), e.Claims.Acquired[0].Pod)
	case len(matches) == 1 && (!id.Unique || id.NamesOnly(matches[0])):
		return matches[0]
	case id.Unique:
		return WithUID(matches, e.Watched.WriterPod)
	default:
		return id.OnlyLivePod(matches)
	}
}

// firstSighting starts a term. previous is the sighting of the term before, if there is one.
func (e ExitEvidence) firstSighting(pod *corev1.Pod, previous *v1alpha1.Sighting) *v1alpha1.Sighting {
	id := e.Identity()
	seen := &v1alpha1.Sighting{LockUID: e.Lock.UID, Holder: e.Lock.Record.Holder, Container: e.Container, PodUID: pod.UID, RandomName: id.NamesOnly(pod)}
	seen.Unnamed = !id.CouldBe(pod)
	switch started := pod.Status.StartTime; {
	case id.Unique && previous != nil && previous.PodUID == pod.UID && previous.Container == e.Container:
		// A new UUID is a new process, although the kubelet may not have reported the old one's exit yet.
		seen.OutlivedExits = previous.OutlivedExits + 1
	case !id.Unique && !seen.RandomName && started != nil && e.Lock.Record.Acquired.Before(started.Time):
		seen.EarlierNode = AnyNode
	}
	return seen
}

// MayRun is false for a pod that has stopped, or still waits for a node.
func MayRun(pod *corev1.Pod) bool {
	return !workload.Ended(pod) && (pod.Spec.NodeName != "" || pod.Status.Phase != corev1.PodPending)
}

// bootReportDelay is far longer than a kubelet takes to report a new boot, once it has started a container in it.
const bootReportDelay = 20 * time.Second

// NeedsBootIDIn says how soon to note the boot of a stretched holder's node, if at all. A UUID names one process,
// which ends with that boot. So a restart of the whole cluster leaves a proof.
func (e ExitEvidence) NeedsBootIDIn() (wait time.Duration, needed bool) {
	needed = e.Pod != nil && !workload.Terminal(e.Pod) && workload.Stretched(e.Pod) && e.Identity().Unique && e.LastSeen.Node != "" && e.LastSeen.BootID == ""
	return bootReportDelay - e.Lock.Record.Renewed.Sub(e.Lock.Record.Acquired), needed
}

// FollowsBoot reports whether a boot is noted for a holder whose kubelet can still tell of its end.
func (e ExitEvidence) FollowsBoot() bool {
	return e.Pod != nil && !workload.Terminal(e.Pod) && e.LastSeen.BootID != ""
}

// NodeInDoubt reports whether only a node can say what became of the holder. The node controller marks a lost node's pods unready.
func (e ExitEvidence) NodeInDoubt() bool {
	if e.Pod == nil || workload.Terminal(e.Pod) {
		return len(e.NodesInDoubt()) > 0
	}
	_, running := workload.CurrentRun(e.Pod, e.Container)
	return running && !workload.Ready(e.Pod)
}

// Outlived reports whether the holder has been seen to renew since the pod's latest exit was reported. Then that exit
// was another process's, whatever the timestamps say.
func (e ExitEvidence) Outlived(pod *corev1.Pod) bool {
	run, exited := workload.LastExit(pod, e.Container)
	if history := e.Watched.Pods[pod.UID]; exited && run.Index < history.Exits && e.RenewedLongAfter(history.ExitSeen) {
		return true
	}
	return exited && e.LastSeen != nil && e.LastSeen.PodUID == pod.UID && run.Index < e.LastSeen.OutlivedExits
}

// LastReport is the holder's pod as last reported, or nil if it went before this process of LeaseGuard saw it.
func (e ExitEvidence) LastReport() *corev1.Pod {
	if pod := WithUID(slices.Concat(e.Pods, e.Departed), e.LastSeen.PodUID); pod != nil {
		return pod
	}
	return e.Watched.Pods[e.LastSeen.PodUID].Last
}

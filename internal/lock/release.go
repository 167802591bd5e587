package lock

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/workload"
)

// BridgeContainer is the name of the sidecar that the webhook injects.
const BridgeContainer = "leaseguard-bridge"

// Bridged reports whether the pod has the bridge.
func Bridged(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == BridgeContainer })
}

// Tenure is everything that bears on whether the holder of a Lease has exited.
type Tenure struct {
	Lock Lock
	// Container is the container that competes for the Lease, and is known to.
	Container string
	// Pods are all the pods that the target's selector matches, listed after the Lease was read.
	Pods []*corev1.Pod
	// Departed are such pods that were deleted a moment ago, as last reported.
	Departed []*corev1.Pod
	// SeenIn is what SoleBearer said just after a write by this holder was seen to happen, if one was.
	// A record that was merely found may be that of a pod that is gone.
	SeenIn types.UID
	// Credited is the pod that the guard's status names for this term. That is too weak for SeenIn, but the proof must agree with it.
	Credited types.UID
}

// bearers are the pods that could have the identity, each as first listed.
func (id Identity) bearers(pods ...[]*corev1.Pod) []*corev1.Pod {
	var distinct []*corev1.Pod
	for _, pod := range id.Pods(slices.Concat(pods...)) {
		if !slices.ContainsFunc(distinct, func(known *corev1.Pod) bool { return known.UID == pod.UID }) {
			distinct = append(distinct, pod)
		}
	}
	return distinct
}

// SoleBearer returns the only pod in which a process of this identity can still run, or nil. The newest reports come first.
// They must include the pods deleted a moment ago, whose tokens the API server goes on accepting for ten seconds.
func (id Identity) SoleBearer(pods ...[]*corev1.Pod) *corev1.Pod {
	if live := slices.DeleteFunc(id.bearers(pods...), KubeletConfirmedEnd); len(live) == 1 {
		return live[0]
	}
	return nil
}

// HolderPod returns the one pod that the holder can be in, or nil. A second may be on a node with another clock.
func (t Tenure) HolderPod() *corev1.Pod {
	id, expected := ParseIdentity(t.Lock.Record.Holder), cmp.Or(t.SeenIn, t.Credited)
	matches := slices.DeleteFunc(id.bearers(t.Pods, t.Departed), func(pod *corev1.Pod) bool {
		// A namesake that came after the holder was seen cannot produce its UUID, and one that has ended holds nothing.
		return expected != "" && pod.UID != expected && (id.Unique && t.SeenIn != "" || KubeletConfirmedEnd(pod))
	})
	if len(matches) != 1 || slices.ContainsFunc([]types.UID{t.SeenIn, t.Credited}, func(uid types.UID) bool { return uid != "" && uid != matches[0].UID }) {
		return nil
	}
	return matches[0]
}

// ProveExit returns the kubelet's proof that the process that holds a Lease has exited.
// It compares only times from one node's clock.
func ProveExit(t Tenure) (why string, proven bool) {
	record, id := t.Lock.Record, ParseIdentity(t.Lock.Record.Holder)
	if t.Lock.Kind != v1alpha1.KindLease || t.Lock.Coordinated || t.Lock.Deleting || record.Acquired.IsZero() || record.Renewed.IsZero() {
		return "", false
	}
	pod := t.HolderPod()
	if pod == nil {
		return "", false
	}
	// A pod's UID looks like a process's UUID, but every restart reuses it.
	id.Unique = id.Unique && !strings.HasSuffix(record.Holder, "_"+string(pod.UID))
	// A pod of this hostname that was removed by force may still lead, on a node with another clock.
	if id.Unique && !id.NamesOnly(pod) && !pod.Spec.HostNetwork && t.SeenIn == "" {
		return "", false
	}
	run, exited := workload.LastExit(pod, t.Container)
	if !exited || clockSteppedBack(workload.Runs(pod, t.Container)) || !coversRecord(pod, run, record, id) {
		return "", false
	}
	return fmt.Sprintf("the kubelet reported that its holder, container %s of pod %s, exited with code %d at %s",
		t.Container, pod.Name, run.Exit.ExitCode, run.Exit.FinishedAt.UTC().Format(time.RFC3339)), true
}

// clockSteppedBack reports whether the runs' times are out of order, so that they cannot order anything else.
func clockSteppedBack(runs []workload.Run) bool {
	var times []time.Time
	for _, run := range runs {
		// A container that failed to start is reported as started at the epoch.
		if run.Started.Unix() > 0 {
			times = append(times, run.Started)
		}
		if run.Exit != nil {
			times = append(times, run.Exit.FinishedAt.Time)
		}
	}
	return !slices.IsSortedFunc(times, time.Time.Compare)
}

// coversRecord reports whether the record was written by the run that exited or an earlier one, and by nobody who came after.
func coversRecord(pod *corev1.Pod, run workload.Run, record Record, id Identity) bool {
	finished := run.Exit.FinishedAt.Time
	// A renewal after the exit, or from before the pod, is another process's, whatever the identity suggests.
	if !record.Renewed.Before(run.EndedBy()) || pod.Status.StartTime != nil && record.Renewed.Before(pod.Status.StartTime.Time) {
		return false
	}
	// A static pod's successor runs before the API server hears of it.
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	ended := KubeletConfirmedEnd(pod) && !mirror
	switch {
	case id.Unique && id.NamesOnly(pod):
		return record.Acquired.Before(finished) || ended
	case id.Unique:
		// Another pod with this hostname may have acquired it before or after this run, and may still run.
		return run.Started.Unix() > 0 && !record.Acquired.Before(run.Started) && record.Acquired.Before(finished)
	case Bridged(pod):
		// The bridge outlives the process, and would take its successor for the leader.
		return false
	}
	return record.Renewed.Before(finished) || ended
}

// NamesOnly reports whether the identity holds this pod's random name, which no other pod has had.
func (id Identity) NamesOnly(pod *corev1.Pod) bool {
	_, ordinal := pod.Labels[appsv1.StatefulSetPodNameLabel]
	return id.Host == pod.Name && pod.GenerateName != "" && !ordinal
}

// Released returns the spec that a clean shutdown writes.
func Released(record Record, now time.Time) coordinationv1.LeaseSpec {
	stamp := metav1.NewMicroTime(now)
	return coordinationv1.LeaseSpec{
		HolderIdentity: new(""), LeaseDurationSeconds: new(int32(1)),
		AcquireTime: &stamp, RenewTime: &stamp, LeaseTransitions: new(record.Transitions),
	}
}

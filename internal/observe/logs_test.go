package observe

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

func TestALogBelongsToTheRunBetweenWhoseExitsItBegins(t *testing.T) {
	at := func(second int) metav1.Time { return metav1.NewTime(time.Unix(1_800_000_000+int64(second), 0)) }
	ran := func(from, to int) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{StartedAt: at(from), FinishedAt: at(to)}}
	}
	pod := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
		{Name: "c", RestartCount: 1, LastTerminationState: ran(0, 10), State: ran(20, 30)},
	}}}
	run, _ := workload.LastExit(pod, "c")
	for second, want := range map[int]bool{5: false, 16: true, 25: true, 31: false} {
		if got := writtenBy(snapshot.Process{Pod: pod, Container: "c", Run: run}, at(second).Format(time.RFC3339Nano)+" text"); got != want {
			t.Errorf("a log that begins at second %d: got %t, want %t", second, got, want)
		}
	}
}

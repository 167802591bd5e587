package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// Messages give times, never ages: a status must not change merely because time passes.
func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func shortDuration(d time.Duration) string {
	text := d.String()
	if d%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if d%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

func showLock(key lock.Key) string {
	return fmt.Sprintf("kubectl get %s -n %s %s -o yaml", strings.ToLower(string(key.Kind)), key.Namespace, key.Name)
}

// shellWord quotes text from an object, so that a pasted command treats it as text.
func shellWord(text string) string {
	if validation.IsDNS1123Subdomain(text) == nil {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// findPod looks for the pod that an identity names, if it could be a pod's name.
func findPod(host string) string {
	if validation.IsDNS1123Subdomain(host) != nil {
		return "kubectl get pods -A -o wide"
	}
	return "kubectl get pods -A -o wide --field-selector metadata.name=" + host
}

// maxNamedPods bounds a command for a workload with many pods.
const maxNamedPods = 20

// deletePods leaves out static pods: deleting a mirror restarts nothing.
func deletePods(pods ...*corev1.Pod) string {
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return pod.Annotations[corev1.MirrorPodAnnotationKey] != "" })
	if len(pods) == 0 {
		return ""
	}
	command := []string{"kubectl delete pod -n", pods[0].Namespace}
	for _, pod := range pods[:min(len(pods), maxNamedPods)] {
		command = append(command, pod.Name)
	}
	return strings.Join(command, " ")
}

func podsOf(processes []snapshot.Process) []*corev1.Pod {
	pods := make([]*corev1.Pod, len(processes))
	for i, process := range processes {
		pods[i] = process.Pod
	}
	return pods
}

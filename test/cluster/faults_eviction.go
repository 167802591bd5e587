package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
)

// EvictByKubelet overfills the pod's emptyDir that has a size limit, and waits until the kubelet reports the eviction.
func (w *Worker) EvictByKubelet(ctx context.Context, pod *corev1.Pod) error {
	if err := w.overfillEmptyDir(pod); err != nil {
		return err
	}
	return await(ctx, "the eviction of "+pod.Name, func(ctx context.Context) error {
		current, err := w.cluster.current(ctx, pod)
		if err == nil && current.Status.Reason != "Evicted" {
			return fmt.Errorf("it is %s, with reason %q", current.Status.Phase, current.Status.Reason)
		}
		return err
	})
}

func (w *Worker) overfillEmptyDir(pod *corev1.Pod) error {
	for _, volume := range pod.Spec.Volumes {
		if dir := volume.EmptyDir; dir != nil && dir.SizeLimit != nil && dir.Medium == corev1.StorageMediumDefault {
			filler := filepath.Join("kubelet/pods", string(pod.UID), "volumes/kubernetes.io~empty-dir", volume.Name, "filler")
			return os.WriteFile(w.node.path(filler), make([]byte, 2*dir.SizeLimit.Value()), 0o600)
		}
	}
	return fmt.Errorf("pod %s/%s has no emptyDir on disk with a size limit", pod.Namespace, pod.Name)
}

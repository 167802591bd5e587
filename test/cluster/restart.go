package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// hurryRestarts makes the kubelet's short crash-loop backoff take effect. Left alone, this kubelet looks at a pod
// in backoff only every 10 to 15 seconds, however short the backoff; a change to the pod makes it look at once.
// Errors are dropped: they are expected while the API server is frozen, and the next round tries again.
func (c *Cluster) hurryRestarts(ctx context.Context) {
	pods, err := c.clientset.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return
	}
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"leaseguard.test/hurried": %q}}}`, time.Now().Format(time.RFC3339))
	for _, pod := range pods.Items {
		if pod.Status.Phase == corev1.PodRunning && slices.ContainsFunc(pod.Status.ContainerStatuses, isInBackoff) {
			_, _ = c.clientset.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
	}
}

// isInBackoff leaves out a first exit, which the kubelet restarts at once.
func isInBackoff(container corev1.ContainerStatus) bool {
	return container.RestartCount > 0 && container.State.Running == nil
}

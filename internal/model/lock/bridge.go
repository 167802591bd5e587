package lock

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// BridgeContainer is the name of the sidecar that the webhook injects.
const BridgeContainer = "leaseguard-bridge"

// Bridged reports whether the pod has the bridge.
func Bridged(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == BridgeContainer })
}

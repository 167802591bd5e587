package lock

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// BridgeContainer is the name of the sidecar that the webhook injects.
const BridgeContainer = "leaseguard-bridge"

// Bridged reports whether the pod has the bridge.
func Bridged(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == BridgeContainer })
}

// BridgeMissesRestarts reports whether the pod still has the sidecar of release 0.1.0, the only one with a --file flag.
// That takes a restarted process of the same identity for the leader, and acknowledges its renewals.
func BridgeMissesRestarts(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == BridgeContainer && slices.ContainsFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, "--file=") })
	})
}

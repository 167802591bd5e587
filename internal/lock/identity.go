package lock

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Identity is a holder, split into the part that names a machine and the rest.
type Identity struct {
	Host string
	// Unique means that the identity ends in a UUID, which a restarted process does not reuse.
	Unique bool
}

var (
	uuidSuffix = regexp.MustCompile(`_[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	unsanitary = regexp.MustCompile(`[^a-zA-Z0-9-]`)
)

// knownSuffixes are fixed endings that controllers add to their hostname.
var knownSuffixes = []string{"-external-cert-manager-controller"}

// ParseIdentity reads hostname_uuid, a bare pod or node name, or one with a known suffix.
func ParseIdentity(holder string) Identity {
	if at := uuidSuffix.FindStringIndex(holder); at != nil {
		return Identity{Host: holder[:at[0]], Unique: true}
	}
	for _, suffix := range knownSuffixes {
		holder = strings.TrimSuffix(holder, suffix)
	}
	return Identity{Host: holder}
}

// CouldBe reports whether a process in the pod could have this identity.
func (id Identity) CouldBe(pod *corev1.Pod) bool {
	if id.Host == "" {
		return false
	}
	names := []string{pod.Name, hostname(pod)}
	if pod.Spec.HostNetwork {
		// A node's hostname is often its name without the domain.
		short, _, _ := strings.Cut(pod.Spec.NodeName, ".")
		names = append(names, pod.Spec.NodeName, short)
	}
	for _, name := range names {
		if id.Host == name || strings.Contains(name, ".") && id.Host == CSISpelling(name) {
			return true
		}
	}
	return false
}

// CSISpelling is a name as the CSI sidecars write it, in an identity or in the name of a Lease.
func CSISpelling(name string) string { return unsanitary.ReplaceAllString(name, "-") }

// hostname is what the kubelet gives a pod that has its own network.
func hostname(pod *corev1.Pod) string {
	const maxLength = 63
	switch {
	case pod.Spec.HostnameOverride != nil:
		return *pod.Spec.HostnameOverride
	case pod.Spec.Hostname != "":
		return pod.Spec.Hostname
	case len(pod.Name) > maxLength:
		return strings.TrimRight(pod.Name[:maxLength], "-.")
	}
	return pod.Name
}

// Pods returns those that could have this identity.
func (id Identity) Pods(pods []*corev1.Pod) []*corev1.Pod {
	var matches []*corev1.Pod
	for _, pod := range pods {
		if id.CouldBe(pod) {
			matches = append(matches, pod)
		}
	}
	return matches
}

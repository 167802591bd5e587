package lock

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/internal/model/workload"
)

// Identity is a holder, split into the part that names a machine and the rest.
type Identity struct {
	Host string
	// Unique means that the identity ends in a UUID, which a restarted process does not reuse.
	Unique bool
}

var (
	uuidSuffix = regexp.MustCompile(`_[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	randomWord = regexp.MustCompile(`\b([0-9a-f]{8,}|[0-9b-df-hj-np-tv-xz]{8,})\b`)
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

// CouldBe reports whether a process in the pod could have this identity, by what the identity says.
func (id Identity) CouldBe(pod *corev1.Pod) bool {
	return slices.ContainsFunc(hostnames(pod), id.Is) || id.NamesOnly(pod)
}

// Is reports whether the identity is this name, with nothing added but a UUID or a known suffix.
func (id Identity) Is(name string) bool {
	return id.Host != "" && (id.Host == name || strings.Contains(name, ".") && id.Host == CSISpelling(name))
}

// Mentions reports whether the identity contains a hostname of the pod. That is only a hint: node-1-b-x may be of node-1 or of node-1-b.
func (id Identity) Mentions(pod *corev1.Pod) bool {
	return slices.ContainsFunc(hostnames(pod), id.contains)
}

// contains looks for a name with no letter or digit next to it.
func (id Identity) contains(name string) bool {
	if strings.Contains(name, ".") && id.contains(CSISpelling(name)) {
		return true
	}
	inWord := func(i int) bool {
		return i >= 0 && i < len(id.Host) && (unicode.IsLetter(rune(id.Host[i])) || unicode.IsDigit(rune(id.Host[i])))
	}
	for from := 0; name != ""; from++ {
		at := strings.Index(id.Host[from:], name)
		if from += at; at < 0 {
			break
		} else if !inWord(from-1) && !inWord(from+len(name)) {
			return true
		}
	}
	return false
}

func hostnames(pod *corev1.Pod) []string {
	names := []string{pod.Name, hostname(pod)}
	if pod.Spec.HostNetwork {
		// A node's hostname is often its name without the domain.
		short, _, _ := strings.Cut(pod.Spec.NodeName, ".")
		names = append(names, pod.Spec.NodeName, short)
	}
	return names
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

// Pods returns those that could have this identity. A pod that is listed twice counts as first listed.
func (id Identity) Pods(lists ...[]*corev1.Pod) []*corev1.Pod {
	var matches []*corev1.Pod
	for _, pods := range lists {
		for _, pod := range pods {
			if id.CouldBe(pod) && (pod.UID == "" || WithUID(matches, pod.UID) == nil) {
				matches = append(matches, pod)
			}
		}
	}
	// Of web-x and web-x-worker, an identity with the longer name is that pod's.
	return slices.DeleteFunc(slices.Clone(matches), func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(matches, func(other *corev1.Pod) bool {
			return len(other.Name) > len(pod.Name) && strings.Contains(other.Name, pod.Name) && id.contains(other.Name)
		})
	})
}

// WithUID returns the pod that has this UID, or nil.
func WithUID(pods []*corev1.Pod, uid types.UID) *corev1.Pod {
	if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == uid }); i >= 0 {
		return pods[i]
	}
	return nil
}

// OnlyLivePod returns the only pod in which a process of this identity can still run, or nil. The newest reports come first.
// They must include the pods deleted a moment ago, whose tokens the API server goes on accepting for ten seconds.
func (id Identity) OnlyLivePod(lists ...[]*corev1.Pod) *corev1.Pod {
	if live := slices.DeleteFunc(id.Pods(lists...), workload.Ended); len(live) == 1 {
		return live[0]
	}
	return nil
}

// NamesOnly reports whether the identity holds this pod's random name or its UID, which no other pod has.
func (id Identity) NamesOnly(pod *corev1.Pod) bool {
	return id.contains(pod.Name) && workload.RandomlyNamed(pod) || id.contains(string(pod.UID))
}

// NeedsNoLog reports whether the identity says all that a log could, of the pods that it names.
func (id Identity) NeedsNoLog(named []*corev1.Pod) bool {
	return slices.ContainsFunc(named, func(pod *corev1.Pod) bool {
		return id.Is(pod.Name) && workload.RandomlyNamed(pod) || !id.Unique && slices.ContainsFunc(hostnames(pod), id.Is)
	})
}

// HasRandomPart reports whether the identity has a word that looks drawn by the process itself: one that none of the given names has,
// of eight or more characters that are hexadecimal or have no vowel.
func (id Identity) HasRandomPart(names ...string) bool {
	return slices.ContainsFunc(randomWord.FindAllString(strings.ReplaceAll(id.Host, "_", "-"), -1), func(word string) bool {
		return !strings.Contains(strings.Join(names, " "), word)
	})
}

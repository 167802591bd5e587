package profile

import (
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// heartbeats are Leases that every replica renews to show that it is alive.
var heartbeats = []string{"kyverno-health", "vpa-admission-controller"}

// identityLabels mark the Lease that each API server keeps for itself.
var identityLabels = []string{"apiserver.kubernetes.io/identity", "k8s.io/component"}

// IsElection is false for Leases known not to be controller elections.
func IsElection(lease *coordinationv1.Lease) bool {
	return lease.Namespace != corev1.NamespaceNodeLease &&
		!slices.Contains(heartbeats, lease.Name) &&
		!slices.ContainsFunc(identityLabels, func(label string) bool { return lease.Labels[label] == "kube-apiserver" }) &&
		!slices.ContainsFunc(lease.OwnerReferences, ownsOtherLease)
}

// ownsOtherLease knows the owners whose Lease is a heartbeat, or decides which instance may serve data.
func ownsOtherLease(owner metav1.OwnerReference) bool {
	switch owner.APIVersion + " " + owner.Kind {
	case "v1 Node", "postgresql.cnpg.io/v1 Cluster", "longhorn.io/v1beta2 ShareManager":
		return true
	}
	return false
}

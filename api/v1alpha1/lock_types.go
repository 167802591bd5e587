package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// LockStatus describes one lock.
type LockStatus struct {
	// Kind is Lease or ConfigMap.
	Kind LockKind `json:"kind"`
	// Namespace is the lock's namespace.
	Namespace string `json:"namespace"`
	// Name is the lock's name.
	Name string `json:"name"`

	// Holder is the identity that the lock names. That process may have stopped.
	// +optional
	Holder string `json:"holder,omitempty"`

	// Container is the container whose log last showed that it acquired the lock. It is set only where a pod
	// has several, and neither the guard nor a profile names the one that elects.
	// +optional
	Container string `json:"container,omitempty"`

	// LeaseDurationSeconds is the duration that the holder recorded.
	// +optional
	LeaseDurationSeconds int32 `json:"leaseDurationSeconds,omitempty"`

	// Transitions is the lock's own count of changes of holder.
	// +optional
	Transitions int32 `json:"transitions,omitempty"`

	// InReach is true if this guard may write the lock: it is in the guard's namespace, or it is
	// a Lease that the target's ServiceAccount may update. Of several such guards, only one acts on the lock.
	// +optional
	InReach bool `json:"inReach,omitempty"`

	// LastSeen is the pod in which the lock's holder was last seen running. LeaseGuard needs it to prove that
	// the holder has stopped once the pod is gone.
	// +optional
	LastSeen *Sighting `json:"lastSeen,omitempty"`
}

// Sighting remembers a running holder, whose pod may later be deleted while its process lives on.
type Sighting struct {
	// LockUID is the UID of the lock that it held.
	LockUID types.UID `json:"lockUID"`
	// Pod is the pod's name.
	Pod string `json:"pod"`
	// PodUID is the pod's UID.
	PodUID types.UID `json:"podUID"`
	// Node is the node that it ran on.
	// +optional
	Node string `json:"node,omitempty"`
	// GracePeriodSeconds is how long the pod's process may go on once its kubelet has been told to stop it.
	// +optional
	GracePeriodSeconds *int64 `json:"gracePeriodSeconds,omitempty"`
	// Stopped is true once the kubelet has reported that the pod stopped for good.
	// +optional
	Stopped bool `json:"stopped,omitempty"`

	// Machine is the node's machine ID and system UUID, which tell it from a later node of the same name.
	// +optional
	Machine string `json:"machine,omitempty"`
	// BootID is a boot of the node that the process cannot outlive: one from while it led, or from after its pod was removed.
	// +optional
	BootID string `json:"bootID,omitempty"`
	// EarlierNode is where an earlier pod of this name was removed while it ran, or "*" if that is not known.
	// +optional
	EarlierNode string `json:"earlierNode,omitempty"`

	// Holder is the identity on a Lease.
	// +optional
	Holder string `json:"holder,omitempty"`
	// Container is the container that competes for a Lease.
	// +optional
	Container string `json:"container,omitempty"`
	// RandomName is true if the identity contains the pod's generated name or its UID, so that no process outside the pod can have it.
	// +optional
	RandomName bool `json:"randomName,omitempty"`
	// OutlivedExits counts the container's exits after which the holder still renewed. They were exits of earlier processes.
	// +optional
	OutlivedExits int32 `json:"outlivedExits,omitempty"`
	// LoggedAcquisition is true if the container's log says that it acquired the Lease.
	// It is read only where the identity leaves the pod or the container in doubt.
	// +optional
	LoggedAcquisition bool `json:"loggedAcquisition,omitempty"`
	// Unnamed is true if the identity names no pod, so that only the container's log ties the holder to this one.
	// +optional
	Unnamed bool `json:"unnamed,omitempty"`
	// PeersUntil is when the youngest pod was created that is known to have run beside an unnamed holder.
	// A younger one may have inherited its identity.
	// +optional
	PeersUntil metav1.Time `json:"peersUntil,omitzero"`
	// UnstartedPods were created by PeersUntil, but had not started while the holder ran. They may have waited for its volume or its port.
	// +optional
	// +listType=atomic
	UnstartedPods []types.UID `json:"unstartedPods,omitempty"`
	// Contested is true if another pod may have led under the identity of an unnamed holder. Its Lease is then left to expire.
	// +optional
	Contested bool `json:"contested,omitempty"`
	// Fenceable is true of a stretched pod that removing stops from writing to the cluster: it signs in with its projected
	// token alone, a ReplicaSet owns it, and it has no persistent volume. See spec.sideEffects.
	// +optional
	Fenceable bool `json:"fenceable,omitempty"`
}

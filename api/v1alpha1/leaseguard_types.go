package v1alpha1

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LeaseGuard watches one controller's leader election. It says why the election fails, frees a lock whose
// holder is proven dead, and after repeated timeouts stretches the controller: it restarts it with a longer
// lease duration and renew deadline. Without proof that an action is safe, it only reports.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=lg
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.spec.targetRef.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Election",type=string,JSONPath=`.status.conditions[?(@.type=="LeaderElected")].reason`
// +kubebuilder:printcolumn:name="Stability",type=string,JSONPath=`.status.conditions[?(@.type=="ElectionStable")].reason`
// +kubebuilder:printcolumn:name="Timeouts",type=integer,JSONPath=`.status.timeouts`
// +kubebuilder:printcolumn:name="Stretch",type=string,JSONPath=`.status.conditions[?(@.type=="Stretched")].reason`
// +kubebuilder:printcolumn:name="Holder",type=string,JSONPath=`.status.locks[0].holder`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type LeaseGuard struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec names the controller and sets what LeaseGuard may do to it.
	Spec LeaseGuardSpec `json:"spec"`

	// Status is what LeaseGuard last saw, and what it has done. It stays as it is while LeaseGuard is not running;
	// `kubectl leaseguard status` tells whether it is stale.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status LeaseGuardStatus `json:"status,omitzero"`
}

// LeaseGuardList is a list of guards.
// +kubebuilder:object:root=true
type LeaseGuardList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []LeaseGuard `json:"items"`
}

// MaxLocks is how many locks a guard may name. The marker below repeats it for the API server.
const MaxLocks = 30

// LeaseGuardSpec names a controller and its locks.
type LeaseGuardSpec struct {
	// TargetRef is the controller's workload, in the guard's namespace. It cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="targetRef is immutable; create another guard"
	TargetRef TargetReference `json:"targetRef"`

	// Profile names a built-in description of a well-known controller, with its locks and its timing flags.
	// If it is unset, one is chosen by the container's image.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Profile string `json:"profile,omitempty"`

	// Locks are the Leases or ConfigMaps with which the controller elects its leader. Leave them out if a profile
	// knows them; `kubectl leaseguard discover` finds the others. LeaseGuard changes no other lock.
	// +kubebuilder:validation:MaxItems=30
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.kind == b.kind && a.name == b.name && (has(a.__namespace__) ? a.__namespace__ : '') == (has(b.__namespace__) ? b.__namespace__ : '')))",message="a lock is listed twice"
	// +listType=atomic
	// +optional
	Locks []LockReference `json:"locks,omitempty"`

	// Mode is Enforce to repair, or Observe to report and change nothing.
	// The annotation leaseguard.io/paused=true stops every repair in either mode.
	// +kubebuilder:default=Enforce
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// StabilityWindow is how far back ElectionStable and the findings about lost leadership look.
	// +kubebuilder:default="1h"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s')",message="must be at least 10s"
	// +optional
	StabilityWindow Duration `json:"stabilityWindow,omitempty"`

	// Stretch sets when and how the controller is restarted with a longer lease duration and renew deadline.
	// +kubebuilder:default={}
	// +optional
	Stretch StretchSpec `json:"stretch,omitzero"`

	// ReleaseLeases clears the holder of a Lease once that holder is proven dead,
	// so that its successor need not wait for the lease to expire.
	// +kubebuilder:default=true
	// +optional
	ReleaseLeases *bool `json:"releaseLeases,omitempty"`

	// EvictStuckPods lets LeaseGuard evict a pod that has the finding Leaderless or Unauthorized, and a leader on a lost
	// node that has no standby. Evictions honour disruption budgets, and are at least ten minutes apart.
	// +optional
	EvictStuckPods bool `json:"evictStuckPods,omitempty"`

	// SideEffects says what the controller changes while it leads. KubernetesOnly means nothing but objects of this
	// cluster, as its own ServiceAccount. If such a leader is stretched and its node is lost, LeaseGuard removes its pod,
	// waits until the API server refuses the pod's token, and releases the Lease. With External, the standby waits
	// out the stretched lease. Unset, it is what the profile says, or else External.
	// +optional
	SideEffects SideEffects `json:"sideEffects,omitempty"`
}

// SideEffects is what a leader changes.
// +kubebuilder:validation:Enum=KubernetesOnly;External
type SideEffects string

// The side effects.
const (
	SideEffectsKubernetesOnly SideEffects = "KubernetesOnly"
	SideEffectsExternal       SideEffects = "External"
)

// Mode says whether a guard acts.
// +kubebuilder:validation:Enum=Enforce;Observe
type Mode string

// The modes.
const (
	ModeEnforce Mode = "Enforce"
	ModeObserve Mode = "Observe"
)

// TargetKind is a kind of workload.
// +kubebuilder:validation:Enum=Deployment;StatefulSet;DaemonSet;Pod
type TargetKind string

// The kinds of workload.
const (
	KindDeployment  TargetKind = "Deployment"
	KindStatefulSet TargetKind = "StatefulSet"
	KindDaemonSet   TargetKind = "DaemonSet"
	KindPod         TargetKind = "Pod"
)

// Resource is the kind's name in URLs and in RBAC.
func (k TargetKind) Resource() string { return strings.ToLower(string(k)) + "s" }

// TargetReference names a workload.
type TargetReference struct {
	// Kind is Deployment, StatefulSet or DaemonSet. Pod is for a static pod, and covers the same static pod on
	// other nodes. LeaseGuard cannot stretch a static pod, and prints the change to make instead.
	Kind TargetKind `json:"kind"`

	// Name is the workload's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
}

func (r TargetReference) String() string { return string(r.Kind) + "/" + r.Name }

// LockKind is the kind of object that a lock is.
// +kubebuilder:validation:Enum=Lease;ConfigMap
type LockKind string

// The kinds of lock.
const (
	KindLease     LockKind = "Lease"
	KindConfigMap LockKind = "ConfigMap"
)

// LockReference names a lock.
type LockReference struct {
	// Kind is Lease or ConfigMap. A ConfigMap with the leader annotation expires like a Lease;
	// one with neither that annotation nor data is a leader-for-life lock, which is held until its owner pod is deleted.
	Kind LockKind `json:"kind"`

	// Name is the lock's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`

	// Namespace is the lock's namespace, if not the guard's. A ConfigMap in another namespace is never changed.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Container is the container that competes for this lock. It is needed only where a pod
	// has several, and no log says which one acquired the lock.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Container string `json:"container,omitempty"`
}

// Paused reports whether the pause annotation is set. A misspelt value pauses too: that is the safe reading.
func (g *LeaseGuard) Paused() bool {
	value, set := g.Annotations[PausedAnnotation]
	return set && value != "false"
}

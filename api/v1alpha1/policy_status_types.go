package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MaxUnguarded is how many unguarded elections a policy names. The marker below repeats it for the API server.
const MaxUnguarded = 20

// LeaseGuardPolicyStatus changes only when a guard or an election does.
type LeaseGuardPolicyStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready (the policy itself works), AllGuarded (it found no election that it could not guard)
	// and AllHealthy (none of its guards counts as unhealthy).
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Guarded counts the policy's guards.
	// +optional
	Guarded int32 `json:"guarded"`

	// Unhealthy counts those whose Ready, LeaderElected or ElectionStable condition is False.
	// +optional
	Unhealthy int32 `json:"unhealthy"`

	// Stretched counts those whose Stretched condition is True.
	// +optional
	Stretched int32 `json:"stretched"`

	// HandWritten counts the selected workloads that have a hand-written guard instead.
	// +optional
	HandWritten int32 `json:"handWritten,omitempty"`

	// Overridden counts the selected workloads that have the guard of a policy that comes first.
	// +optional
	Overridden int32 `json:"overridden,omitempty"`

	// OptedOut counts the selected workloads with the annotation leaseguard.io/ignore.
	// +optional
	OptedOut int32 `json:"optedOut,omitempty"`

	// Unguarded counts the elections that the policy could not guard.
	// +optional
	Unguarded int32 `json:"unguarded"`

	// UnguardedElections names the first of them, and says why.
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	// +optional
	UnguardedElections []UnguardedElection `json:"unguardedElections,omitempty"`
}

// UnguardedElection is an election that a policy could not guard, or not as its template says.
type UnguardedElection struct {
	// Namespace is the workload's namespace, or else the lock's.
	Namespace string `json:"namespace"`
	// Workload is the controller, as Kind/name, if it is known.
	// +optional
	Workload string `json:"workload,omitempty"`
	// Lock is the lock, as Kind/namespace/name, if the reason is about one.
	// +optional
	Lock string `json:"lock,omitempty"`
	// Reason is LockNotWritable, LockShared, LockUnknown, HolderUnknown, TooManyGuards, TooManyLocks, TooManyWorkloads, NameTaken, LookupFailed or WriteFailed.
	Reason UnguardedReason `json:"reason"`
	// Message gives the cause and the next step.
	Message string `json:"message"`
}

// UnguardedReason is why an election has no guard.
type UnguardedReason string

// The reasons.
const (
	UnguardedLockNotWritable  UnguardedReason = "LockNotWritable"
	UnguardedLockShared       UnguardedReason = "LockShared"
	UnguardedLockUnknown      UnguardedReason = "LockUnknown"
	UnguardedHolderUnknown    UnguardedReason = "HolderUnknown"
	UnguardedTooManyGuards    UnguardedReason = "TooManyGuards"
	UnguardedTooManyLocks     UnguardedReason = "TooManyLocks"
	UnguardedTooManyWorkloads UnguardedReason = "TooManyWorkloads"
	UnguardedNameTaken        UnguardedReason = "NameTaken"
	UnguardedLookupFailed     UnguardedReason = "LookupFailed"
	UnguardedWriteFailed      UnguardedReason = "WriteFailed"
)

// A policy's condition types besides Ready. When True, each is its own reason.
const (
	ConditionAllGuarded = "AllGuarded"
	ConditionAllHealthy = "AllHealthy"
)

// Reasons of a policy's conditions, besides those that they share with a guard's and with UnguardedReason.
const (
	ReadyLookupFailed = string(UnguardedLookupFailed)
	GuardsUnhealthy   = "GuardsUnhealthy"
)

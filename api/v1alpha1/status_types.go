package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Bounds of the lists in a status. The markers on the types repeat them for the API server.
const (
	MaxFindings = 16
	MaxEvidence = 6
	MaxTerms    = 32
	MaxLosses   = 20
	MaxActions  = 20
	MaxRejected = 5
	MaxExpired  = 50
	// MaxMessage bounds text in a status or an Event, some of which comes from other objects.
	MaxMessage = 1000
)

// LeaseGuardStatus changes when something happens, never for a routine renewal.
type LeaseGuardStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// OperatorLease is LeaseGuard's own Lease, as namespace/name. This status is up to date only while that
	// Lease is renewed. It is absent if LeaseGuard runs without leader election.
	// +optional
	OperatorLease string `json:"operatorLease,omitempty"`

	// Conditions are Ready (the guard itself works), LeaderElected (every lock has a live holder, or
	// none is needed), ElectionStable (no repeated loss of leadership) and Stretched (every pod runs
	// with the longer lease duration and renew deadline).
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Findings say what is wrong and how to fix it, worst first.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Findings []Finding `json:"findings,omitempty"`

	// Locks gives each lock's holder.
	// +listType=atomic
	// +optional
	Locks []LockStatus `json:"locks,omitempty"`

	// Terms lists the latest leaders of each lock, oldest first.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Terms []Term `json:"terms,omitempty"`

	// Losses lists recent losses of leadership, oldest first. A rollout or a handover is not a loss.
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	// +optional
	Losses []Loss `json:"losses,omitempty"`

	// Timeouts is how many of the losses count toward spec.stretch.afterTimeouts.
	// +optional
	Timeouts int32 `json:"timeouts"`

	// Stretch records the longer timings that LeaseGuard has set. The Stretched condition sums it up.
	// +optional
	Stretch StretchStatus `json:"stretch,omitzero"`

	// BootstrapTokens records Cluster API's expired bootstrap tokens, for a guard that sets spec.stretch.maxBootstrapTokenTTL.
	// +optional
	BootstrapTokens BootstrapTokenStatus `json:"bootstrapTokens,omitzero"`

	// Actions lists what LeaseGuard did recently, oldest first.
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	// +optional
	Actions []Action `json:"actions,omitempty"`

	// History records stalls and times without a leader, and counts what has left terms, losses and actions.
	// `kubectl leaseguard history` draws it.
	// +optional
	History History `json:"history,omitzero"`
}

// Candidate identifies a container that competes for a lock.
type Candidate struct {
	// Pod is the pod's name.
	// +optional
	Pod string `json:"pod,omitempty"`
	// PodUID is the pod's UID.
	// +optional
	PodUID types.UID `json:"podUID,omitempty"`
	// Node is the pod's node.
	// +optional
	Node string `json:"node,omitempty"`
	// Container is the container's name.
	// +optional
	Container string `json:"container,omitempty"`
}

// Term is one process's time as leader.
type Term struct {
	// Lock is the lock, as Kind/namespace/name.
	Lock string `json:"lock"`
	// Holder is the identity on the lock.
	Holder string `json:"holder"`
	// Since is when it asked for the lock, by its own clock. A slow API server may have granted it later.
	Since metav1.Time `json:"since"`
	// Acquired is when LeaseGuard saw it take the lock, by LeaseGuard's clock. It is absent if LeaseGuard was not watching.
	// +optional
	Acquired metav1.Time `json:"acquired,omitzero"`

	// Candidate is empty for a holder that is not one of the target's pods.
	Candidate `json:",inline"`

	// Ended is true once LeaseGuard has decided whether the term ended in a loss or in an orderly handover.
	// +optional
	Ended bool `json:"ended,omitempty"`
}

// LossCause is the reason of a finding, or one of OOMKilled, Crashed and Unexplained.
type LossCause string

// Causes of a loss that are no fault of the election.
const (
	CauseOOMKilled   LossCause = "OOMKilled"
	CauseCrashed     LossCause = "Crashed"
	CauseUnexplained LossCause = "Unexplained"
)

// StallScope is how far a failure to reach the API server extended.
type StallScope string

// The scopes.
const (
	ScopePod          StallScope = "Pod"
	ScopeNode         StallScope = "Node"
	ScopeControlPlane StallScope = "ControlPlane"
)

// Loss is one involuntary end of a term.
type Loss struct {
	// Time is when leadership was lost: when the leader exited or gave up the lock. If its node went down,
	// or it was fenced, or the lock was taken from it first, it is the time of its last renewal.
	Time metav1.Time `json:"time"`
	// WithoutLeader is how long it then took until the lock had a leader again. It is absent until then,
	// and if LeaseGuard did not see the next leader take the lock.
	// +optional
	WithoutLeader *metav1.Duration `json:"withoutLeader,omitempty"`
	// Unrenewed is how long the leader had been unable to renew by then. It is given for a stall that LeaseGuard watched.
	// +optional
	Unrenewed *metav1.Duration `json:"unrenewed,omitempty"`
	// Lock is the lock, as Kind/namespace/name.
	Lock string `json:"lock"`

	// Candidate is who lost it.
	Candidate `json:",inline"`

	// Run is the container's restart count at the time.
	// +optional
	Run int32 `json:"run,omitempty"`

	// Cause is the reason of a finding, such as APITimeout or Forbidden, or else OOMKilled, Crashed or Unexplained.
	Cause LossCause `json:"cause"`

	// Scope says who could not reach the API server: this Pod, its whole Node, or everyone (ControlPlane). It is empty if that is not known.
	// +optional
	Scope StallScope `json:"scope,omitempty"`

	// PeerHealthy is true if another replica could take over while this one was cut off.
	// +optional
	PeerHealthy bool `json:"peerHealthy,omitempty"`

	// StillRunning is true if the process was still running and ready after another had taken the lock.
	// +optional
	StillRunning bool `json:"stillRunning,omitempty"`

	// Stretched is true if its pod had LeaseGuard's longer timings.
	// +optional
	Stretched bool `json:"stretched,omitempty"`

	// APIServer is the host of an API server that was failing at that time, while another went on.
	// +optional
	APIServer string `json:"apiServer,omitempty"`

	// Webhook is the admission webhook that the log blames.
	// +optional
	Webhook string `json:"webhook,omitempty"`

	// Evidence lists the observations behind the cause and the scope.
	// +listType=atomic
	// +optional
	Evidence []string `json:"evidence,omitempty"`

	// HonorsRecordImage is the container's image, if its log shows that as a standby it waits for the lease duration
	// on the Lease rather than its own. Such an image can be stretched safely.
	// +optional
	HonorsRecordImage string `json:"honorsRecordImage,omitempty"`
}

// ActionType names something that LeaseGuard does. It is also the reason of the action's Event.
type ActionType string

// The actions.
const (
	ActionLockDeleted       ActionType = "LockDeleted"
	ActionLeaseReleased     ActionType = "LeaseReleased"
	ActionStretchApplied    ActionType = "StretchApplied"
	ActionStretchRolledBack ActionType = "StretchRolledBack"
	ActionStretchUndone     ActionType = "StretchUndone"
	ActionPodReplaced       ActionType = "PodReplaced"
	ActionPodEvicted        ActionType = "PodEvicted"
	ActionLeaderFenced      ActionType = "LeaderFenced"
	ActionDeposedPodDeleted ActionType = "DeposedPodDeleted"
)

// Action is one change that LeaseGuard made.
type Action struct {
	// Time is when it was made.
	Time metav1.Time `json:"time"`
	// Type says what was done.
	Type ActionType `json:"type"`
	// Object is what it was done to, as Kind/namespace/name.
	Object string `json:"object"`
	// Message says why.
	Message string `json:"message"`
}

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
}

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
	// RandomName is true if the identity contains the pod's generated name, so that no process outside the pod can have it.
	// +optional
	RandomName bool `json:"randomName,omitempty"`
	// OutlivedExits counts the container's exits after which the holder still renewed. They were exits of earlier processes.
	// +optional
	OutlivedExits int32 `json:"outlivedExits,omitempty"`
	// LoggedAcquisition is true if the container's log says that it acquired the Lease.
	// It is read only where another process could have the same hostname.
	// +optional
	LoggedAcquisition bool `json:"loggedAcquisition,omitempty"`
	// Fenceable is true of a stretched pod that removing stops from writing to the cluster: it signs in with its projected
	// token alone, a ReplicaSet owns it, and it has no persistent volume. See spec.sideEffects.
	// +optional
	Fenceable bool `json:"fenceable,omitempty"`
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

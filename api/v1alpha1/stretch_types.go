package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// StretchSpec sets when and how the lease duration and the renew deadline are lengthened.
// +kubebuilder:validation:XValidation:rule="!has(self.renewDeadline) || duration(self.leaseDuration) > duration(self.renewDeadline)",message="must be shorter than leaseDuration",fieldPath=".renewDeadline"
type StretchSpec struct {
	// Method is Settings to use the controller's own flags or environment, Bridge to inject a sidecar that
	// renews the Lease for a controller that has no such settings, or None never to stretch.
	// +kubebuilder:default=Settings
	// +optional
	Method StretchMethod `json:"method,omitempty"`

	// LeaseDuration is the stretched lease duration: how long standbys wait for a leader that has stopped renewing.
	// +kubebuilder:default="137s"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s') && duration(self) <= duration('1h')",message="must be between 10s and 1h"
	// +optional
	LeaseDuration Duration `json:"leaseDuration,omitempty"`

	// RenewDeadline is the stretched renew deadline: the longest API stall that the leader survives.
	// The default is 65s, or 107s where a profile knows that the controller never releases its lock.
	// It is lowered as far as needed for a leader that is cut off to stop before its lease ends.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('3s')",message="must be at least 3s"
	// +optional
	RenewDeadline Duration `json:"renewDeadline,omitempty"`

	// AfterTimeouts is how many losses of leadership to a timeout, within window, start a stretch.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10
	// +optional
	AfterTimeouts int32 `json:"afterTimeouts,omitempty"`

	// Window is how long a timeout counts toward afterTimeouts.
	// +kubebuilder:default="72h"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s')",message="must be at least 10s"
	// +optional
	Window Duration `json:"window,omitempty"`

	// RelaxAfter undoes the stretch once this long has passed with no gap in renewals that the
	// original deadline would not have survived.
	// +kubebuilder:default="168h"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s')",message="must be at least 10s"
	// +optional
	RelaxAfter Duration `json:"relaxAfter,omitempty"`

	// Pinned stretches the controller now and for as long as it is set, whether or not it has timed out.
	// +optional
	Pinned bool `json:"pinned,omitempty"`

	// Knobs names the flags or environment variables that set the controller's timings. It is not needed where the pod already
	// carries a --leader-elect-* or --leader-election-* timing flag.
	// +optional
	Knobs *Knobs `json:"knobs,omitempty"`

	// Standbys says how an unstretched pod behaves beside a stretched leader. Every rollout has both for a while.
	// HonorRecordedDuration states that it waits as long as the Lease says, as client-go does from v0.27.
	// AcceptTwoLeaderRisk stretches although it may not: then a leader that stalls during a rollout can
	// overlap with its successor. Unset, LeaseGuard stretches only where it can tell that this is safe.
	// +optional
	Standbys StandbyPolicy `json:"standbys,omitempty"`

	// MaxBootstrapTokenTTL is for Cluster API's kubeadm bootstrap controller. Set, it makes LeaseGuard watch
	// Machines, and double --bootstrap-token-ttl, up to this ceiling, when a token expires before its Machine
	// has joined. A longer TTL lengthens the life of a credential.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s') && duration(self) <= duration('24h')",message="must be between 10s and 24h"
	// +optional
	MaxBootstrapTokenTTL Duration `json:"maxBootstrapTokenTTL,omitempty"`
}

// StretchMethod is how deadlines are lengthened.
// +kubebuilder:validation:Enum=Settings;Bridge;None
type StretchMethod string

// The methods.
const (
	MethodSettings StretchMethod = "Settings"
	MethodBridge   StretchMethod = "Bridge"
	MethodNone     StretchMethod = "None"
)

// StandbyPolicy is the user's word on how standbys behave.
// +kubebuilder:validation:Enum=HonorRecordedDuration;AcceptTwoLeaderRisk
type StandbyPolicy string

// The standby policies.
const (
	StandbysHonorRecord StandbyPolicy = "HonorRecordedDuration"
	StandbysAcceptRisk  StandbyPolicy = "AcceptTwoLeaderRisk"
)

// Knobs names the flags or environment variables that set a controller's timings.
// +kubebuilder:validation:XValidation:rule="self.leaseDuration != self.renewDeadline",message="must differ from leaseDuration",fieldPath=".renewDeadline"
type Knobs struct {
	// LeaseDuration sets the lease duration, for example --leader-elect-lease-duration.
	LeaseDuration KnobName `json:"leaseDuration"`

	// RenewDeadline sets the renew deadline, for example --leader-elect-renew-deadline.
	RenewDeadline KnobName `json:"renewDeadline"`

	// RetryPeriod sets the retry period. It is read and never changed.
	// +optional
	RetryPeriod KnobName `json:"retryPeriod,omitempty"`

	// Format is how the values are written: Duration (137s), Seconds (137) or Milliseconds (137000).
	// +kubebuilder:default=Duration
	// +optional
	Format KnobFormat `json:"format,omitempty"`
}

// KnobName is a flag with its dashes, or the name of an environment variable.
// +kubebuilder:validation:MaxLength=100
// +kubebuilder:validation:Pattern=`^(--?[A-Za-z][-A-Za-z0-9_.]*|[A-Za-z][A-Za-z0-9]*_[A-Za-z0-9_]*)$`
type KnobName string

// KnobFormat is how a knob's value is written.
// +kubebuilder:validation:Enum=Duration;Seconds;Milliseconds
type KnobFormat string

// The formats.
const (
	FormatDuration     KnobFormat = "Duration"
	FormatSeconds      KnobFormat = "Seconds"
	FormatMilliseconds KnobFormat = "Milliseconds"
)

// StretchPhase is a step in the life of a stretch.
type StretchPhase string

// The phases. A target that is not stretched has none.
const (
	PhaseApplying StretchPhase = "Applying"
	PhaseInForce  StretchPhase = "InForce"
	PhaseUndoing  StretchPhase = "Undoing"
)

// StretchBasis is why unstretched pods are safe beside a stretched leader.
type StretchBasis string

// The bases.
const (
	BasisDeclared     StretchBasis = "Declared"
	BasisProfile      StretchBasis = "Profile"
	BasisLogWording   StretchBasis = "LogWording"
	BasisSinglePod    StretchBasis = "SinglePod"
	BasisRiskAccepted StretchBasis = "RiskAccepted"
	BasisNone         StretchBasis = "None"
)

// StretchStatus is what a stretch must remember across restarts of LeaseGuard.
type StretchStatus struct {
	// Phase is Applying, InForce or Undoing. It is recorded before the workload is changed.
	// +optional
	Phase StretchPhase `json:"phase,omitempty"`

	// Since is when the phase began.
	// +optional
	Since metav1.Time `json:"since,omitzero"`

	// VerifyingSince is when the rollout's deadline began to run. It is absent while the rollout waits
	// for something unrelated to the stretch, such as a lost node, an image or the scheduler.
	// +optional
	VerifyingSince metav1.Time `json:"verifyingSince,omitzero"`

	// Setting is the value of the annotation leaseguard.io/stretch on the pod template.
	// +optional
	Setting string `json:"setting,omitempty"`

	// Revision is a hash of the images, flags and environment that the setting was worked out for.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Basis is how LeaseGuard knows that an unstretched pod will not take over from a stretched leader too early:
	// Declared or RiskAccepted (spec.stretch.standbys), Profile, LogWording (the image's log) or SinglePod
	// (two pods never run at once). If it becomes None, the stretch is undone.
	// +optional
	Basis StretchBasis `json:"basis,omitempty"`

	// LoggedImages are the images in the pod template whose log has shown a client that waits
	// the recorded lease duration. They are forgotten when the stretch ends.
	// +listType=atomic
	// +optional
	LoggedImages []string `json:"loggedImages,omitempty"`

	// Interim is the annotation during the first of the two rollouts that undo a stretch whose basis is None.
	// Its pods wait for the long lease duration as standbys, and have their original renew deadline as leaders.
	// +optional
	Interim string `json:"interim,omitempty"`

	// UndoReason is why the stretch is being undone.
	// +optional
	UndoReason string `json:"undoReason,omitempty"`

	// Written identifies the version of the workload that this phase's change produced.
	// It is absent until that change is made.
	// +optional
	Written *WorkloadVersion `json:"written,omitempty"`

	// Original holds each lock's timings from before the stretch.
	// +listType=atomic
	// +optional
	Original []OriginalTimings `json:"original,omitempty"`

	// LastNeeded is the last time that the original deadline would not have been enough.
	// It is absent from a stretch that no timeout caused.
	// +optional
	LastNeeded metav1.Time `json:"lastNeeded,omitzero"`

	// StallsSurvived counts the gaps in renewals that were longer than the original renew deadline, and that the leader survived.
	// +optional
	StallsSurvived int32 `json:"stallsSurvived,omitempty"`

	// LastStall is the latest stall that the leader survived.
	// +optional
	LastStall *Stall `json:"lastStall,omitempty"`

	// Until is the guard's annotation leaseguard.io/stretch-until, as LeaseGuard last read it. While the two differ,
	// the Stretched condition does not describe that window.
	// +optional
	Until metav1.Time `json:"until,omitzero"`

	// CountFrom is when a stretch was last undone for being no longer needed, or the time in the guard's
	// annotation leaseguard.io/relax. Earlier timeouts no longer count.
	// +optional
	CountFrom metav1.Time `json:"countFrom,omitzero"`

	// Rejected lists settings that were rolled back. None is tried again on the same revision.
	// +kubebuilder:validation:MaxItems=5
	// +listType=atomic
	// +optional
	Rejected []RejectedSetting `json:"rejected,omitempty"`

	// Reverts counts how often someone else removed the label leaseguard.io/stretched from the pod template. A change to the guard's spec resets it.
	// +optional
	Reverts int32 `json:"reverts,omitempty"`

	// Replacements counts the pods replaced in a row because they started without the stretch while LeaseGuard's webhook was down.
	// +optional
	Replacements int32 `json:"replacements,omitempty"`

	// LastReplacement is when the last such pod was replaced.
	// +optional
	LastReplacement metav1.Time `json:"lastReplacement,omitzero"`
}

// Stall is a gap in a leader's renewals.
type Stall struct {
	// Ended is when renewals resumed.
	Ended metav1.Time `json:"ended"`
	// Length is how long the gap was.
	Length metav1.Duration `json:"length"`
}

// WorkloadVersion identifies one version of a workload's spec.
type WorkloadVersion struct {
	// UID is the workload's UID.
	UID types.UID `json:"uid"`
	// Generation is the workload's generation.
	Generation int64 `json:"generation"`
}

// OriginalTimings is how a lock was timed before a stretch.
type OriginalTimings struct {
	// Lock is the lock, as Kind/namespace/name.
	Lock string `json:"lock"`
	// LeaseDuration is the duration that the lock recorded.
	LeaseDuration metav1.Duration `json:"leaseDuration"`
	// RetryPeriod is the time between its renewals.
	RetryPeriod metav1.Duration `json:"retryPeriod"`
}

// RejectedSetting is a stretch that failed.
type RejectedSetting struct {
	// Setting is the annotation that was tried.
	Setting string `json:"setting"`
	// Revision is the hash of what it was tried on.
	Revision string `json:"revision"`
	// Why says how it failed.
	Why string `json:"why"`
}

// BootstrapTokenStatus is what LeaseGuard remembers about Cluster API's bootstrap tokens.
type BootstrapTokenStatus struct {
	// Raise is present while a longer TTL is wanted.
	// +optional
	Raise *TTLRaise `json:"raise,omitempty"`

	// Expired lists the Machines whose token expired before they joined, until they are replaced.
	// +kubebuilder:validation:MaxItems=50
	// +listType=atomic
	// +optional
	Expired []ExpiredToken `json:"expired,omitempty"`
}

// TTLRaise is a decision to lengthen the TTL of bootstrap tokens.
type TTLRaise struct {
	// From is the TTL of the tokens written before Time.
	From metav1.Duration `json:"from"`
	// To is the TTL that is wanted.
	To metav1.Duration `json:"to"`
	// Time is when it was decided.
	Time metav1.Time `json:"time"`
	// LastNeeded is the last time that a joining Machine outlasted the controller's own TTL.
	LastNeeded metav1.Time `json:"lastNeeded"`
}

// ExpiredToken names a Machine that can no longer join.
type ExpiredToken struct {
	// Namespace is the Machine's namespace.
	Namespace string `json:"namespace"`
	// Name is the Machine's name.
	Name string `json:"name"`
	// UID is the Machine's UID.
	UID types.UID `json:"uid"`
	// Why says how it is known that the token was not refreshed.
	Why string `json:"why"`
}

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Finding is one thing that is wrong with an election, or worth knowing about it.
type Finding struct {
	// Reason names the cause.
	Reason FindingReason `json:"reason"`

	// Severity is Critical when nobody leads, Warning when leadership is at risk, else Info.
	Severity Severity `json:"severity"`

	// Message gives the cause in one line.
	Message string `json:"message"`

	// LastOccurred is set if the finding only explains past losses of leadership, and is the time of the latest.
	// Such a finding stays for spec.stabilityWindow, although its cause may be gone.
	// +optional
	LastOccurred metav1.Time `json:"lastOccurred,omitzero"`

	// Evidence lists what was seen.
	// +kubebuilder:validation:MaxItems=6
	// +listType=atomic
	// +optional
	Evidence []string `json:"evidence,omitempty"`

	// Remedy says what to do.
	// +optional
	Remedy Remedy `json:"remedy,omitzero"`
}

// Remedy is a fix, for a person to apply under their own credentials.
type Remedy struct {
	// Summary describes the fix.
	// +optional
	Summary string `json:"summary,omitempty"`

	// Command is a shell command that applies the fix or takes the next step toward it.
	// +optional
	Command string `json:"command,omitempty"`

	// Manifest is YAML for `kubectl apply -f -`.
	// +optional
	Manifest string `json:"manifest,omitempty"`
}

// Severity ranks findings.
// +kubebuilder:validation:Enum=Info;Warning;Critical
type Severity string

// The severities.
const (
	SeverityInfo     Severity = "Info"
	SeverityWarning  Severity = "Warning"
	SeverityCritical Severity = "Critical"
)

// Rank orders severities: the worse, the higher.
func (s Severity) Rank() int {
	switch s {
	case SeverityCritical:
		return 3
	case SeverityWarning:
		return 2
	case SeverityInfo:
		return 1
	}
	return 0
}

// FindingReason names a cause of a failed election.
type FindingReason string

// The causes.
const (
	ReasonAPITimeout            FindingReason = "APITimeout"
	ReasonControlPlaneStall     FindingReason = "ControlPlaneStall"
	ReasonAPIUnreachable        FindingReason = "APIUnreachable"
	ReasonSingleReplicaElection FindingReason = "SingleReplicaElection"
	ReasonForbidden             FindingReason = "Forbidden"
	ReasonPlatformDenied        FindingReason = "PlatformDenied"
	ReasonUnauthorized          FindingReason = "Unauthorized"
	ReasonClientThrottled       FindingReason = "ClientThrottled"
	ReasonWebhookInterference   FindingReason = "WebhookInterference"
	ReasonNamespaceMissing      FindingReason = "NamespaceMissing"
	ReasonInvalidTimings        FindingReason = "InvalidTimings"
	ReasonInvalidLock           FindingReason = "InvalidLock"
	ReasonLockNotFound          FindingReason = "LockNotFound"
	ReasonTooManyLocks          FindingReason = "TooManyLocks"
	ReasonLockContended         FindingReason = "LockContended"
	ReasonDatastoreFull         FindingReason = "DatastoreFull"
	ReasonAPIServerFailing      FindingReason = "APIServerFailing"
	ReasonNodeLost              FindingReason = "NodeLost"
	ReasonLeaderSilent          FindingReason = "LeaderSilent"
	ReasonWaitingForExpiry      FindingReason = "WaitingForExpiry"
	ReasonNoCandidates          FindingReason = "NoCandidates"
	ReasonOrphanedLock          FindingReason = "OrphanedLock"
	ReasonHolderUnverifiable    FindingReason = "HolderUnverifiable"
	ReasonLeaderless            FindingReason = "Leaderless"
	ReasonForeignHolder         FindingReason = "ForeignHolder"
	ReasonRolloutDeadlock       FindingReason = "RolloutDeadlock"
	ReasonProbeKillsCandidate   FindingReason = "ProbeKillsCandidate"
	ReasonBootstrapTokenExpired FindingReason = "BootstrapTokenExpired" //nolint:gosec // A reason, not a credential.
)

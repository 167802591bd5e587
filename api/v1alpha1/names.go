package v1alpha1

// Annotations that users set on a guard.
const (
	// PausedAnnotation freezes every action, unless its value is "false". Diagnosis goes on.
	PausedAnnotation = "leaseguard.io/paused"
	// StretchUntilAnnotation holds an RFC 3339 time until which the target is stretched, losses or not.
	StretchUntilAnnotation = "leaseguard.io/stretch-until"
	// WindowsAnnotation is the plugin's record of who has asked for a stretch, and until when. LeaseGuard does not read it.
	WindowsAnnotation = "leaseguard.io/windows"
	// RelaxAnnotation holds an RFC 3339 time. The timeouts and stalls until then neither start nor keep a stretch.
	RelaxAnnotation = "leaseguard.io/relax"
)

// All that LeaseGuard writes on a workload's pod template.
const (
	// StretchedLabel, set to "true", sends the workload's new pods to the webhook.
	StretchedLabel = "leaseguard.io/stretched"
	// StretchAnnotation tells the webhook which timings to set.
	StretchAnnotation = "leaseguard.io/stretch"
)

// The names that policies use.
const (
	// IgnoreAnnotation, on a workload or its pod template, keeps every policy off it, unless its value is "false".
	IgnoreAnnotation = "leaseguard.io/ignore"
	// PolicyLabel names the policy that keeps a guard.
	PolicyLabel = "leaseguard.io/policy"
	// TemplateAnnotation holds the template that a guard was last given, so that a field that leaves it can be unset.
	TemplateAnnotation = "leaseguard.io/template"
)

// UndoFinalizer keeps a guard until its stretch is undone. Only a guard that stretches carries it.
const UndoFinalizer = "leaseguard.io/undo-stretch"

// Condition types.
const (
	ConditionReady          = "Ready"
	ConditionLeaderElected  = "LeaderElected"
	ConditionElectionStable = "ElectionStable"
	ConditionStretched      = "Stretched"
)

// Reasons of the Ready condition.
const (
	ReadyGuarding          = "Guarding"
	ReadyObserving         = "Observing"
	ReadyPaused            = "Paused"
	ReadyTargetNotFound    = "TargetNotFound"
	ReadyContainerNotFound = "ContainerNotFound"
	ReadyLockNotFound      = "LockNotFound"
	ReadyNoLocks           = "NoLocks"
	ReadyInvalidSpec       = "InvalidSpec"
	ReadyPermissionDenied  = "PermissionDenied"
	ReadyConflict          = "Conflict"
)

// Reasons of LeaderElected and ElectionStable where no finding supplies one.
const (
	ElectionHeld           = "Held"
	ElectionNoLeaderNeeded = "NoLeaderNeeded"
	ElectionElecting       = "Electing"
	ElectionNoCandidates   = "NoCandidates"
	ElectionStable         = "Stable"
	// ElectionNotObserved goes with status Unknown, on any condition.
	ElectionNotObserved = "NotObserved"
)

// Reasons of the Stretched condition.
const (
	StretchedInForce    = "InForce"
	StretchedNotNeeded  = "NotNeeded"
	StretchedInProgress = "InProgress"
	StretchedNoKnob     = "NoKnob"
	StretchedRolledBack = "RolledBack"
	// StretchedWaiting ends by itself, and StretchedBlocked only when somebody changes something.
	StretchedWaiting = "Waiting"
	StretchedBlocked = "Blocked"
)

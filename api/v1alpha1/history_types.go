package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MaxEpisodes bounds History.Episodes.
const MaxEpisodes = 32

// History is what a timeline needs beyond the latest terms, losses and actions. It covers up to 14 days.
type History struct {
	// Since is when the record begins. It says nothing about earlier times.
	// +optional
	Since metav1.Time `json:"since,omitzero"`

	// ClosestCall is the gap in renewals that came nearest to ending a term, among those that did not.
	// +optional
	ClosestCall *ClosestCall `json:"closestCall,omitempty"`

	// Episodes are stalls and times without a leader, and the terms, losses and actions that have left their own lists, oldest first.
	// Episodes of one type are merged when there are too many, and keep their count and total length.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Episodes []Episode `json:"episodes,omitempty"`
}

// ClosestCall is a gap in renewals that a leader survived.
type ClosestCall struct {
	// Ended is when renewals resumed.
	Ended metav1.Time `json:"ended"`
	// Gap is the time between the two renewals.
	Gap metav1.Duration `json:"gap"`
	// Limit is the gap at which the leader gives up: its retry period and its renew deadline. It is absent if that is not known.
	// +optional
	Limit *metav1.Duration `json:"limit,omitempty"`
	// Stretched is true if the leader was stretched.
	// +optional
	Stretched bool `json:"stretched,omitempty"`
}

// EpisodeType is one of the constants below, or an ActionType.
type EpisodeType string

// The types of episode.
const (
	EpisodeAPIStall          EpisodeType = "APIStall"
	EpisodeSurvived          EpisodeType = "Survived"
	EpisodeSurvivedStretched EpisodeType = "SurvivedStretched"
	EpisodeKeptLeading       EpisodeType = "KeptLeading"
	EpisodeNoLeader          EpisodeType = "NoLeader"
	EpisodeNoLeaderNeeded    EpisodeType = "NoLeaderNeeded"
	EpisodeNotObserved       EpisodeType = "NotObserved"
	EpisodeNewLeader         EpisodeType = "NewLeader"
	EpisodeLost              EpisodeType = "Lost"
)

// Episode is something that happened once, or several times between two instants.
type Episode struct {
	// Type is APIStall (LeaseGuard's own calls went unanswered), Survived or SurvivedStretched (the leader did not renew,
	// and then went on), KeptLeading (it led before and after an APIStall that hid its renewals), NoLeader, NoLeaderNeeded,
	// NotObserved (LeaseGuard was not running, or could not tell), NewLeader, Lost, or the type of an action.
	Type EpisodeType `json:"type"`
	// Cause is that of a Lost episode.
	// +optional
	Cause LossCause `json:"cause,omitempty"`
	// From is when it began.
	From metav1.Time `json:"from"`
	// To is when it ended. It is absent for an instant, and while no leader is needed.
	// +optional
	To metav1.Time `json:"to,omitzero"`
	// Count is how many times it happened, if more than once.
	// +optional
	Count int32 `json:"count,omitempty"`
	// Total is how long those times lasted together.
	// +optional
	Total *metav1.Duration `json:"total,omitempty"`
}

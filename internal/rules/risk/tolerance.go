package risk

import (
	"cmp"
	"math"
	"time"

	"leaseguard.io/leaseguard/internal/bridge/ledger"
	"leaseguard.io/leaseguard/internal/model/knob"
)

// Tolerance is what a stall of the API server does to a leader. Between the two lengths, the outcome depends on
// when in its renewal cycle the stall begins. A length that is not known is absent.
type Tolerance struct {
	// SurvivesSeconds is the longest stall that it surely survives.
	SurvivesSeconds *int32 `json:"survivesSeconds,omitempty"`
	// EndsSeconds is the shortest stall that surely ends its leadership.
	EndsSeconds *int32 `json:"endsSeconds,omitempty"`
	// Unlimited means that it has no deadline.
	Unlimited bool `json:"unlimited,omitempty"`
	// Rejoins means that its process is known not to exit when it loses leadership.
	Rejoins bool `json:"rejoins,omitempty"`
	// Unknown says why SurvivesSeconds is not known.
	Unknown string `json:"unknown,omitempty"`
}

// Outcome is what a stall of one length does.
type Outcome string

// The outcomes.
const (
	Survives Outcome = "Survives"
	Ends     Outcome = "Ends"
	// MayEnd depends on when the stall begins.
	MayEnd         Outcome = "MayEnd"
	UnknownOutcome Outcome = "Unknown"
)

// In predicts a stall of this length.
func (t Tolerance) In(stall time.Duration) Outcome {
	switch {
	case t.Unlimited || t.SurvivesSeconds != nil && stall <= duration(*t.SurvivesSeconds):
		return Survives
	case t.EndsSeconds != nil && stall >= duration(*t.EndsSeconds):
		return Ends
	case t.SurvivesSeconds == nil:
		return UnknownOutcome
	}
	return MayEnd
}

// Compare orders the weakest first. Where only the stall that ends it is known, that stands in.
func (t Tolerance) Compare(other Tolerance) int {
	rank := func(t Tolerance) int32 {
		if t.Unlimited {
			return math.MaxInt32
		}
		return *cmp.Or(t.SurvivesSeconds, t.EndsSeconds, new(int32(math.MaxInt32-1)))
	}
	return cmp.Compare(rank(t), rank(other))
}

// weaker is the tolerance of a controller that needs both leaders.
func (t Tolerance) weaker(other Tolerance) Tolerance {
	if t.Unlimited {
		return other
	} else if other.Unlimited {
		return t
	}
	both := Tolerance{Unknown: cmp.Or(t.Unknown, other.Unknown), EndsSeconds: t.EndsSeconds, Rejoins: t.Rejoins && other.Rejoins}
	if t.EndsSeconds == nil || other.EndsSeconds != nil && *other.EndsSeconds < *t.EndsSeconds {
		both.EndsSeconds = other.EndsSeconds
	}
	if both.Unknown == "" {
		both.SurvivesSeconds = new(min(*t.SurvivesSeconds, *other.SurvivesSeconds))
	}
	return both
}

// callTime allows for the call that a stall interrupts, and for those of the renewal that follows it.
const callTime = time.Second

// longestRetry is the retry period, or else the longest that client-go accepts beside the known timings.
func longestRetry(t knob.Timings) time.Duration {
	return cmp.Or(t.Retry, cmp.Or(t.Renew, t.Lease)*10/12)
}

// survived follows client-go. A stall may begin just as a renewal does, whose deadline then runs, and may end just after
// a try has failed, a retry period before the next. That try must also come before the lease, which began a retry period earlier, is over.
func survived(t knob.Timings) time.Duration {
	return max(0, min(t.Renew-t.Retry, t.Lease-2*t.Retry)-callTime)
}

// fatal also follows client-go, whose next renewal begins at most a retry period into a stall. A renew deadline is shorter than the lease.
func fatal(t knob.Timings) time.Duration { return longestRetry(t) + cmp.Or(t.Renew, t.Lease) }

// BehindBridge is for a controller with these timings of its own. The bridge's cover runs from the last renewal, up to a
// retry period before the stall. The controller's own deadline runs only after it.
func BehindBridge(own knob.Timings, recorded time.Duration) (survives, ends time.Duration) {
	least, most := ledger.Cover(recorded, own.Lease)
	return max(0, least-longestRetry(own)-callTime), most + callTime + fatal(own)
}

func duration(seconds int32) time.Duration { return time.Duration(seconds) * time.Second }

func roundDown(d time.Duration) *int32 { return new(knob.Seconds(d)) }

func roundUp(d time.Duration) *int32 { return roundDown(d + time.Second - 1) }

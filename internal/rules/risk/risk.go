// Package risk predicts what a stall of the API server, a crash and a lost node would do to a controller. It does no I/O.
package risk

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/loss"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// Assessment is the risk of one controller.
type Assessment struct {
	Guard Guarding `json:"guard"`
	Exposure
	Stretch Option `json:"stretch"`
	// Margin is absent unless an operator has kept a record.
	Margin *Margin `json:"margin,omitempty"`
}

// Margin is how close a controller has come to its deadline.
type Margin struct {
	// Since is when the record begins.
	Since metav1.Time `json:"since"`
	// ClosestCall is absent if no gap in renewals was long enough to be recorded.
	ClosestCall *v1alpha1.ClosestCall `json:"closestCall,omitempty"`
	// Unwatched is the longest time in which it led through a stall that hid its renewals, if that exceeds the closest call.
	Unwatched metav1.Duration `json:"unwatched,omitzero"`
	// Timeouts counts the recent stalls that it did not survive.
	Timeouts int `json:"timeouts"`
}

func marginOf(status *v1alpha1.LeaseGuardStatus) *Margin {
	if status.History.Since.IsZero() {
		return nil
	}
	margin := &Margin{Since: status.History.Since, ClosestCall: status.History.ClosestCall}
	for _, e := range status.History.Episodes {
		if e.Type == v1alpha1.EpisodeKeptLeading && (margin.ClosestCall == nil || e.Length() > margin.ClosestCall.Gap.Duration) {
			margin.Unwatched.Duration = max(margin.Unwatched.Duration, e.Length())
		}
	}
	for _, lost := range status.Losses {
		if loss.IsStall(lost) {
			margin.Timeouts++
		}
	}
	return margin
}

// Exposure is what each fault does. Of a controller with several locks, it is the worst.
type Exposure struct {
	Stall    Tolerance `json:"stall"`
	Crash    Failover  `json:"crash"`
	LostNode Failover  `json:"lostNode"`
}

// Guarding is what LeaseGuard does for a controller.
type Guarding string

// The ways.
const (
	Unguarded Guarding = "None"
	Guarded   Guarding = v1alpha1.ReadyGuarding
	Observing Guarding = v1alpha1.ReadyObserving
	Paused    Guarding = v1alpha1.ReadyPaused
	NotReady  Guarding = "NotReady"
	// Stale is a guard whose operator is not running.
	Stale Guarding = "Stale"
)

// GuardingOf reads a stored guard. A pause counts from the moment that it is set, and a resume once the operator has seen it.
func GuardingOf(guard *v1alpha1.LeaseGuard, stale bool) Guarding {
	ready := meta.FindStatusCondition(guard.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case stale:
		return Stale
	case guard.Paused():
		return Paused
	case guard.Spec.Mode == v1alpha1.ModeObserve:
		return Observing
	case ready == nil || ready.Status != metav1.ConditionTrue || guard.DeletionTimestamp != nil:
		return NotReady
	}
	return Guarding(ready.Reason)
}

// Option is whether and how a controller could be stretched.
type Option struct {
	Way Way `json:"way"`
	// Needs names the fields of the guard that must be set first.
	Needs []string `json:"needs,omitempty"`
	// Result is the risk once it is stretched, under a guard that acts.
	Result  *Exposure `json:"result,omitempty"`
	Message string    `json:"message"`
}

// Way is how a controller could be stretched.
type Way string

// The ways.
const (
	BySettings Way = Way(v1alpha1.MethodSettings)
	ByBridge   Way = Way(v1alpha1.MethodBridge)
	ByHand     Way = "ByHand"
	InForce    Way = v1alpha1.StretchedInForce
	NotNeeded  Way = v1alpha1.StretchedNotNeeded
	Refused    Way = "Refused"
	UnknownWay Way = "Unknown"
)

// Unknown is the assessment of a controller that could not be looked at.
func Unknown(guard Guarding, why string) *Assessment {
	return &Assessment{Guard: guard, Stall: Tolerance{Unknown: why}, Stretch: Option{Way: UnknownWay, Message: sentence(why)}}
}

// Assess returns nil for a controller that needs no leader.
func Assess(s *snapshot.Snapshot, guard Guarding) *Assessment {
	s = withOwnAccess(s)
	var leaders []leader
	for _, e := range s.Elections {
		if e.State != snapshot.Idle {
			leaders = append(leaders, presentLeader(s, e, guard == Guarded))
		}
	}
	if len(leaders) == 0 {
		return nil
	}
	return &Assessment{Guard: guard, Exposure: exposureOf(leaders), Stretch: optionOf(s, leaders), Margin: marginOf(&s.Guard.Status)}
}

// withOwnAccess notes that a target may update the locks that it holds, which only a guard's operator would otherwise check.
func withOwnAccess(s *snapshot.Snapshot) *snapshot.Snapshot {
	view := *s
	view.Evidence.Access = map[lock.Key]snapshot.Access{}
	for _, e := range s.Elections {
		if e.Leader() != nil && len(s.Guard.Status.Locks) == 0 && !snapshot.HasOwnCredentials(&e.Leader().Spec) {
			view.Evidence.Access[e.Key] = snapshot.Access{}
		}
	}
	maps.Copy(view.Evidence.Access, s.Evidence.Access)
	return &view
}

func exposureOf(leaders []leader) Exposure {
	worst := Exposure{Stall: Tolerance{Unlimited: true}, Crash: Failover{Seconds: roundUp(0)}, LostNode: Failover{Seconds: roundUp(0)}}
	for _, l := range leaders {
		worst = Exposure{Stall: worst.Stall.weaker(l.tolerance()), Crash: worst.Crash.longer(l.crash()), LostNode: worst.LostNode.longer(l.lostNode())}
	}
	return worst
}

// The fields that an Option may need.
const (
	NeedsMethod   = "spec.stretch.method"
	NeedsStandbys = "spec.stretch.standbys"
)

// optionOf tries the guard's own method, and the bridge where there are no settings to change.
func optionOf(s *snapshot.Snapshot, leaders []leader) Option {
	stretched := meta.FindStatusCondition(s.Guard.Status.Conditions, v1alpha1.ConditionStretched)
	if stretched != nil && stretched.Status == metav1.ConditionTrue && slices.ContainsFunc(s.ActivePods(), workload.Stretched) {
		if setting, _ := stretch.Decode(s.Guard.Status.Stretch.Setting); slices.ContainsFunc(leaders, func(l leader) bool { return setting.LeaseOf(l.e.Container) > 0 }) {
			return Option{Way: InForce, Message: stretched.Message}
		}
	}
	asked, method := s.Guard.Spec.Stretch.Method, v1alpha1.MethodSettings
	if asked == v1alpha1.MethodBridge {
		method = asked
	}
	preview := stretch.PreviewWith(s, method)
	if preview.ByHand {
		if bridge := stretch.PreviewWith(s, v1alpha1.MethodBridge); bridge.Refusal == "" || bridge.NeedsStandbys {
			preview, method = bridge, v1alpha1.MethodBridge
		}
	}
	switch {
	case preview.LongEnough:
		return Option{Way: NotNeeded, Message: sentence(preview.Refusal)}
	case preview.ByHand:
		return Option{Way: ByHand, Message: sentence(preview.Refusal)}
	case preview.Refusal != "" && !preview.NeedsStandbys:
		return Option{Way: Refused, Message: sentence(preview.Refusal)}
	}
	option := Option{Way: Way(method), Message: fmt.Sprintf("LeaseGuard can set %s.", preview.Setting)}
	if asked == v1alpha1.MethodNone || method == v1alpha1.MethodBridge && asked != method {
		option.Needs, option.Message = append(option.Needs, NeedsMethod), fmt.Sprintf("With %s: %s, %s", NeedsMethod, method, option.Message)
	}
	if preview.NeedsStandbys {
		option.Needs, option.Message = append(option.Needs, NeedsStandbys), option.Message+" But "+strings.TrimSuffix(preview.Refusal, ".")+"."
	}
	planned := make([]leader, len(leaders))
	for i, l := range leaders {
		planned[i] = l.under(preview.Setting)
	}
	option.Result, option.Message = new(exposureOf(planned)), option.Message+preview.Cost
	return option
}

func sentence(clause string) string {
	return strings.ToUpper(clause[:1]) + strings.TrimSuffix(clause[1:], ".") + "."
}

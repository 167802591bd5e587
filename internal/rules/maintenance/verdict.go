package maintenance

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/risk"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// Target is what is known of one guard and its controller.
type Target struct {
	Guard *v1alpha1.LeaseGuard
	// Stopped says what shows that the guard's operator is not running, if anything does.
	Stopped string
	// Looked means that its pods and locks were read live. Snapshot is nil if that failed.
	Looked   bool
	Snapshot *snapshot.Snapshot
	Now      time.Time
}

// State is where one guard stands.
type State string

// The states.
const (
	Ready State = "Ready"
	Ended State = "Ended"
	// Kept is a stretch that something else still asks for.
	Kept State = "Kept"
	// WouldBeReady and WouldEnd come of a dry run.
	WouldBeReady State = "WouldBeReady"
	WouldEnd     State = "WouldEnd"
	// Waiting ends by itself. Unverified waits only for a look at the pods and locks.
	Waiting    State = "Waiting"
	Unverified State = "Unverified"
	Observing  State = "Observing"
	Paused     State = "Paused"
	Stale      State = "Stale"
	Failed     State = "Failed"
)

// Good reports whether nothing more is asked of the guard.
func (s State) Good() bool {
	return slices.Contains([]State{Ready, Ended, Kept, WouldBeReady, WouldEnd}, s)
}

// Verdict is a guard's state, and why.
type Verdict struct {
	State State `json:"state"`
	// Stall is what the controller survives, where that was worked out.
	Stall   *risk.Tolerance `json:"stall,omitempty"`
	Message string          `json:"message,omitempty"`
	// MayPass marks a failure that a retry or an election may end within seconds.
	MayPass bool `json:"-"`
}

func verdict(state State, format string, args ...any) *Verdict {
	return &Verdict{State: state, Message: fmt.Sprintf(format, args...)}
}

func (t Target) condition(kind string) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(t.Guard.Status.Conditions, kind), &metav1.Condition{})
}

// Each check below returns nil if it passes.

const unseen = "LeaseGuard has not seen this change yet. If that lasts, check that its operator runs, watches this namespace, and is as new as this plugin."

func (t Target) maintained() *Verdict {
	switch {
	case t.Stopped != "":
		return verdict(Stale, "LeaseGuard is not running. %s", t.Stopped)
	case t.Guard.Status.ObservedGeneration != t.Guard.Generation:
		return verdict(Waiting, unseen)
	}
	return nil
}

func (t Target) acts() *Verdict {
	switch ready := t.condition(v1alpha1.ConditionReady); {
	case t.Guard.Paused():
		return verdict(Paused, "The guard is paused. Remove its annotation %s.", v1alpha1.PausedAnnotation)
	case t.Guard.Spec.Mode == v1alpha1.ModeObserve:
		return verdict(Observing, "The guard only observes. Set spec.mode to Enforce, in its policy if it has one.")
	case ready.Reason == v1alpha1.ReadyPaused:
		return verdict(Waiting, unseen)
	case ready.Reason == v1alpha1.ReadyObserving:
		return verdict(Observing, "%s", ready.Message)
	case ready.Status != metav1.ConditionTrue:
		return verdict(Failed, "The guard does not work: %s", ready.Message)
	}
	return nil
}

// caughtUp passes once the status describes the guard's present window.
func (t Target) caughtUp() *Verdict {
	if until, _ := stretch.Until(t.Guard); !t.Guard.Status.Stretch.Until.Time.Equal(until.Truncate(time.Second)) {
		return verdict(Waiting, unseen)
	}
	return nil
}

// atRest passes while no rollout of LeaseGuard's is under way or due.
func (t Target) atRest() *Verdict {
	phase, stretched := t.Guard.Status.Stretch.Phase, t.condition(v1alpha1.ConditionStretched)
	rolling := phase == v1alpha1.PhaseApplying || phase == v1alpha1.PhaseUndoing
	switch {
	case stretched.Reason == v1alpha1.StretchedBlocked && phase != "":
		return &Verdict{State: Failed, Message: stretched.Message, MayPass: true}
	case rolling || stretched.Reason == v1alpha1.StretchedInProgress || stretched.Reason == v1alpha1.StretchedWaiting:
		return verdict(Waiting, "%s", stretched.Message)
	}
	return nil
}

// leads believes the status first, and then only a look of its own.
func (t Target) leads() *Verdict {
	switch elected := t.condition(v1alpha1.ConditionLeaderElected); {
	case elected.Status == metav1.ConditionFalse && elected.Reason != v1alpha1.ElectionElecting:
		return &Verdict{State: Failed, Message: elected.Message, MayPass: true}
	case elected.Status != metav1.ConditionTrue:
		return verdict(Waiting, "%s", elected.Message)
	}
	if failed := t.seen(); failed != nil {
		return failed
	}
	for _, e := range t.Snapshot.Elections {
		if state := e.ConfirmedState(t.Snapshot.Clock.Now); state != snapshot.Led && state != snapshot.Idle {
			return verdict(Waiting, "%s has no leader that is seen to renew it.", e.Key)
		}
	}
	return nil
}

func (t Target) seen() *Verdict {
	switch {
	case !t.Looked:
		return &Verdict{State: Unverified}
	case t.Snapshot == nil:
		return &Verdict{State: Failed, Message: "Its pods and locks could not be read, so nothing is verified.", MayPass: true}
	}
	return nil
}

// firstOf returns the verdict of the first check that does not pass, or nil.
func firstOf(checks ...func() *Verdict) *Verdict {
	for _, check := range checks {
		if v := check(); v != nil {
			return v
		}
	}
	return nil
}

package stretch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// Options are the operator's settings that affect a stretch.
type Options struct {
	// SettleTime is how long LeaseGuard's own API calls must have been healthy before a rollout starts.
	SettleTime time.Duration
	// NoWebhook and NoBridge say what this install lacks.
	NoWebhook, NoBridge bool
}

// Input is what the other rules concluded.
type Input struct {
	// Losses are all that are remembered, and Timeouts those that count.
	Losses, Timeouts []v1alpha1.Loss
	// ProbeNeedsLeader means that a probe kills standbys.
	ProbeNeedsLeader bool
	// TokenTTL is what the bootstrap token TTL is to be raised to, or zero.
	TokenTTL time.Duration
	// Frozen says why the guard may not act, if it may not.
	Frozen string
}

// Step is the one thing to do next.
type Step int

// The steps.
const (
	Nothing Step = iota
	// Reserve proves that the webhook works and takes a rollout slot, before the intent is recorded.
	Reserve
	// ReserveUndo takes a rollout slot, before the intent to undo is recorded.
	ReserveUndo
	// Label sets the label and the annotation.
	Label
	// Unlabel removes them.
	Unlabel
	// ReplaceMissed evicts a pod that the webhook missed.
	ReplaceMissed
	// DeleteStuck deletes a failed pod that its workload would wait on for ever.
	DeleteStuck
)

// Plan is a decision.
type Plan struct {
	Step Step
	// Setting is what Reserve, Label and ReplaceMissed are about, and Pod what the last two steps remove.
	Setting Setting
	Pod     *corev1.Pod
	// Action and Why describe a step that changes the target.
	Action v1alpha1.ActionType
	Why    string

	// Status holds whether or not the step succeeds. Done replaces it if it does.
	Status, Done v1alpha1.StretchStatus
	Condition    metav1.Condition
}

type planner struct {
	s       *snapshot.Snapshot
	spec    *v1alpha1.StretchSpec
	input   Input
	options Options
	status  v1alpha1.StretchStatus

	// annotation and labelled are the state of the pod template, and revision its hash.
	annotation string
	labelled   bool
	revision   string
	// leftOut says why a part of the stretch that is due is not in the setting.
	leftOut error
}

// Decide returns the next step in the life of a target's stretch.
func Decide(s *snapshot.Snapshot, input Input, options Options) Plan {
	p := &planner{s: s, spec: &s.Guard.Spec.Stretch, input: input, options: options, status: *s.Guard.Status.Stretch.DeepCopy(), revision: revisionOf(s)}
	if s.Workload.Ref.Kind != v1alpha1.KindPod {
		p.annotation, p.labelled = AnnotationOf(&s.Workload.Template.ObjectMeta)
	}
	plan := p.sparingStandbys(p.next())
	if phase := plan.Done.Phase; phase == v1alpha1.PhaseApplying || phase == v1alpha1.PhaseInForce {
		setting, _ := Decode(plan.Done.Setting)
		plan.Condition.Message += p.cost(setting)
	}
	return plan
}

func (p *planner) next() Plan {
	s := p.s
	p.followRequests()
	if s.Guard.Generation != s.Guard.Status.ObservedGeneration {
		p.status.Reverts = 0
	}
	if p.status.Phase == "" {
		// The phase is also cleared from outside, when the workload is deleted.
		forgetBasis(&p.status)
	}
	if p.changeOnItsWay() {
		return p.progress("Waiting for the change to reach %s.", s.Workload.Ref)
	}
	p.followTemplate()
	p.followRevision()
	p.followBasis()
	if p.guardDeleted() && p.onlyObserved() {
		// A guard that only ever observed leaves the stretch as it found it.
		p.status = p.entering("")
	}
	if s.Problem != nil && p.status.Phase != v1alpha1.PhaseUndoing {
		return p.withoutLocks()
	}
	switch p.status.Phase {
	case v1alpha1.PhaseApplying:
		return p.applying()
	case v1alpha1.PhaseInForce:
		return p.inForce()
	case v1alpha1.PhaseUndoing:
		return p.undoing()
	}
	return p.idle()
}

// wantsLabel reports whether the phase is one in which the template carries the setting.
func (p *planner) wantsLabel() bool {
	return p.status.Phase == v1alpha1.PhaseApplying || p.status.Phase == v1alpha1.PhaseInForce
}

// wantedAnnotation is what the template carries until the label comes off.
func (p *planner) wantedAnnotation() string { return cmp.Or(p.status.Interim, p.status.Setting) }

// entering returns the status at the start of a phase.
func (p *planner) entering(phase v1alpha1.StretchPhase) v1alpha1.StretchStatus {
	status := *p.status.DeepCopy()
	status.Phase, status.Since, status.Written, status.Interim = phase, snapshot.Stamp(p.s.Clock.Now), nil, ""
	status.VerifyingSince.Reset()
	if phase == "" {
		status.Setting = ""
		forgetBasis(&status)
	}
	return status
}

func forgetBasis(status *v1alpha1.StretchStatus) {
	status.Basis, status.LoggedImages, status.Interim = "", nil, ""
}

// reentering is entering, for a phase that needs no change to the template.
func (p *planner) reentering(phase v1alpha1.StretchPhase) v1alpha1.StretchStatus {
	status := p.entering(phase)
	status.Written = p.status.Written
	return status
}

func (p *planner) guardDeleted() bool { return p.s.Guard.DeletionTimestamp != nil }

// rejection returns how a setting failed on this revision, if it did.
func (p *planner) rejection(setting string) (why string, rejected bool) {
	i := slices.IndexFunc(p.status.Rejected, func(r v1alpha1.RejectedSetting) bool {
		return r.Revision == p.revision && sameKnobs(r.Setting, setting)
	})
	if i < 0 {
		return "", false
	}
	return p.status.Rejected[i].Why, true
}

// sameKnobs ignores small differences in the knobs' values, which shift with the measured retry period.
func sameKnobs(a, b string) bool {
	const shift = 10 * time.Second
	first, _ := Decode(a)
	second, _ := Decode(b)
	return slices.EqualFunc(first.Containers, second.Containers, func(c, d ContainerSetting) bool {
		return c.Name == d.Name && c.LeaseSeconds == d.LeaseSeconds && slices.Equal(c.Bridged, d.Bridged) &&
			slices.EqualFunc(c.Knobs, d.Knobs, func(v, w Value) bool {
				return v.Name == w.Name && v.Format == w.Format && seconds(v.Seconds-w.Seconds).Abs() <= shift
			})
	})
}

// report is a plan to do nothing.
func (p *planner) report(reason, format string, args ...any) Plan {
	condition := metav1.Condition{Type: v1alpha1.ConditionStretched, Status: metav1.ConditionFalse, Reason: reason, Message: fmt.Sprintf(format, args...)}
	if reason == v1alpha1.StretchedInForce {
		condition.Status = metav1.ConditionTrue
	}
	return Plan{Status: p.status, Done: p.status, Condition: condition}
}

func (p *planner) progress(format string, args ...any) Plan {
	return p.report(v1alpha1.StretchedInProgress, format, args...)
}

func (p *planner) blocked(format string, args ...any) Plan {
	return p.report(v1alpha1.StretchedBlocked, format, args...)
}

// waiting is for what ends by itself, and blocked for what lasts until somebody changes something.
func (p *planner) waiting(format string, args ...any) Plan {
	return p.report(v1alpha1.StretchedWaiting, format, args...)
}

// unsettled says that a rollout must wait for the API server, or returns "".
func (p *planner) unsettled() string {
	if p.s.APIHealthyFor(p.options.SettleTime) {
		return ""
	}
	return fmt.Sprintf("LeaseGuard waits until it has seen the API server healthy for %s", p.options.SettleTime)
}

// Holds reports whether the guard must outlive a deletion, to undo its stretch. Once the
// label is off, a rollout that does not finish keeps the guard only for a while.
func Holds(status *v1alpha1.StretchStatus, clock *snapshot.Clock) bool {
	unlabelled := status.Phase == v1alpha1.PhaseUndoing && status.Written != nil && status.Interim == ""
	return status.Phase != "" && (!unlabelled || !clock.ElapsedOrRequeue(status.Since.Time, progressDeadline))
}

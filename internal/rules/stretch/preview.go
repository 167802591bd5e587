package stretch

import (
	"cmp"
	"errors"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// Preview is what a stretch would be, if it were asked for now.
type Preview struct {
	// Setting is empty if there would be none.
	Setting Setting
	// LongEnough means that none is needed, and ByHand that only a person can make the change.
	LongEnough, ByHand bool
	// Refusal says why there is no setting, or what keeps this one from being made.
	Refusal string
	// LeftOut says why a container that elects is not in the setting.
	LeftOut string
	// NeedsStandbys means that the refusal ends once spec.stretch.standbys is set.
	NeedsStandbys bool
	// Cost is what the setting makes worse, in sentences that each follow a space.
	Cost string
}

// PreviewWith plans a stretch by one method, for a guard that may act.
func PreviewWith(s *snapshot.Snapshot, method v1alpha1.StretchMethod) Preview {
	view := *s
	view.Guard, view.Elections = s.Guard.DeepCopy(), nil
	view.Guard.Spec.Stretch.Pinned, view.Guard.Spec.Stretch.Method = true, method
	for _, e := range s.Elections {
		// A preview does not wait to measure the retry period, and so assumes a long one.
		watched := *e
		watched.History.Began = time.Time{}
		view.Elections = append(view.Elections, &watched)
	}
	p := plannerOf(&view)
	// The bridge has a preview of its own, so advice on settings need not offer it.
	p.options.NoBridge = method != v1alpha1.MethodBridge
	if p.status.Phase == "" {
		p.status.Original = p.measure()
	}
	setting, err := p.desiredLeases()
	if err != nil {
		_, byHand := errors.AsType[noKnobError](err)
		return Preview{LongEnough: errors.Is(err, errNoDeadline) || errors.Is(err, errLongEnough), ByHand: byHand, Refusal: err.Error()}
	}
	preview := Preview{Setting: setting, Refusal: p.refusal(setting), Cost: p.cost(setting)}
	if p.leftOut != nil {
		preview.LeftOut = p.leftOut.Error()
	}
	if why, rejected := p.rejection(setting.Encode()); rejected {
		preview.Refusal = "the stretch was rolled back before: " + why
	} else if !p.mayMix(setting) {
		p.spec.Standbys = v1alpha1.StandbysHonorRecord
		other := p.refusal(setting)
		preview.NeedsStandbys, preview.Refusal = other == "", cmp.Or(other, preview.Refusal)
	}
	return preview
}

// Releasable reports whether a guard that acts would release the lock once its holder has exited.
func Releasable(s *snapshot.Snapshot, e *snapshot.Election) bool {
	p := plannerOf(s)
	return !e.Coordinated && p.neverReleased(e) == "" && p.notReleasedNow(e) == ""
}

func plannerOf(s *snapshot.Snapshot) *planner {
	p := &planner{s: s, spec: &s.Guard.Spec.Stretch, input: Input{Losses: s.Guard.Status.Losses}, status: *s.Guard.Status.Stretch.DeepCopy(), revision: revisionOf(s)}
	p.annotation, p.labelled = AnnotationOf(&s.Workload.Template.ObjectMeta)
	return p
}

package diagnose

import (
	"fmt"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// invalidTimings reads the pod template, so it also catches a rollout that old pods still cover for.
func invalidTimings(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	knobs, _ := s.Knobs(e.Container)
	timings, err := s.Timings(e.Container)
	if knobs == nil || err != nil || timings.Invalid() == "" || e.Leader() != nil && !s.Workload.RollingOut || ledWithThem(s, e, *knobs) {
		return nil
	}
	severity := v1alpha1.SeverityCritical
	if e.State == snapshot.Led {
		severity = v1alpha1.SeverityWarning
	}
	set := func(name v1alpha1.KnobName, d time.Duration) knob.Setting {
		return knob.Setting{Name: name, Value: knob.Format(knob.Seconds(d), knobs.Format)}
	}
	renew := max(timings.Renew, 2*timings.Retry, knob.UsualRenew)
	valid := []knob.Setting{set(knobs.LeaseDuration, 3*renew), set(knobs.RenewDeadline, renew)}
	if timings.Retry < 0 {
		valid = append(valid, set(knobs.RetryPeriod, knob.UsualRenew/5))
	}
	return one(v1alpha1.Finding{
		Reason: v1alpha1.ReasonInvalidTimings, Severity: severity,
		Message:  fmt.Sprintf("Container %s cannot start its election: %s.", e.Container, timings.Invalid()),
		Evidence: []string{fmt.Sprintf("Its lease duration, renew deadline and retry period are %s.", timings)},
		Remedy: v1alpha1.Remedy{
			Summary: fmt.Sprintf("Set %s and %s. Make the same change %s.", valid[0], valid[1], s.WhereToSet(snapshot.Change{Container: e.Container, Settings: valid})),
			Command: patchKnobs(s.Workload, e.Container, valid...),
		},
	})
}

// ledWithThem reports whether a pod with the template's own timings has held the lock, so that its library accepts them.
func ledWithThem(s *snapshot.Snapshot, e *snapshot.Election, knobs v1alpha1.Knobs) bool {
	if e.HolderPod == nil || e.Record.Renewed.Before(e.HolderPod.CreationTimestamp.Time) {
		return false
	}
	holder := workload.Container(&e.HolderPod.Spec, e.Container)
	if holder == nil {
		return false
	}
	actual, err := knob.Read(holder, knobs)
	wanted, _ := knob.Read(workload.Container(&s.Workload.Template.Spec, e.Container), knobs)
	return err == nil && actual == wanted
}

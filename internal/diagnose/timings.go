package diagnose

import (
	"fmt"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/knob"
	"leaseguard.io/leaseguard/internal/snapshot"
)

// invalidTimings reads the pod template, so it also catches a rollout that old pods still cover for.
func invalidTimings(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	knobs, _ := s.Knobs(e.Container)
	timings, err := s.Timings(e.Container)
	if knobs == nil || err != nil || timings.Invalid() == "" || e.Leader() != nil && !s.Workload.RollingOut {
		return nil
	}
	severity := v1alpha1.SeverityCritical
	if e.State == snapshot.Led {
		severity = v1alpha1.SeverityWarning
	}
	renew := max(timings.Renew, 2*timings.Retry, defaultRenew)
	return one(v1alpha1.Finding{
		Reason: v1alpha1.ReasonInvalidTimings, Severity: severity,
		Message:  fmt.Sprintf("Container %s cannot start its election: %s.", e.Container, timings.Invalid()),
		Evidence: []string{fmt.Sprintf("Its lease, renew and retry timings are %s.", timings)},
		Remedy: v1alpha1.Remedy{Summary: fmt.Sprintf("Set %s=%s and %s=%s %s.",
			knobs.LeaseDuration, knob.Format(knob.Seconds(3*renew), knobs.Format),
			knobs.RenewDeadline, knob.Format(knob.Seconds(renew), knobs.Format), s.Workload.Owner.WhereToChange())},
	})
}

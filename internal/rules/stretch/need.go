package stretch

import (
	"fmt"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// Until reads the stretch-until annotation. It is zero if there is none.
func Until(guard *v1alpha1.LeaseGuard) (time.Time, error) {
	value, set := guard.Annotations[v1alpha1.StretchUntilAnnotation]
	if !set {
		return time.Time{}, nil
	}
	until, err := time.Parse(time.RFC3339, value)
	if err != nil {
		return until, fmt.Errorf("annotation %s must be a time such as 2030-01-31T22:00:00Z", v1alpha1.StretchUntilAnnotation)
	}
	return until, nil
}

func (p *planner) timedOut() bool {
	return len(p.input.Timeouts) >= int(p.spec.AfterTimeoutsOrDefault())
}

// requested reports whether the user asks for the stretch, whatever the timeouts.
func (p *planner) requested() bool {
	until, malformed := Until(p.s.Guard)
	return p.spec.Pinned || !p.s.Clock.ReachedOrRequeue(until) || malformed != nil && p.wantsLabel()
}

// need says why the target should be stretched, or returns "".
func (p *planner) need() string {
	if need := p.leaseNeed(); need != "" || p.input.TokenTTL == 0 || p.spec.Method == v1alpha1.MethodNone {
		return need
	}
	return "a bootstrap token expired before its Machine joined"
}

// leaseNeed says why the election's own deadlines should be stretched, or returns "".
func (p *planner) leaseNeed() string {
	until, malformed := Until(p.s.Guard)
	switch {
	case p.spec.Method == v1alpha1.MethodNone:
		return ""
	case p.spec.Pinned:
		return "spec.stretch.pinned is set"
	case p.timedOut() && p.status.Phase != v1alpha1.PhaseInForce:
		if len(p.input.Timeouts) == 1 {
			return "the controller lost leadership to a timeout"
		}
		return fmt.Sprintf("the controller lost leadership to %d timeouts", len(p.input.Timeouts))
	case !p.status.LastNeeded.IsZero() && !p.s.Clock.ElapsedOrRequeue(p.status.LastNeeded.Time, p.spec.RelaxAfterOrDefault()):
		return "the controller's original renew deadline was too short"
	case !until.IsZero() && !p.s.Clock.ReachedOrRequeue(until):
		return "the guard's stretch-until annotation asks for it until " + until.UTC().Format(time.RFC3339)
	case malformed != nil && p.wantsLabel():
		// A typing error in an extension must not end the stretch.
		return "the guard's stretch-until annotation cannot be read"
	}
	return ""
}

package stretch

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/snapshot"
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

func (p *planner) timedOut() bool { return len(p.input.Timeouts) >= int(p.spec.Threshold()) }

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
		return "the guard pins it"
	case p.timedOut() && p.status.Phase != v1alpha1.PhaseInForce:
		return fmt.Sprintf("it lost leadership to %d timeouts", len(p.input.Timeouts))
	case !p.status.LastNeeded.IsZero() && !p.s.Clock.Elapsed(p.status.LastNeeded.Time, p.spec.Quiet()):
		return "its original deadline was too short"
	case !until.IsZero() && !p.s.Clock.Reached(until):
		return "the guard asks for it until " + until.UTC().Format(time.RFC3339)
	case malformed != nil && p.wantsLabel():
		// A typing error in an extension must not end the stretch.
		return "the guard's stretch-until annotation cannot be read"
	}
	return ""
}

// noteStalls records the gaps in renewals that the original deadline would not have survived, which put off relaxing.
func (p *planner) noteStalls(setting Setting) {
	var latest time.Time
	if count := len(p.input.Timeouts); count > 0 {
		latest = p.input.Timeouts[count-1].Time.Time
	}
	for _, e := range p.elections() {
		original, _ := p.original(e)
		if original.Renew == 0 {
			// A stretch that was adopted has no record of its original. This is the commonest.
			original.Renew = 10 * time.Second
		}
		for _, silence := range e.History.Silences {
			gap := snapshot.Interval{From: silence.From, To: silence.To}
			if setting.LeaseOf(e.Container) == 0 || !silence.Resumed || gap.Length() < original.Renew || gap.To.Before(p.status.Since.Time) {
				continue
			}
			latest = snapshot.Latest(latest, gap.To)
			// LeaseGuard's own blindness is reason enough to wait, and no stall to report.
			if !silence.Unwatched || p.s.API.StalledDuring(gap) {
				p.countStall(gap)
			}
		}
	}
	// A stretch for planned maintenance ends on time, whatever stalls the maintenance brought.
	if !p.status.LastNeeded.IsZero() || p.timedOut() {
		p.status.LastNeeded = snapshot.Stamp(snapshot.Latest(latest, p.status.LastNeeded.Time))
	}
}

// countStall is given each gap at every pass. A renewal that was queued in a stall and lands late splits it into two gaps.
func (p *planner) countStall(gap snapshot.Interval) {
	const slack = 2 * time.Second
	switch last := p.status.LastStall; {
	case last == nil || gap.From.Sub(last.Ended.Time) > slack:
		p.status.StallsSurvived++
		p.status.LastStall = &v1alpha1.Stall{Ended: snapshot.Stamp(gap.To), Length: metav1.Duration{Duration: gap.Length().Round(time.Second)}}
	case gap.To.Sub(last.Ended.Time) > slack:
		last.Length.Duration, last.Ended = last.Length.Duration+snapshot.Stamp(gap.To).Sub(last.Ended.Time), snapshot.Stamp(gap.To)
	}
}

package stretch

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

// noteStalls records the gaps in renewals that the original deadline would not have survived, which put off relaxing.
func (p *planner) noteStalls(setting Setting) {
	var latest time.Time
	if count := len(p.input.Timeouts); count > 0 {
		latest = p.input.Timeouts[count-1].Time.Time
	}
	for _, e := range p.elections() {
		original, _ := p.original(e)
		if original.Renew == 0 {
			// A stretch that was adopted has no record of its original.
			original.Renew = knob.UsualRenew
		}
		for _, gap := range loss.Gaps(p.s, e) {
			if setting.LeaseOf(e.Container) == 0 || gap.Length() < original.Renew || gap.To.Before(p.status.Since.Time) {
				continue
			}
			latest = snapshot.Latest(latest, gap.To)
			// LeaseGuard's own blindness is reason enough to wait, and no stall to report.
			if gap.Survived && (!gap.Unwatched || p.s.API.StalledDuring(gap.Interval)) {
				p.countStall(gap.Interval)
			}
		}
	}
	// A stretch for planned maintenance ends on time, whatever stalls the maintenance brought.
	if !p.status.LastNeeded.IsZero() || p.timedOut() {
		p.status.LastNeeded = snapshot.Stamp(snapshot.Latest(latest, p.status.LastNeeded.Time))
	}
}

// stallSlack covers the rounding of a stored time.
const stallSlack = 2 * time.Second

// countStall is given the gap of each lock at every pass.
func (p *planner) countStall(gap snapshot.Interval) {
	switch last := p.status.LastStall; {
	case last == nil || gap.From.Sub(last.Ended.Time) > stallSlack:
		p.status.StallsSurvived++
		p.status.LastStall = &v1alpha1.Stall{Ended: snapshot.Stamp(gap.To), Length: metav1.Duration{Duration: gap.Length().Round(time.Second)}}
	case gap.To.Sub(last.Ended.Time) > stallSlack:
		last.Length.Duration, last.Ended = last.Length.Duration+snapshot.Stamp(gap.To).Sub(last.Ended.Time), snapshot.Stamp(gap.To)
	}
}

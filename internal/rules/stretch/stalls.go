package stretch

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/snapshot"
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

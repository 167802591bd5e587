package stretch

import (
	"slices"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// RelaxAt reads the relax annotation. It is zero if there is none. One that cannot be read leaves the stretch in place.
func RelaxAt(guard *v1alpha1.LeaseGuard) time.Time {
	at, _ := time.Parse(time.RFC3339, guard.Annotations[v1alpha1.RelaxAnnotation])
	return at.Truncate(time.Second)
}

// followRequests records in the status what the guard's annotations ask for. They do not change its generation,
// so nothing else tells their author that the status has caught up.
func (p *planner) followRequests() {
	until, _ := Until(p.s.Guard)
	p.status.Until = snapshot.Stamp(until)

	at := RelaxAt(p.s.Guard)
	if !at.After(p.status.CountFrom.Time) || !p.s.Clock.ReachedOrRequeue(at) {
		return
	}
	p.status.CountFrom = snapshot.Stamp(at)
	p.input.Timeouts = slices.DeleteFunc(slices.Clone(p.input.Timeouts), func(loss v1alpha1.Loss) bool { return loss.Time.Time.Before(at) })
	if !p.status.LastNeeded.After(at) {
		p.status.LastNeeded.Reset()
	}
}

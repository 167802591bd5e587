package stretch

import (
	"fmt"
	"slices"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// writeDelay is how long a change may take to show on the workload. Under OLM it passes through another operator.
const writeDelay = 90 * time.Second

func (p *planner) templateAgrees() bool {
	if !p.wantsLabel() && p.status.Interim == "" {
		return !p.labelled
	}
	return p.labelled && p.annotation == p.wantedAnnotation()
}

// changeOnItsWay keeps a lagging watch, or OLM's delay, from being taken for a revert.
func (p *planner) changeOnItsWay() bool {
	w, written := p.s.Workload, p.status.Written
	if written == nil || written.UID != w.UID || p.status.Phase == v1alpha1.PhaseInForce {
		return false
	}
	// OLM makes changes of its own to the Deployment, so there the generation does not tell.
	behind := w.Generation < written.Generation || w.Owner.Manager == workload.OLM && !p.templateAgrees() && p.revision == p.status.Revision
	return behind && !p.s.Clock.ElapsedOrRequeue(p.status.Since.Time, writeDelay)
}

// maxReverts is how often someone else may change the label before LeaseGuard stops.
const maxReverts = 3

// followTemplate brings the phase in line with a template that someone else has changed.
func (p *planner) followTemplate() {
	status := &p.status
	// With an intent recorded and no write, the change may or may not have been made.
	if p.templateAgrees() || status.Phase != "" && status.Written == nil {
		return
	}
	// An upgrade that replaces the template is no fight, and neither is a change after a long peace.
	if status.Phase == v1alpha1.PhaseInForce && p.s.Clock.Now.Sub(status.Since.Time) > 6*time.Hour {
		status.Reverts = 0
	}
	if status.Revision == p.revision {
		status.Reverts++
	}
	if !p.labelled {
		if status.Phase == v1alpha1.PhaseApplying && status.LastNeeded.Equal(&status.Since) {
			// An adopted stretch that never came into force may have been a lagging watch, so it does not count as needed.
			status.LastNeeded.Reset()
		}
		p.status = p.entering("")
		return
	}
	// A restored backup, a recreated guard or `rollout undo` leaves a stretch that the status does not know.
	known := p.wantsLabel()
	p.status = p.entering(v1alpha1.PhaseApplying)
	p.status.Setting, p.status.Revision, p.status.Written = p.annotation, p.revision, p.written()
	if setting, _ := Decode(p.annotation); !known && setting.lengthensLeases() && p.excess(setting) == "" && p.status.LastNeeded.IsZero() {
		p.status.LastNeeded = p.status.Since
	}
}

// excess says how a setting goes beyond anything that this guard would write, or returns "".
func (p *planner) excess(setting Setting) string {
	for _, e := range p.elections() {
		goal, lease := p.goalFor(e.Container), setting.LeaseOf(e.Container)
		original, _ := p.original(e)
		longest := max(goal.Lease, original.Lease)
		tooLong := lease > longest
		for _, c := range setting.Containers {
			tooLong = tooLong || c.Name == e.Container && slices.ContainsFunc(c.Knobs, func(v Value) bool {
				// Only the renew deadline is shorter than the lease.
				unsafe := seconds(v.Seconds) < lease && goal.maxRetry(knob.Timings{Lease: lease, Renew: seconds(v.Seconds)}) <= 0
				return v.Name != p.s.ProfileOf(c.Name).BootstrapTokenTTL && (seconds(v.Seconds) > longest || unsafe)
			})
		}
		if tooLong {
			return fmt.Sprintf("annotation %s sets %s, which is more than the guard's %ds lease allows", v1alpha1.StretchAnnotation, setting, knob.Seconds(longest))
		}
	}
	return ""
}

// followRevision makes whatever the owner rolls out prove itself with the stretch.
func (p *planner) followRevision() {
	if p.wantsLabel() && p.revision != p.status.Revision {
		p.status = p.reentering(v1alpha1.PhaseApplying)
		p.status.Revision = p.revision
	}
}

func (p *planner) written() *v1alpha1.WorkloadVersion {
	return &v1alpha1.WorkloadVersion{UID: p.s.Workload.UID, Generation: p.s.Workload.Generation}
}

package stretch

import (
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/workload"
)

// basis says why a stock pod is safe beside a leader that has this setting, if it is. One that waits
// only its own short duration would take the lock from a stalled leader that still believes it leads.
func (p *planner) basis(setting Setting) (v1alpha1.StretchBasis, bool) {
	every := func(honors func(container string) bool) bool {
		return !slices.ContainsFunc(setting.Containers, func(c ContainerSetting) bool { return c.LeaseSeconds > 0 && !honors(c.Name) })
	}
	profiled := func(container string) bool { return p.s.ProfileOf(container).HonorsRecord }
	logged := func(container string) bool {
		c := workload.Container(&p.s.Workload.Template.Spec, container)
		// What a log showed outlasts the loss that it came with, and holds for later images unless they are known to be too old.
		remembered := p.status.Basis == v1alpha1.BasisLogWording && !p.s.ProfileOf(container).IgnoresRecord
		return profiled(container) || remembered || c != nil && slices.ContainsFunc(p.input.Losses, func(loss v1alpha1.Loss) bool {
			return loss.Container == container && loss.HonorsRecordImage == c.Image
		})
	}
	switch {
	case p.spec.Standbys == v1alpha1.StandbysHonorRecord:
		return v1alpha1.BasisDeclared, true
	case every(profiled):
		return v1alpha1.BasisProfile, true
	case every(logged):
		return v1alpha1.BasisLogWording, true
	case p.spec.Standbys == v1alpha1.StandbysAcceptRisk:
		return v1alpha1.BasisRiskAccepted, true
	case p.s.Workload.NeverTwoPods:
		return v1alpha1.BasisSinglePod, true
	}
	return "", false
}

// mayMix reports whether a rollout may put stock pods beside the stretched ones. It is asked before
// every rollout: the workload may have been scaled up or downgraded since the stretch began.
func (p *planner) mayMix(setting Setting) bool {
	_, safe := p.basis(setting)
	return safe
}

const mixAdvice = "a standby that does not wait the duration recorded in the Lease (client-go before v0.27, fabric8) could take over " +
	"from a stalled leader that still leads. Set spec.stretch.standbys to HonorRecordedDuration if it does wait, or to AcceptTwoLeaderRisk"

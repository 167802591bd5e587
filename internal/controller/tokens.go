package controller

import (
	"context"
	"fmt"
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/bootstraptoken"
	"leaseguard.io/leaseguard/internal/rules/diagnose"
)

// judgeTokens looks at Cluster API's Machines, for a guard that asks for it.
func (p *pass) judgeTokens(ctx context.Context) {
	controller, bootstraps := p.s.Bootstrapper()
	if optedIn := p.s.Guard.Spec.Stretch.MaxBootstrapTokenTTL != ""; !optedIn || !bootstraps {
		if p.status.BootstrapTokens = (v1alpha1.BootstrapTokenStatus{}); optedIn {
			p.s.Problem = &snapshot.Problem{Reason: v1alpha1.ReadyInvalidSpec, Message: fmt.Sprintf(
				"spec.stretch.maxBootstrapTokenTTL is for Cluster API's kubeadm bootstrap controller. If %s is one, set spec.profile to cluster-api-kubeadm-bootstrap.",
				p.s.Workload.Ref)}
		}
		return
	}
	machines, known, err := p.session.source.Machines(p.s, p.dynamic, controller.Container)
	if err != nil {
		p.failed(ctx, fmt.Errorf("watching Machines: %w", err))
	}

	// What was known stands while the Machines cannot be seen.
	finding := storedFinding(p.s.Guard, v1alpha1.ReasonBootstrapTokenExpired)
	if known && p.s.APIHealthyFor(0) {
		c := bootstraptoken.NewCase(p.s, controller, machines)
		var lost bootstraptoken.Lost
		if c.WantsLog() {
			lost = p.session.investigator.LostTokens(p.s, controller.Container)
		}
		p.status.BootstrapTokens = c.Judge(lost)
		finding = c.Finding(p.status.BootstrapTokens)
	}
	if finding != nil {
		p.status.Findings = append(slices.Clone(p.status.Findings[:min(len(p.status.Findings), v1alpha1.MaxFindings-1)]), *finding)
		diagnose.SortFindings(p.status.Findings)
	}
}

func storedFinding(guard *v1alpha1.LeaseGuard, reason v1alpha1.FindingReason) *v1alpha1.Finding {
	if i := slices.IndexFunc(guard.Status.Findings, func(f v1alpha1.Finding) bool { return f.Reason == reason }); i >= 0 {
		return &guard.Status.Findings[i]
	}
	return nil
}

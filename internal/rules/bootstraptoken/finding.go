package bootstraptoken

import (
	"fmt"
	"strings"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// handoverTime is how long a failover may take before waiting Machines are worth a warning.
const handoverTime = 30 * time.Second

func (c *judge) findings(status v1alpha1.BootstrapTokenStatus) []v1alpha1.Finding {
	finding := v1alpha1.Finding{Reason: v1alpha1.ReasonBootstrapTokenExpired, Severity: v1alpha1.SeverityWarning}
	switch {
	case len(status.Expired) > 0:
		first := status.Expired[0]
		finding.Message = fmt.Sprintf("The bootstrap token of Machine %s/%s%s expired before a node joined.", first.Namespace, first.Name, andMore(len(status.Expired)))
		for _, expired := range status.Expired {
			finding.Evidence = append(finding.Evidence, fmt.Sprintf("The token of Machine %s/%s outlasted its TTL, and %s.", expired.Namespace, expired.Name, expired.Why))
		}
		finding.Remedy = v1alpha1.Remedy{
			Summary: "Replace these Machines: nothing renews an expired token. " + c.aboutTTL(status), Command: deleteMachines(status.Expired),
		}
	case len(c.joining) > 0 && !c.leaderless.IsZero() && c.s.Clock.ElapsedOrRequeue(c.leaderless, min(handoverTime, c.own/6)):
		finding.Message = fmt.Sprintf("The bootstrap token of Machine %s%s will expire, since the controller has no leader to refresh it.", c.joining[0], andMore(len(c.joining)))
		for _, m := range c.joining {
			finding.Evidence = append(finding.Evidence, fmt.Sprintf("Machine %s has waited for its node since %s.", m, m.Issued.UTC().Format(time.RFC3339)))
		}
		finding.Remedy.Summary = fmt.Sprintf("Get the controller leading again. A token may expire as soon as %s after the leader stopped.", c.running/2)
	default:
		return nil
	}
	finding.Evidence = finding.Evidence[:min(len(finding.Evidence), v1alpha1.MaxEvidence)]
	return []v1alpha1.Finding{finding}
}

func andMore(count int) string {
	if count == 1 {
		return ""
	}
	return fmt.Sprintf(", and of %d more,", count-1)
}

func (c *judge) aboutTTL(status v1alpha1.BootstrapTokenStatus) string {
	switch ceiling := c.s.Guard.Spec.Stretch.MaxBootstrapTokenTTL.Or(0); {
	case Wanted(status) > c.running:
		return fmt.Sprintf("First let %s be raised to %s; the Stretched condition follows that.", c.controller.BootstrapTokenTTL, Wanted(status))
	case ceiling == 0:
		return fmt.Sprintf("New tokens last %s. A guard with spec.stretch.maxBootstrapTokenTTL would raise that.", c.running)
	case c.running >= ceiling:
		return fmt.Sprintf("New tokens last %s, and spec.stretch.maxBootstrapTokenTTL allows no more.", c.running)
	}
	return fmt.Sprintf("New tokens last %s.", c.running)
}

// deleteMachines takes Machines that are sorted by namespace.
func deleteMachines(machines []v1alpha1.ExpiredToken) string {
	var commands []string
	for i, m := range machines {
		if i == 0 || m.Namespace != machines[i-1].Namespace {
			commands = append(commands, "kubectl delete machines.cluster.x-k8s.io -n "+m.Namespace)
		}
		commands[len(commands)-1] += " " + m.Name
	}
	return strings.Join(commands, " && ")
}

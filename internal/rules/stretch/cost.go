package stretch

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// harm says why timeouts alone are no reason to stretch a container, or returns nil. The user may still ask for it.
func (p *planner) harm(c ContainerSetting) error {
	if p.requested() {
		return nil
	}
	const override = "To stretch it even so, set spec.stretch.pinned"
	current, _ := Decode(p.annotation)
	for _, e := range p.elections() {
		if e.Container != c.Name {
			continue
		}
		why := p.neverReleased(e)
		// What may pass by itself keeps a stretch from starting, and is not worth a rollout to end one.
		if why == "" && current.LeaseOf(c.Name) == 0 {
			if why = p.notReleasedNow(e); why != "" && e.AwaitsProof() {
				return errUnread
			}
		}
		if why != "" {
			return fmt.Errorf("a crash or a rollout could then leave it without a leader for %ds, since LeaseGuard could not release %s: %s. %s",
				c.LeaseSeconds, e.Key, why, override)
		}
	}
	if port := p.servesThroughLosses(c.Name); port != "" {
		return fmt.Errorf("it does not exit when it loses its lock, and a stretch and its undoing would each restart the pods that serve port %s. %s", port, override)
	}
	return nil
}

// neverReleased says what in the guard or the workload rules out a release of the lock, or returns "".
func (p *planner) neverReleased(e *snapshot.Election) string {
	switch {
	case !ptr.Deref(p.s.Guard.Spec.ReleaseLeases, true):
		return "spec.releaseLeases is false"
	case e.Kind != v1alpha1.KindLease:
		return "only Leases are released"
	case p.s.ProfileOf(e.Container).KeepsLeading:
		return "this controller may go on working after it has lost its Lease"
	}
	return ""
}

// notReleasedNow says why the lock's latest holder could not be released, or returns "".
func (p *planner) notReleasedNow(e *snapshot.Election) string {
	if !p.s.InReach(e) {
		return "it is in another namespace, and the target's ServiceAccount is not known to have the right to update it"
	}
	return p.s.MissingProof(e)
}

var monitoringPort = regexp.MustCompile(`metric|prom|health|probe|ready|readiness|live|pprof|debug`)

// servesThroughLosses returns a port that the pods go on serving when this container loses its lock, or "".
func (p *planner) servesThroughLosses(container string) string {
	timeouts := slices.DeleteFunc(slices.Clone(p.input.Timeouts), func(loss v1alpha1.Loss) bool { return loss.Container != container })
	exits := slices.DeleteFunc(slices.Clone(timeouts), func(loss v1alpha1.Loss) bool { return loss.StillRunning })
	// Most must have run on, since one may be an exit that its kubelet was slow to report.
	if !p.s.ProfileOf(container).Rejoins && 2*len(exits) >= len(timeouts) {
		return ""
	}
	for _, c := range p.s.Workload.Template.Spec.Containers {
		for _, port := range c.Ports {
			if port.Name == "" {
				return fmt.Sprint(port.ContainerPort)
			} else if !monitoringPort.MatchString(port.Name) {
				return port.Name
			}
		}
	}
	return ""
}

// cost tells the user what a setting makes worse.
func (p *planner) cost(setting Setting) (text string) {
	var lease int32
	var unreleased, port string
	fenced := p.s.Workload.Ref.Kind == v1alpha1.KindDeployment
	for _, e := range p.elections() {
		if setting.LeaseOf(e.Container) <= seconds(interimBridgeSeconds) {
			continue
		}
		lease, port = max(lease, knob.Seconds(setting.LeaseOf(e.Container))), cmp.Or(port, p.servesThroughLosses(e.Container))
		fenced = fenced && p.s.SideEffects(e.Container) == v1alpha1.SideEffectsKubernetesOnly
		if why := cmp.Or(p.neverReleased(e), p.notReleasedNow(e)); why != "" && (p.neverReleased(e) != "" || !e.AwaitsProof()) {
			unreleased = e.Key.String() + ": " + why
		}
	}
	if guard := p.s.Guard; p.labelled && p.input.Frozen != "" && (guard.Paused() || guard.Spec.Mode == v1alpha1.ModeObserve) {
		unreleased = "a Lease while " + p.input.Frozen
	}
	switch {
	case lease == 0:
		return ""
	case unreleased != "":
		text = fmt.Sprintf(" Cost: a crash, a rollout or a lost node can leave the controller without a leader for %ds, since LeaseGuard cannot release %s.", lease, unreleased)
	case fenced:
		text = fmt.Sprintf(" Cost: if the leader's node is lost, a takeover takes about 10s longer than unstretched if a standby runs on another node "+
			"and LeaseGuard can fence the leader (revoke its access by deleting its pod). Otherwise it takes the whole %ds lease.", lease)
	default:
		text = fmt.Sprintf(" Cost: if the leader's node is lost, there is no leader for the whole %ds lease.", lease)
	}
	if port != "" {
		text += " The stretch and its undoing each restart the pods that serve port " + port + "."
	}
	return text
}

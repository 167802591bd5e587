package stretch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/bridge/inject"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

var errNoDeadline = errors.New("it has no lock that expires, and so no deadline")

// desired works out the setting that is due. It is an error only if no part of it can be made.
func (p *planner) desired() (setting Setting, err error) {
	if p.leaseNeed() != "" {
		setting, err = p.desiredLeases()
	}
	if p.input.TokenTTL == 0 {
		return setting, err
	}
	// A longer TTL is safe beside any pod, so it does not depend on the rest.
	if err == nil && !p.mayMix(setting) {
		err = errors.New(p.mixAdvice(setting))
	}
	if err != nil {
		setting, p.leftOut = Setting{}, err
	}
	return p.withTokenTTL(setting)
}

// desiredLeases covers every container that can be stretched. If none can, it says why for the first.
func (p *planner) desiredLeases() (Setting, error) {
	var setting Setting
	var refusal error
	for _, e := range p.elections() {
		if setting.LeaseOf(e.Container) > 0 {
			continue
		}
		c, err := p.desiredFor(e)
		if err == nil {
			err = p.harm(c)
		}
		switch {
		case errors.Is(err, errUnmeasured):
			return Setting{}, err
		case err != nil:
			refusal = cmp.Or(refusal, err)
		default:
			setting.Containers = append(setting.Containers, c)
		}
	}
	if len(setting.Containers) == 0 {
		return setting, cmp.Or(refusal, errNoDeadline)
	}
	p.leftOut = refusal
	return setting, nil
}

// elections are those that have deadlines, or may turn out to.
func (p *planner) elections() []*snapshot.Election {
	return slices.DeleteFunc(slices.Clone(p.s.Elections), func(e *snapshot.Election) bool {
		return e.Shape == lock.ForLife || e.Shape == lock.Unrecognized || p.s.ProfileOf(e.Container).NeedsNoLeader
	})
}

// leasesPerTokenTTL keeps a failover of the kubeadm bootstrap controller from expiring a token.
// A MachinePool's may have only a sixth of its TTL left when the leader stops.
const leasesPerTokenTTL = 6

func (p *planner) goalFor(container string) Goal {
	match := p.s.ProfileOf(container)
	goal := Goal{Lease: p.spec.LeaseDurationOrDefault(), Renew: p.spec.RenewDeadline.Or(0), NeverReleases: match.NeverReleases}
	if match.BootstrapTokenTTL != "" {
		ttl, _ := snapshot.TokenTTL(&p.s.Workload.Template.Spec, match)
		goal.Lease = min(goal.Lease, ttl/leasesPerTokenTTL)
	}
	return goal
}

func (p *planner) desiredFor(e *snapshot.Election) (ContainerSetting, error) {
	switch {
	case p.s.ProfileOf(e.Container).CarriesTraffic:
		return ContainerSetting{}, errors.New("only its leader serves network traffic, so a longer lease would mean a longer outage")
	case e.Coordinated:
		return ContainerSetting{}, errors.New("the control plane coordinates its Lease, which LeaseGuard only observes")
	case e.Certainty == snapshot.Guessed && e.Kind == v1alpha1.KindLease && (e.AwaitsProof() || e.Record.Holder == ""):
		return ContainerSetting{}, errUnread
	case e.Certainty == snapshot.Guessed:
		return ContainerSetting{}, errors.New("it has several containers, and no log shows which one elects; name it in spec.locks[].container")
	case p.spec.Method == v1alpha1.MethodBridge:
		return p.throughBridge(e)
	}
	return p.throughKnobs(e)
}

func (p *planner) throughKnobs(e *snapshot.Election) (ContainerSetting, error) {
	knobs, derived := p.s.Knobs(e.Container)
	if knobs == nil && derived == nil {
		return ContainerSetting{}, p.withoutKnobs(e)
	}
	current, unreadable := p.original(e)
	if errors.Is(unreadable, errUnmeasured) {
		return ContainerSetting{}, unreadable
	}
	setting, renew, err := p.lengthen(e, current)
	if derived != nil && err != nil && !errors.Is(err, errLongEnough) {
		return setting, p.byHand(e, err.Error(), "")
	} else if err != nil {
		return setting, err
	}
	if renew < current.Lease && p.hasHiddenTimings(e) {
		unreadable = fmt.Errorf("container %s gets timings from outside its pod spec, so its renew deadline may be longer already", e.Container)
	}
	if why := cmp.Or(unreadable, p.unsettable(setting)); why != nil {
		return setting, p.setByHand(e, why.Error(), setting)
	}
	return setting, nil
}

// lengthen returns the values for a container's knobs, and the renew deadline that they give.
func (p *planner) lengthen(e *snapshot.Election, current knob.Timings) (ContainerSetting, time.Duration, error) {
	setting, goal := ContainerSetting{Name: e.Container}, p.goalFor(e.Container)
	knobs, derived := p.s.Knobs(e.Container)
	if derived != nil {
		value, err := goal.LengthenDerived(current, *derived)
		next := derived.Timings(value)
		setting.LeaseSeconds, setting.Knobs = knob.Seconds(next.Lease), []Value{newValue(derived.Knob, value, derived.Format)}
		return setting, next.Renew, err
	}
	next, err := goal.Lengthen(current)
	quickened := false
	if err == nil && p.usesDefaultRetry(e, *knobs) {
		next, quickened = goal.withUsualRetry(next)
	}
	setting.LeaseSeconds = knob.Seconds(next.Lease)
	setting.Knobs = []Value{newValue(knobs.LeaseDuration, next.Lease, knobs.Format), newValue(knobs.RenewDeadline, next.Renew, knobs.Format)}
	if quickened {
		setting.Knobs = append(setting.Knobs, newValue(knobs.RetryPeriod, next.Retry, knobs.Format))
	}
	if knobs.RetryPeriod != "" {
		setting.MaxRetry = new(newValue(knobs.RetryPeriod, goal.maxRetry(next), knobs.Format))
	}
	return setting, next.Renew, err
}

// usesDefaultRetry reports whether a container has a knob for its retry period, and nobody has set it.
func (p *planner) usesDefaultRetry(e *snapshot.Election, knobs v1alpha1.Knobs) bool {
	set, err := knob.Read(workload.Container(&p.s.Workload.Template.Spec, e.Container), knobs)
	return knobs.RetryPeriod != "" && err == nil && set.Retry == 0 && p.s.ProfileOf(e.Container).Defaults.Retry > 0 && !p.hasHiddenTimings(e)
}

func newValue(name v1alpha1.KnobName, d time.Duration, format v1alpha1.KnobFormat) Value {
	if format == v1alpha1.FormatDuration {
		format = ""
	}
	return Value{Name: name, Seconds: knob.Seconds(d), Format: format}
}

var errNoTemplate = errors.New("it is a static or bare pod, which has no pod template to change")

// unsettable says why the webhook could not give a container its knobs' values, or returns nil.
func (p *planner) unsettable(setting ContainerSetting) error {
	if p.s.Workload.Ref.Kind == v1alpha1.KindPod {
		return errNoTemplate
	}
	_, err := Setting{Containers: []ContainerSetting{setting}}.Apply(&corev1.Pod{Spec: p.s.Workload.Template.Spec}, "")
	return errors.Unwrap(err)
}

func (p *planner) withTokenTTL(setting Setting) (Setting, error) {
	match, _ := p.s.Bootstrapper()
	raise := ContainerSetting{Name: match.Container, Knobs: []Value{newValue(match.BootstrapTokenTTL, p.input.TokenTTL, "")}}
	if why := p.unsettable(raise); why != nil {
		err := noKnobError(fmt.Sprintf("%s. Set %s %s", why, Setting{Containers: []ContainerSetting{raise}}, p.s.Workload.Owner.WhereToChange()))
		if len(setting.Containers) == 0 {
			return setting, err
		}
		p.leftOut = err
		return setting, nil
	}
	if i := slices.IndexFunc(setting.Containers, func(c ContainerSetting) bool { return c.Name == raise.Name }); i >= 0 {
		setting.Containers[i].Knobs = append(setting.Containers[i].Knobs, raise.Knobs...)
	} else {
		setting.Containers = append(setting.Containers, raise)
	}
	return setting, nil
}

func (p *planner) bridgeable(e *snapshot.Election) error {
	switch {
	case p.s.Workload.Ref.Kind == v1alpha1.KindPod:
		return errNoTemplate
	case slices.ContainsFunc(p.elections(), func(other *snapshot.Election) bool {
		return other.Container == e.Container && other.Kind != v1alpha1.KindLease
	}):
		return errors.New("the bridge serves only Leases")
	case p.s.ProfileOf(e.Container).KeepsLeading:
		return errors.New("this controller may go on working after it has lost its Lease, which the bridge cannot make safe")
	case p.options.NoBridge:
		return errors.New("the operator has no bridge image; set --bridge-image")
	}
	return inject.Check(&p.s.Workload.Template.Spec, []string{e.Container})
}

func (p *planner) throughBridge(e *snapshot.Election) (ContainerSetting, error) {
	goal := p.goalFor(e.Container)
	setting := ContainerSetting{Name: e.Container, LeaseSeconds: knob.Seconds(goal.Lease)}
	if err := p.bridgeable(e); err != nil {
		return setting, err
	}
	// The bridge can cover only the difference between the two durations.
	if current, _ := p.original(e); goal.Lease < current.Lease*3/2 {
		return setting, goal.noRoom(current, goal.Lease)
	}
	setting.Bridged = p.leasesOf(e.Container)
	return setting, nil
}

// leasesOf lists a container's locks as the bridge names them.
func (p *planner) leasesOf(container string) (paths []string) {
	for _, e := range p.elections() {
		if e.Container == container {
			paths = append(paths, e.Path())
		}
	}
	return paths
}

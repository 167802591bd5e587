package stretch

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/bridge/inject"
	"leaseguard.io/leaseguard/internal/knob"
	"leaseguard.io/leaseguard/internal/lock"
	"leaseguard.io/leaseguard/internal/snapshot"
)

// errUnmeasured passes once a stock leader has been seen to renew.
var errUnmeasured = errors.New("its timings are not known until its lock has been seen to renew")

// noKnob is a target whose timings LeaseGuard cannot set. The text says what a person can do.
type noKnob string

func (n noKnob) Error() string { return string(n) }

// desired works out the setting for every container that can be stretched. If none can, it says why for the first.
func (p *planner) desired() (Setting, error) {
	var setting Setting
	var refusal error
	for _, e := range p.elections() {
		if setting.LeaseOf(e.Container) > 0 {
			continue
		}
		c, err := p.desiredFor(e)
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
		return setting, cmp.Or(refusal, error(noKnob("it has no lock that expires, and so no deadline")))
	}
	return setting, nil
}

// elections are those that have deadlines, or may turn out to.
func (p *planner) elections() []*snapshot.Election {
	return slices.DeleteFunc(slices.Clone(p.s.Elections), func(e *snapshot.Election) bool {
		return e.Shape == lock.ForLife || e.Shape == lock.Unrecognized || p.s.ProfileOf(e.Container).NeedsNoLeader
	})
}

func (p *planner) desiredFor(e *snapshot.Election) (ContainerSetting, error) {
	match := p.s.ProfileOf(e.Container)
	goal := Goal{Lease: p.spec.Lease(), Renew: p.spec.RenewDeadline.Or(0), NeverReleases: match.NeverReleases}
	switch {
	case match.CarriesTraffic:
		return ContainerSetting{}, errors.New("its lock carries traffic, so a longer lease would be a longer outage")
	case e.Coordinated:
		return ContainerSetting{}, errors.New("the control plane coordinates its Lease, which LeaseGuard only observes")
	case e.Certainty == snapshot.Guessed:
		return ContainerSetting{}, errors.New("it has several containers; name the one that elects in spec.locks[].container")
	case p.spec.Method == v1alpha1.MethodBridge:
		return p.throughBridge(e, goal)
	}
	return p.throughKnobs(e, goal)
}

func (p *planner) throughKnobs(e *snapshot.Election, goal Goal) (ContainerSetting, error) {
	setting := ContainerSetting{Name: e.Container}
	knobs, derived := p.s.Knobs(e.Container)
	if knobs == nil && derived == nil {
		return setting, p.byHand(e, goal, "LeaseGuard knows no timing setting of container "+e.Container, "")
	}
	current, err := p.original(e)
	switch {
	case errors.Is(err, errUnmeasured):
		return setting, err
	case err != nil:
		return setting, p.byHand(e, goal, err.Error(), "")
	case derived != nil:
		value, err := goal.LengthenDerived(current, *derived)
		if err != nil {
			return setting, err
		}
		setting.LeaseSeconds = knob.Seconds(derived.Timings(value).Lease)
		setting.Knobs = []Value{newValue(derived.Knob, value, derived.Format)}
	default:
		next, err := goal.Lengthen(current)
		if err != nil {
			return setting, err
		}
		setting.LeaseSeconds = knob.Seconds(next.Lease)
		setting.Knobs = []Value{newValue(knobs.LeaseDuration, next.Lease, knobs.Format), newValue(knobs.RenewDeadline, next.Renew, knobs.Format)}
	}
	trial := Setting{Containers: []ContainerSetting{setting}}
	if _, err := trial.Apply(&corev1.Pod{Spec: p.s.Workload.Template.Spec}, BridgeImage{}); err != nil {
		return setting, p.byHand(e, goal, errors.Unwrap(err).Error(), "Set "+trial.String())
	}
	return setting, nil
}

func newValue(name v1alpha1.KnobName, d time.Duration, format v1alpha1.KnobFormat) Value {
	if format == v1alpha1.FormatDuration {
		format = ""
	}
	return Value{Name: name, Seconds: knob.Seconds(d), Format: format}
}

// byHand explains why a container has no usable knob, and what a person can do instead.
func (p *planner) byHand(e *snapshot.Election, goal Goal, why, change string) noKnob {
	match := p.s.ProfileOf(e.Container)
	if next, err := goal.Lengthen(match.Defaults); change == "" && match.Advice != "" && err == nil {
		duration := func(d time.Duration) string { return knob.Format(knob.Seconds(d), v1alpha1.FormatDuration) }
		change = strings.NewReplacer("{lease}", duration(next.Lease), "{renew}", duration(next.Renew)).Replace(strings.TrimSuffix(match.Advice, "."))
	}
	sentences := []string{why}
	switch {
	case change != "":
		sentences = append(sentences, change+", "+p.s.Workload.Owner.WhereToChange())
	case match.Name == "":
		sentences = append(sentences, "If it has flags or variables for its timings, name them in spec.stretch.knobs")
	}
	if match.Fix != "" {
		sentences = append(sentences, strings.TrimSuffix(match.Fix, "."))
	}
	if p.bridgeable(e) == nil {
		sentences = append(sentences, fmt.Sprintf(`The bridge needs no setting: kubectl patch leaseguard -n %s %s --type merge -p '{"spec":{"stretch":{"method":"Bridge"}}}'`,
			p.s.Guard.Namespace, p.s.Guard.Name))
	}
	return noKnob(strings.Join(sentences, ". "))
}

func (p *planner) bridgeable(e *snapshot.Election) error {
	switch {
	case slices.ContainsFunc(p.elections(), func(other *snapshot.Election) bool {
		return other.Container == e.Container && other.Kind != v1alpha1.KindLease
	}):
		return errors.New("the bridge serves only Leases")
	case p.s.ProfileOf(e.Container).KeepsLeading:
		return errors.New("its Lease does not bound what it does as leader, so the bridge cannot either")
	case p.options.NoBridge:
		return errors.New("the operator has no bridge image; set --bridge-image")
	}
	return inject.Check(&p.s.Workload.Template.Spec, []string{e.Container})
}

func (p *planner) throughBridge(e *snapshot.Election, goal Goal) (ContainerSetting, error) {
	setting := ContainerSetting{Name: e.Container, LeaseSeconds: knob.Seconds(goal.Lease)}
	if err := p.bridgeable(e); err != nil {
		return setting, err
	}
	// The bridge can cover only the difference between the two durations.
	if current, _ := p.original(e); goal.Lease < current.Lease*3/2 {
		return setting, noRoom(current, goal.Lease)
	}
	for _, other := range p.elections() {
		if other.Container == e.Container {
			setting.Bridged = append(setting.Bridged, other.Path())
		}
	}
	return setting, nil
}

// original returns a container's stock timings: those it is given, else those it was seen to use.
func (p *planner) original(e *snapshot.Election) (knob.Timings, error) {
	timings, err := p.s.Timings(e.Container)
	if i := slices.IndexFunc(p.status.Original, func(o v1alpha1.OriginalTimings) bool { return o.Lock == e.Key.String() }); i >= 0 {
		seen := p.status.Original[i]
		timings.Lease = cmp.Or(timings.Lease, seen.LeaseDuration.Duration)
		// The measured period wins over a smaller default, since too small a figure would make the stretch unsafe.
		timings.Retry = max(timings.Retry, seen.RetryPeriod.Duration)
	}
	// The next renewal shows the retry period, which is worth the wait.
	if err == nil && (timings.Lease == 0 || timings.Retry == 0 && e.State == snapshot.Led && p.status.Phase == "") {
		err = errUnmeasured
	}
	// The renew deadline is never written down. Nearly every controller makes it two thirds of the lease.
	timings.Renew = cmp.Or(timings.Renew, timings.Lease*2/3)
	// client-go refuses a longer retry period than this.
	timings.Retry = cmp.Or(timings.Retry, (timings.Renew * 10 / 12).Truncate(time.Second))
	return timings, err
}

// measure returns the stock timings of each lock, as now seen or else as remembered.
func (p *planner) measure() []v1alpha1.OriginalTimings {
	stock := !slices.ContainsFunc(p.s.Pods, func(pod *corev1.Pod) bool { _, labelled := AnnotationOf(&pod.ObjectMeta); return labelled })
	var measured []v1alpha1.OriginalTimings
	for _, e := range p.elections() {
		remembered := slices.IndexFunc(p.status.Original, func(o v1alpha1.OriginalTimings) bool { return o.Lock == e.Key.String() })
		switch {
		case stock && e.Record.Holder != "" && (e.Leader() != nil || remembered < 0):
			measured = append(measured, v1alpha1.OriginalTimings{
				Lock:          e.Key.String(),
				LeaseDuration: metav1.Duration{Duration: e.Record.Duration},
				RetryPeriod:   metav1.Duration{Duration: e.History.Period.Round(time.Second)},
			})
		case remembered >= 0:
			measured = append(measured, p.status.Original[remembered])
		}
	}
	return measured
}

// revisionOf changes whenever a setting that worked might no longer.
func revisionOf(s *snapshot.Snapshot) string {
	hash, w := fnv.New64a(), s.Workload
	_, _ = fmt.Fprint(hash, s.Guard.Spec.Stretch.RenewDeadline)
	for i := range w.Template.Spec.Containers {
		c := &w.Template.Spec.Containers[i]
		_, _ = fmt.Fprintf(hash, "%q %q %q %q", c.Name, c.Image, c.Command, c.Args)
		for _, variable := range c.Env {
			_, _ = fmt.Fprintf(hash, "%q=%q", variable.Name, variable.Value)
		}
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

package stretch

import (
	"fmt"
	"strings"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// noKnobError is a target whose timings LeaseGuard cannot set. The text says what a person can do.
type noKnobError string

func (n noKnobError) Error() string { return string(n) }

// withoutKnobs advises on a container that has no flag or variable for its timings, and perhaps a config file.
func (p *planner) withoutKnobs(e *snapshot.Election) error {
	match := p.s.ProfileOf(e.Container)
	if match.Advice == "" {
		return p.byHand(e, "LeaseGuard knows no timing setting of container "+e.Container, "")
	}
	current, _ := p.original(e)
	next, err := p.goalFor(e.Container).Lengthen(current)
	if err != nil {
		return err
	}
	duration := func(d time.Duration) string { return knob.Format(knob.Seconds(d), v1alpha1.FormatDuration) }
	change := strings.NewReplacer("{lease}", duration(next.Lease), "{renew}", duration(next.Renew)).Replace(match.Advice)
	return p.byHand(e, "container "+e.Container+" reads its timings from its configuration",
		strings.TrimSuffix(change, ".")+". Make the change "+p.s.WhereToSet())
}

// setByHand advises on a container whose knobs LeaseGuard cannot set.
func (p *planner) setByHand(e *snapshot.Election, why string, c ContainerSetting) noKnobError {
	setting := Setting{Containers: []ContainerSetting{c}}
	return p.byHand(e, why, fmt.Sprintf("Set %s. Make the change %s", setting, p.where(setting)))
}

func (p *planner) where(setting Setting) string {
	changes := make([]snapshot.Change, len(setting.Containers))
	for i, c := range setting.Containers {
		changes[i].Container = c.Name
		for _, value := range c.Knobs {
			changes[i].Settings = append(changes[i].Settings, knob.Setting{Name: value.Name, Value: value.text()})
		}
	}
	return p.s.WhereToSet(changes...)
}

// byHand explains why a container has no usable knob, and what a person can do instead.
func (p *planner) byHand(e *snapshot.Election, why, change string) noKnobError {
	match := p.s.ProfileOf(e.Container)
	sentences := []string{why}
	switch {
	case change != "":
		sentences = append(sentences, change)
		if match.IgnoresRecord {
			sentences = append(sentences, "This version's standbys wait only their own lease, so two can lead until every replica has the change")
		}
	case match.Name == "":
		sentences = append(sentences, "If it has flags or variables for its timings, name them in spec.stretch.knobs")
	}
	if match.Fix != "" {
		sentences = append(sentences, strings.TrimSuffix(match.Fix, "."))
	}
	if p.bridgeable(e) == nil {
		sentences = append(sentences, fmt.Sprintf(`Or use the bridge, a sidecar that needs no timing flags: kubectl patch leaseguard -n %s %s --type merge -p '{"spec":{"stretch":{"method":"Bridge"}}}'`,
			p.s.Guard.Namespace, p.s.Guard.Name))
	}
	return noKnobError(strings.Join(sentences, ". "))
}

// permanent tells the user how to make a setting their own.
func (p *planner) permanent(setting Setting) string {
	if _, bridged := setting.bridge(); bridged {
		if p.status.Reverts < maxReverts {
			return ""
		}
		return " Add the label " + v1alpha1.StretchedLabel + "=true and the annotation " + v1alpha1.StretchAnnotation + "='" + setting.Encode() +
			"' to the pod template " + p.s.Workload.Owner.WhereToChange() + "."
	}
	return " To make it permanent, set the same " + p.where(setting) + "."
}

package snapshot

import (
	"cmp"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/knob"
	"leaseguard.io/leaseguard/internal/profile"
	"leaseguard.io/leaseguard/internal/workload"
)

// Knobs returns how a container's timings are set, if they can be: as the guard says,
// else as its profile says, else as its own flags show. At most one result is not nil.
func (s *Snapshot) Knobs(container string) (*v1alpha1.Knobs, *profile.Derived) {
	switch match := s.ProfileOf(container); {
	case s.Guard.Spec.Stretch.Knobs != nil:
		return s.Guard.Spec.Stretch.Knobs, nil
	case match.Knobs != nil || match.Derived != nil:
		return match.Knobs, match.Derived
	}
	if knobs, carried := knob.Carried(workload.Container(&s.Workload.Template.Spec, container)); carried {
		return &knobs, nil
	}
	return nil, nil
}

// Timings returns a container's timings in the pod template, as far as its knobs and its profile tell.
func (s *Snapshot) Timings(container string) (timings knob.Timings, err error) {
	c := workload.Container(&s.Workload.Template.Spec, container)
	switch knobs, derived := s.Knobs(container); {
	case knobs != nil:
		timings, err = knob.Read(c, *knobs)
	case derived != nil:
		value, readErr := knob.Duration(c, derived.Knob, derived.Format)
		if err = readErr; value > 0 {
			timings = derived.Timings(value)
		}
	}
	defaults := s.ProfileOf(container).Defaults
	return knob.Timings{
		Lease: cmp.Or(timings.Lease, defaults.Lease), Renew: cmp.Or(timings.Renew, defaults.Renew), Retry: cmp.Or(timings.Retry, defaults.Retry),
	}, err
}

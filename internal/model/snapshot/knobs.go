package snapshot

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/workload"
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
	if s.TimingsHidden(container) {
		return timings, err
	}
	defaults := s.ProfileOf(container).Defaults
	return knob.Timings{
		Lease: cmp.Or(timings.Lease, defaults.Lease), Renew: cmp.Or(timings.Renew, defaults.Renew), Retry: cmp.Or(timings.Retry, defaults.Retry),
	}, err
}

// TimingsIn is [Snapshot.Timings] for one pod, which may differ from the template.
func (s *Snapshot) TimingsIn(pod *corev1.PodSpec, container string) (knob.Timings, error) {
	if workload.Container(pod, container) == nil {
		return knob.Timings{}, nil
	}
	view := *s
	view.Workload = new(*s.Workload)
	view.Workload.Template.Spec = *pod
	return view.Timings(container)
}

// OriginalTimings are those of an election's unstretched candidates, as set or as measured before the stretch.
// They are zero if the lease is not known.
func (s *Snapshot) OriginalTimings(e *Election) knob.Timings {
	// Timings that cannot be read are zero.
	timings, _ := s.Timings(e.Container)
	for _, measured := range s.Guard.Status.Stretch.Original {
		if measured.Lock != e.Key.String() {
			continue
		}
		if measured.LeaseDuration.Duration > timings.Lease {
			// The timings in force are set out of sight.
			timings = knob.Timings{Lease: measured.LeaseDuration.Duration}
		}
		timings.Retry = max(timings.Retry, measured.RetryPeriod.Duration)
	}
	if timings.Lease == 0 {
		return knob.Timings{}
	}
	timings.Renew = cmp.Or(timings.Renew, knob.UsualRenewFor(timings.Lease))
	timings.Retry = cmp.Or(timings.Retry, e.History.Period, timings.Lease/4)
	return timings
}

// Patience is how long after its last renewal the holder would give up if it were not stretched: a retry period and a renew deadline.
func (s *Snapshot) Patience(e *Election) time.Duration {
	timings, pod := s.OriginalTimings(e), cmp.Or(e.HolderPod, e.ExitEvidence.Pod)
	if stretched := pod != nil && workload.Stretched(pod); timings.Lease == 0 || !stretched && timings.Lease.Truncate(time.Second) != e.History.Duration {
		timings = knob.Timings{Renew: knob.UsualRenewFor(e.History.Duration), Retry: cmp.Or(e.History.Period, e.History.Duration/4)}
	}
	return max(timings.Retry, s.RetryPeriod(e)) + timings.Renew
}

// RetryPeriod is the time between the holder's renewals, as seen or as set on its pod. One knob can stretch it with the lease.
func (s *Snapshot) RetryPeriod(e *Election) time.Duration {
	var own knob.Timings
	if pod := cmp.Or(e.HolderPod, e.ExitEvidence.Pod); pod != nil {
		// Timings that cannot be read are zero.
		own, _ = s.TimingsIn(&pod.Spec, e.Container)
	}
	return max(own.Retry, e.History.Period)
}

// TimingsHidden reports whether a container may get a timing through envFrom, so that its defaults say nothing.
func (s *Snapshot) TimingsHidden(container string) bool {
	c := workload.Container(&s.Workload.Template.Spec, container)
	knobs, _ := s.Knobs(container)
	return knobs != nil && (knob.MayBeInherited(c, knobs.LeaseDuration) || knob.MayBeInherited(c, knobs.RenewDeadline) || knob.MayBeInherited(c, knobs.RetryPeriod))
}

// Bootstrapper returns the profile of the target's kubeadm bootstrap controller, if it has one.
func (s *Snapshot) Bootstrapper() (profile.Match, bool) {
	if i := slices.IndexFunc(s.Profiles, func(m profile.Match) bool { return m.BootstrapTokenTTL != "" }); i >= 0 {
		return s.Profiles[i], true
	}
	return profile.Match{}, false
}

const defaultTokenTTL = 15 * time.Minute

// TokenTTL returns how long the bootstrap tokens last that the controller writes under this pod spec.
// With an error it returns the default.
func TokenTTL(spec *corev1.PodSpec, bootstrapper profile.Match) (ttl time.Duration, err error) {
	if c := workload.Container(spec, bootstrapper.Container); c != nil {
		ttl, err = knob.Duration(c, bootstrapper.BootstrapTokenTTL, v1alpha1.FormatDuration)
	}
	return cmp.Or(max(ttl, 0), defaultTokenTTL), err
}

// RenewDeadline reads the leader's own pod, since a stretch shows there and not in the template. It is zero if it is not known.
func (s *Snapshot) RenewDeadline(e *Election) time.Duration {
	if e.HolderPod == nil {
		return 0
	}
	// Timings that disagree with the record are not those in force, as behind the bridge.
	timings, err := s.TimingsIn(&e.HolderPod.Spec, e.Container)
	if err != nil || timings.Lease != 0 && timings.Lease.Truncate(time.Second) != e.Record.Duration {
		return 0
	}
	return timings.Renew
}

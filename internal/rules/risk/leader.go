package risk

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// leader is the process that holds one lock, or that would.
type leader struct {
	s *snapshot.Snapshot
	e *snapshot.Election
	// own are the process's timings, and recorded is the lease on the lock. The two leases differ behind the bridge.
	own      knob.Timings
	recorded time.Duration
	bridged  bool
	// retryAtMost stands in for a retry period that is not known, where the timings from before a stretch bound it.
	retryAtMost time.Duration
	// guarded means that a guard acts for it, and planned that it does not run yet.
	guarded, planned bool
}

// presentLeader reads the holder's own pod, since a stretch shows there and not in the template.
func presentLeader(s *snapshot.Snapshot, e *snapshot.Election, guarded bool) leader {
	l, pod := leader{s: s, e: e, guarded: guarded}, e.HolderPod
	if active := s.ActivePods(); pod == nil && len(active) > 0 {
		pod = active[0]
	}
	if pod == nil {
		pod = &corev1.Pod{Spec: s.Workload.Template.Spec}
	}
	l.own = timingsIn(s, &pod.Spec, e)
	l.recorded = l.own.Lease
	if e.Record.Holder != "" {
		l.recorded = e.Record.Duration
	}
	if workload.Stretched(pod) {
		original := measured(s, e)
		l.own.Retry, l.retryAtMost = max(l.own.Retry, original.Retry), longestRetry(original)
		if bridges(pod, e) {
			if original.Lease != 0 && original.Lease != l.own.Lease.Truncate(time.Second) {
				l.own = original
			}
			// While a stretch is undone, the bridge may record no more than the controller does.
			if l.bridged = l.recorded > l.own.Lease; l.bridged {
				return l
			}
		}
	}
	if l.own.Lease != 0 && l.own.Lease.Truncate(time.Second) != l.recorded.Truncate(time.Second) {
		// It has its timings from somewhere else, such as a config file.
		l.own, l.retryAtMost = knob.Timings{}, 0
	}
	l.own.Lease = l.recorded
	return l
}

// timingsIn takes timings that cannot be read, or that no elector would start with, for unknown.
func timingsIn(s *snapshot.Snapshot, pod *corev1.PodSpec, e *snapshot.Election) knob.Timings {
	timings, err := s.TimingsIn(pod, e.Container)
	if err != nil || timings.Invalid() != "" {
		return knob.Timings{}
	}
	return timings
}

// measured is what the operator saw on the lock before it stretched the target.
func measured(s *snapshot.Snapshot, e *snapshot.Election) knob.Timings {
	for _, original := range s.Guard.Status.Stretch.Original {
		if original.Lock == e.Key.String() {
			return knob.Timings{Lease: original.LeaseDuration.Duration, Retry: original.RetryPeriod.Duration}
		}
	}
	return knob.Timings{}
}

func bridges(pod *corev1.Pod, e *snapshot.Election) bool {
	annotation, _ := stretch.AnnotationOf(&pod.ObjectMeta)
	setting, _ := stretch.Decode(annotation)
	return lock.Bridged(pod) && slices.ContainsFunc(setting.Containers, func(c stretch.ContainerSetting) bool { return slices.Contains(c.Bridged, e.Path()) })
}

// under returns the leader that a setting would bring.
func (l leader) under(setting stretch.Setting) leader {
	l.guarded, l.planned = true, true
	for _, c := range setting.Containers {
		if c.Name != l.e.Container {
			continue
		}
		if l.recorded, l.bridged = duration(c.LeaseSeconds), len(c.Bridged) > 0; l.bridged {
			break
		}
		before := l.own
		l.own, l.retryAtMost = knob.Timings{}, longestRetry(before)
		if pod, err := (stretch.Setting{Containers: []stretch.ContainerSetting{c}}).Apply(&corev1.Pod{Spec: l.s.Workload.Template.Spec}, ""); err == nil {
			l.own = timingsIn(l.s, &pod.Spec, l.e)
		}
		l.own.Lease, l.own.Retry = l.recorded, max(l.own.Retry, before.Retry)
	}
	return l
}

func (l leader) tolerance() Tolerance {
	match := l.s.ProfileOf(l.e.Container)
	t := Tolerance{Rejoins: match.Rejoins}
	switch {
	case l.e.Shape == lock.ForLife:
		return Tolerance{Unlimited: true}
	case l.e.Shape == lock.Unrecognized || l.own.Lease == 0:
		t.Unknown = fmt.Sprintf("neither %s nor a flag gives its lease duration", l.e.Key)
	case match.KeepsLeading:
		t.Unknown = "this controller may go on working after it has lost its Lease"
	case match.LeadsOnRead || l.e.Fabric8 || l.e.JavaClient:
		t.Unknown = "its election library is not client-go, and gives up by other rules"
	case l.bridged:
		survives, ends := BehindBridge(l.own, l.recorded)
		t.SurvivesSeconds, t.EndsSeconds = roundDown(survives), roundUp(ends)
	default:
		own := l.own
		own.Retry = cmp.Or(own.Retry, l.retryAtMost)
		// Only Go's electors have timing flags of client-go's kind, or an identity that ends in _UUID.
		if own.Renew != 0 || lock.ParseIdentity(l.e.Record.Holder).Unique {
			t.EndsSeconds = roundUp(fatal(own))
		}
		switch {
		case own.Renew == 0:
			t.Unknown = "no flag or profile gives its renew deadline"
		case own.Retry == 0:
			t.Unknown = "no flag or profile gives its retry period"
		default:
			t.SurvivesSeconds = roundDown(survived(own))
		}
	}
	return t
}

func (l leader) isDeployment() bool { return l.s.Workload.Ref.Kind == v1alpha1.KindDeployment }

package snapshot

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/internal/lock"
)

// Repairable reports whether the lock may be deleted or released.
func (s *Snapshot) Repairable(e *Election) bool {
	_, releasable := s.Releasable(e)
	return releasable || s.Deletable(e)
}

// Deletable reports whether the lock is an orphan that this guard may delete.
func (s *Snapshot) Deletable(e *Election) bool {
	return e.Shape == lock.ForLife && e.Verdict.Standing == lock.Orphaned && e.Namespace == s.Guard.Namespace
}

// Releasable returns the proof that a Lease's holder has exited, if this guard may act on it.
func (s *Snapshot) Releasable(e *Election) (why string, proven bool) {
	// The exit of some other container would prove nothing.
	if !ptr.Deref(s.Guard.Spec.ReleaseLeases, true) || e.Certainty != Known || e.Record.Holder == "" || s.ProfileOf(e.Container).KeepsLeading {
		return "", false
	}
	tenure := lock.Tenure{Lock: e.Lock, Container: e.Container, Pods: s.Selected, Departed: s.Departed, SeenIn: e.SeenIn}
	if term := s.StoredTerm(e); term != nil {
		tenure.Credited = term.PodUID
	}
	// The selector may match another workload's pod, whose container of this name need not be the one that elects.
	if why, proven = lock.ProveExit(tenure); !proven || !s.Workload.Owns(tenure.HolderPod()) {
		return "", false
	}
	// A process outside the target can bear a node's name or a fixed hostname, so that holder must also have fallen silent.
	spec := &s.Workload.Template.Spec
	if (spec.HostNetwork || spec.Hostname != "" || spec.HostnameOverride != nil) && !s.namesPod(e) {
		proven = s.Clock.Elapsed(e.History.Changed, e.History.Patience())
	}
	return why, proven && !s.mayRenewOn(e)
}

func (s *Snapshot) namesPod(e *Election) bool {
	host := lock.ParseIdentity(e.Record.Holder).Host
	return slices.ContainsFunc(slices.Concat(s.Selected, s.Departed), func(pod *corev1.Pod) bool { return pod.Name == host })
}

package snapshot

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// Certainty is how well it is known which container competes for a lock.
type Certainty int

// The certainties.
const (
	// Guessed is enough to choose a log to read.
	Guessed Certainty = iota
	// Inferred from its flags, or from the log of an earlier term, is enough for a stretch, which is verified.
	Inferred
	// Known, because it is named, is alone or logged this term's start, is needed to release a Lease while the holder's pod lives.
	Known
)

// State is whether an election has a leader.
type State int

// The states.
const (
	// Vacant has no live holder.
	Vacant State = iota
	// Undecided names a holder that has neither renewed nor expired since LeaseGuard first looked.
	Undecided
	// Led has a live holder.
	Led
	// Idle rightly has no leader.
	Idle
	// Silent names a holder that is not known to have exited, and whose lease has not run out, but that has not renewed for longer than its patience.
	Silent
)

// Election is one lock and what is known of its holder.
type Election struct {
	lock.Lock
	History   lock.History
	Container string
	Certainty Certainty
	// LoggedContainer repeats Container if that was taken from a log, of this term or an earlier one.
	LoggedContainer string
	// LastSeen is the holder's pod, to be stored in the status.
	LastSeen *v1alpha1.Sighting
	// ExitEvidence is set for a Lease that names a holder.
	ExitEvidence lock.ExitEvidence
	// OwnerEvidence and Verdict are set for a leader-for-life lock.
	OwnerEvidence lock.OwnerEvidence
	Verdict       lock.Verdict

	State State
	// HolderPod is the target's pod that the lock names, live or not.
	HolderPod *corev1.Pod
}

// Leader is the target's pod that leads, or nil.
func (e *Election) Leader() *corev1.Pod {
	if e.State == Led {
		return e.HolderPod
	}
	return nil
}

// ConfirmedState does not take a running holder for a leader until something shows that it renews.
func (e *Election) ConfirmedState(now time.Time) State {
	if e.State == Led && e.Shape == lock.Expiring {
		return RecordState(e.Lock, e.History, now)
	}
	return e.State
}

// Silent reports whether the holder of an expiring lock has missed its renewals. The lock's own timer wakes a pass at that time.
func (e *Election) Silent(now time.Time) bool { return !now.Before(e.History.SilentAt()) }

// Assess sets each election's state.
func (s *Snapshot) Assess() {
	for _, e := range s.Elections {
		switch e.Shape {
		case lock.ForLife:
			s.assessForLife(e)
		case lock.Expiring:
			e.HolderPod = s.holderPod(e)
			if e.State = s.expiringState(e); e.State == Led || e.State == Undecided {
				e.State = s.unlessSilent(e)
			}
		case lock.Absent, lock.Unrecognized:
		}
		if e.Verdict.Standing == lock.Stopping || len(e.ExitEvidence.Kubelets) > 0 && e.ExitEvidence.Fate().Standing == lock.Stopping {
			// A heartbeat wakes no pass, so the count is polled.
			s.Clock.RequeueAfter(2 * time.Second)
		}
		needsNone := s.Workload.Replicas == 0 && len(s.ActivePods()) == 0 || s.ProfileOf(e.Container).NeedsNoLeader
		if needsNone && (e.State != Led || e.Shape == lock.Expiring && !e.History.Renewing) {
			e.State = Idle
		}
	}
}

func (s *Snapshot) assessForLife(e *Election) {
	e.Verdict = lock.Judge(e.OwnerEvidence)
	if e.OwnerEvidence.Pod != nil {
		e.HolderPod = s.Pod(e.OwnerEvidence.Pod.UID)
	}
	if e.Verdict.Standing == lock.Held && (e.HolderPod == nil || !workload.Exited(e.HolderPod, e.Container)) {
		e.State = Led
	}
}

// unlessSilent takes a holder for a leader no longer than it would lead without a stretch.
func (s *Snapshot) unlessSilent(e *Election) State {
	switch {
	case !e.Silent(s.Clock.Now) || s.ProfileOf(e.Container).KeepsLeading || !s.Clock.ElapsedOrRequeue(e.History.Changed, s.Patience(e)):
		return e.State
	// In an outage every holder is silent, and afterwards it needs a moment to be heard.
	case !s.APIHealthyFor(max(lock.MinSilence, s.RetryPeriod(e)*5/2)):
		return Undecided
	}
	return Silent
}

// MayBeMisnamed reports whether the guard's spec names a lock that its running pods have never been seen to hold.
func (s *Snapshot) MayBeMisnamed(e *Election) bool {
	return len(s.Guard.Spec.Locks) > 0 && e.State == Vacant && e.Shape != lock.ForLife && e.HolderPod == nil && len(s.Candidates(e)) > 0 &&
		!slices.ContainsFunc(s.Guard.Status.Terms, func(term v1alpha1.Term) bool { return term.Lock == e.String() && term.PodUID != "" })
}

// RecordState judges an expiring lock by its record alone, without its holder's pod.
func RecordState(l lock.Lock, history lock.History, now time.Time) State {
	switch {
	case l.Record.Holder == "" || !now.Before(history.Expiry(l)):
		return Vacant
	case history.Renewing || history.Dated:
		return Led
	}
	return Undecided
}

func (s *Snapshot) expiringState(e *Election) State {
	// The lock's own timer announces expiry, so that routine renewals need no recheck.
	if RecordState(e.Lock, e.History, s.Clock.Now) == Vacant {
		return Vacant
	}
	if e.HolderPod != nil {
		if e.Certainty != Guessed && holderExited(e) && !e.ExitEvidence.Outlived(e.HolderPod) && (!e.History.Renewing || !s.mayRenewOn(e)) {
			// Pod status may lag behind a restarted process that already renews.
			s.Clock.RequeueAfter(2 * time.Second)
			return Vacant
		}
		return Led
	}
	if term := s.StoredTerm(e); term != nil && term.PodUID != "" {
		// Its pod is gone. Only fresh renewals show that a force-deleted process lives on.
		if !e.History.Renewing || s.Clock.ElapsedOrRequeue(e.History.Changed, e.History.SilenceThreshold()) {
			return Vacant
		}
	}
	if e.History.Renewing {
		return Led
	}
	return Undecided
}

// mayRenewOn reports whether a holder has yet to fall silent whose clock seems far behind LeaseGuard's.
// It may be behind its kubelet's too, and then its renewals seem to come before any exit.
func (s *Snapshot) mayRenewOn(e *Election) bool {
	patience := e.History.SilenceThreshold()
	return e.History.Changed.Sub(e.Record.Renewed) > patience && !s.Clock.ElapsedOrRequeue(e.History.Changed, patience)
}

// holderExited reports whether the process that last renewed is no longer the container's current one.
func holderExited(e *Election) bool {
	runs := workload.Runs(e.HolderPod, e.Container)
	if len(runs) == 0 {
		return e.HolderPod.Status.Phase == corev1.PodPending && e.Record.Renewed.Before(e.HolderPod.CreationTimestamp.Time)
	}
	latest := runs[len(runs)-1]
	if latest.Exit != nil {
		return e.Record.Renewed.Before(latest.EndedBy())
	}
	// A start may be stamped after the process has acquired the Lease.
	writer, found := workload.RunAt(e.HolderPod, e.Container, e.Record.Renewed)
	return e.Record.Renewed.Before(latest.Started) && (!found || writer.Exit != nil || lock.Predates(e.Record, e.HolderPod))
}

// Package snapshot is everything known about one target at one instant: the only input of the pure rules.
package snapshot

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// Snapshot is one look at a target.
type Snapshot struct {
	Clock *Clock
	// Guard is the spec, and the status as last stored.
	Guard *v1alpha1.LeaseGuard
	// Problem is why the guard cannot work. With one, there are no Elections, and perhaps no Workload.
	Problem  *Problem
	Workload *workload.Workload
	Profiles []profile.Match
	// Selected are all the pods that the workload's selector matches, and Pods those that are its own.
	Selected, Pods []*corev1.Pod
	// Departed are selected pods that were deleted a moment ago, as last reported.
	Departed  []*corev1.Pod
	Elections []*Election
	Unguarded Unguarded
	API       APIHealth
	Evidence  Evidence
	// Rival is the older guard that acts instead of this one, if there is one.
	Rival *Rival
	// Actions are LeaseGuard's latest on this target, stored or not.
	Actions []v1alpha1.Action
}

// Problem is a reason for Ready to be False.
type Problem struct{ Reason, Message string }

// APIHealth is how LeaseGuard's own calls to the API server have fared.
type APIHealth struct {
	// WatchingSince is when LeaseGuard began to keep this record. It is zero if none is kept.
	WatchingSince time.Time
	// HealthySince is zero while calls fail or hang.
	HealthySince time.Time
	Stalls       []Interval
	// Stalled is the length of all stalls so far, including those that Stalls has dropped.
	Stalled time.Duration
	// Servers has each API server's heartbeats, for a target that may be fenced.
	Servers []lock.Heartbeats
	// ServerVersions are the resource versions of those servers' Leases, in order of name.
	ServerVersions []string
}

// StalledDuring reports whether LeaseGuard's own calls stalled for a good part of the interval.
func (h APIHealth) StalledDuring(during Interval) bool {
	return slices.ContainsFunc(h.Stalls, func(stall Interval) bool {
		coversEnd := stall.Length() > 3*time.Second && stall.From.Before(during.To) && !stall.To.Before(during.To)
		return coversEnd || during.Overlap(stall) > min(during.Length()/3, 5*time.Second)
	})
}

// StalledWithin reports whether a stall is going on, or ended less than d ago.
func (h APIHealth) StalledWithin(now time.Time, d time.Duration) bool {
	return len(h.Stalls) > 0 && now.Sub(h.Stalls[len(h.Stalls)-1].To) < d
}

// APIHealthyFor reports whether LeaseGuard's own calls have been healthy for d.
func (s *Snapshot) APIHealthyFor(d time.Duration) bool {
	switch {
	case s.API.WatchingSince.IsZero():
		return true
	case s.API.HealthySince.IsZero():
		s.Clock.RequeueAfter(time.Second)
		return false
	}
	return s.Clock.ElapsedOrRequeue(s.API.HealthySince, d)
}

// Pod returns the target's pod with this UID, or nil.
func (s *Snapshot) Pod(uid types.UID) *corev1.Pod { return lock.WithUID(s.Pods, uid) }

// ActivePods are the target's pods that are meant to go on running.
func (s *Snapshot) ActivePods() []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(s.Pods), func(pod *corev1.Pod) bool { return !workload.Active(pod) })
}

// Process is one run of a candidate's container.
type Process struct {
	Pod       *corev1.Pod
	Container string
	workload.Run
}

// ID identifies the process.
func (p Process) ID() ProcessID { return ProcessID{p.Pod.UID, p.Container, p.Index, p.Exit != nil} }

// ProcessID identifies a process, before or after its exit.
type ProcessID struct {
	Pod       types.UID
	Container string
	Run       int32
	Exited    bool
}

// Candidates are the running processes that compete in an election, oldest first.
func (s *Snapshot) Candidates(e *Election) []Process {
	var candidates []Process
	for _, pod := range s.ActivePods() {
		if run, running := workload.CurrentRun(pod, e.Container); running {
			candidates = append(candidates, Process{pod, e.Container, run})
		}
	}
	slices.SortStableFunc(candidates, func(a, b Process) int { return a.Started.Compare(b.Started) })
	return candidates
}

// maxExits bounds the logs read for a workload with many pods.
const maxExits = 5

// RecentExits are the latest exits of an election's candidates that could still matter, newest first.
// A pod that is being replaced is left out: its exit is a handover, whatever it logs.
func (s *Snapshot) RecentExits(e *Election) []Process {
	oldest := s.Clock.Now.Add(-s.LossRetention())
	var exits []Process
	for _, pod := range s.ActivePods() {
		if run, exited := workload.LastExit(pod, e.Container); exited && run.EndedBy().After(oldest) {
			exits = append(exits, Process{pod, e.Container, run})
		}
	}
	slices.SortStableFunc(exits, func(a, b Process) int { return b.EndedBy().Compare(a.EndedBy()) })
	return exits[:min(len(exits), maxExits)]
}

// LossRetention is how long a loss matters.
func (s *Snapshot) LossRetention() time.Duration {
	return max(s.Guard.Spec.StabilityWindowOrDefault(), s.Guard.Spec.Stretch.WindowOrDefault())
}

// ProfileOf returns the profile of a container. It is empty if there is none.
func (s *Snapshot) ProfileOf(container string) profile.Match {
	if i := slices.IndexFunc(s.Profiles, func(m profile.Match) bool { return m.Container == container }); i >= 0 {
		return s.Profiles[i]
	}
	return profile.Match{}
}

// SideEffects is what a container changes while it leads: as the guard says, else as its profile says, else anything.
func (s *Snapshot) SideEffects(container string) v1alpha1.SideEffects {
	return cmp.Or(s.Guard.Spec.SideEffects, s.ProfileOf(container).SideEffects, v1alpha1.SideEffectsExternal)
}

// LastSeen returns the stored sighting of a lock's holder, or nil.
func (s *Snapshot) LastSeen(lockUID types.UID) *v1alpha1.Sighting {
	for _, stored := range s.Guard.Status.Locks {
		if stored.LastSeen != nil && stored.LastSeen.LockUID == lockUID {
			return stored.LastSeen
		}
	}
	return nil
}

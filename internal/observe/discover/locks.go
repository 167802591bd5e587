package discover

import (
	"context"
	"slices"
	"strings"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// search collects one workload's locks, from the cheapest evidence to the dearest.
type search struct {
	*inventory
	w        *workload.Workload
	settings settings
	claims   []claim
	found    []v1alpha1.LockReference
	// profiles is empty for a guard that names its own locks.
	profiles []profile.Match
	// log is a candidate's, if one had to be read.
	log electionlog.Summary
	// needsNone means that a profile knows it to run without a leader.
	needsNone bool
}

// fromProfiles adds the locks that profiles know, unless a guard names its own. idleToo includes those of an election that is off.
func (s *search) fromProfiles(name string, idleToo bool) {
	// A guard that names an unknown profile says so in its own status.
	profiles, _ := profile.For(s.w, name)
	named := len(s.found) > 0
	if !named {
		s.profiles = profiles
	}
	for _, match := range profiles {
		s.needsNone = s.needsNone || match.NeedsNoLeader
		if !named && (!match.NeedsNoLeader || idleToo) {
			s.found = append(s.found, match.Locks...)
		}
	}
}

// fromEvidence adds the locks that the cluster shows. A log is read only if nothing else tells, and something hints at an election.
func (s *search) fromEvidence(ctx context.Context, askedFor bool) {
	s.fromObjects(ctx)
	s.fromCSIDriver()
	if hinted := askedFor || s.settings.hint() || s.elects() || len(s.claims) > 0; hinted && len(s.found) == 0 && !s.needsNone && s.usesThisCluster() {
		s.fromLog(ctx)
	}
}

// fromCSIDriver adds the Leases of all CSI sidecars once one of them shows the driver's name. A provisioner's holder may name no pod.
func (s *search) fromCSIDriver() {
	// On the host's network, the Lease that was found may be that of another driver on the same node.
	if s.w.Template.Spec.HostNetwork {
		return
	}
	profile.NameCSILocks(s.profiles, s.found)
	for _, match := range s.profiles {
		for _, ref := range match.Locks {
			if !match.NeedsNoLeader {
				s.add(lock.KeyOf(ref, s.w.Namespace), "")
			}
		}
	}
}

func (s *search) elects() bool {
	return s.settings.on || slices.ContainsFunc(s.profiles, profile.Match.ExpectsLock)
}

// lockUnknown reports whether the workload elects although no lock was found.
func (s *search) lockUnknown() bool {
	return len(s.found) == 0 && s.elects() && !s.needsNone && s.w.Replicas > 0 && s.usesThisCluster()
}

func (s *search) add(key lock.Key, container string) {
	if !slices.ContainsFunc(s.found, func(ref v1alpha1.LockReference) bool { return lock.KeyOf(ref, s.w.Namespace) == key }) {
		s.found = append(s.found, referenceTo(key, s.w, container))
	}
}

func (s *search) claimed(on reason) (keys []lock.Key) {
	for _, c := range s.claims {
		if c.reason == on {
			keys = append(keys, c.Key)
		}
	}
	slices.SortFunc(keys, compareKeys)
	return keys
}

// usesThisCluster is false where a name in its flags or its log may be that of a lock in another cluster.
func (s *search) usesThisCluster() bool {
	spec := &s.w.Template.Spec
	return !s.settings.off && (spec.HostNetwork || !snapshot.HasOwnCredentials(spec))
}

// fromObjects adds the locks that exist, and that its settings name or its pods hold.
func (s *search) fromObjects(ctx context.Context) {
	for _, named := range s.settings.locks {
		if key, exists := s.existing(named); exists && s.usesThisCluster() {
			s.add(key, named.container)
		} else if key := named.key(v1alpha1.KindConfigMap); strings.HasSuffix(key.Name, forLifeSuffix) && s.usesThisCluster() &&
			slices.ContainsFunc(s.plain, func(l lock.Lock) bool { return l.Key == key }) && s.hasNoData(ctx, key) {
			s.add(key, named.container)
		}
	}
	for _, key := range s.claimed(heldNow) {
		s.add(key, "")
	}
}

func (s *search) existing(named namedLock) (lock.Key, bool) {
	for _, kind := range []v1alpha1.LockKind{v1alpha1.KindLease, v1alpha1.KindConfigMap} {
		if _, listed := s.expiring[named.key(kind)]; listed {
			return named.key(kind), true
		}
	}
	return named.key(v1alpha1.KindLease), false
}

// fromLog finds the lock of a workload that holds none: it may never have been able to create it.
func (s *search) fromLog(ctx context.Context) {
	container, _ := workload.ElectingContainer(&s.w.Template)
	s.readLog(ctx, container)
	if lookAlikes := s.claimed(shapedForLife); s.log.ForLife && len(lookAlikes) == 1 {
		s.add(lookAlikes[0], container)
	}
	for _, path := range s.log.Locks {
		namespace, name, _ := strings.Cut(path, "/")
		key, exists := s.existing(namedLock{namespace: namespace, name: name})
		if !exists && slices.ContainsFunc(s.log.Failures, func(f electionlog.Failure) bool { return f.Lock == path && f.Denial.Resource == "configmaps" }) {
			key.Kind = v1alpha1.KindConfigMap
		}
		// A lock that is not here, and that the log has no trouble with, is in another cluster.
		if !exists && len(s.log.Failures) == 0 {
			seen, _, err := s.live.Lock(ctx, key)
			s.unseen.goOnWithout(err)
			exists = seen.Shape == lock.Expiring
		}
		if exists || len(s.log.Failures) > 0 {
			s.add(key, container)
		}
	}
	if len(s.found) > 0 || len(s.log.Locks) > 0 || s.log.ForLife {
		return
	}
	elects := s.settings.on || s.log.Lines > 0
	for _, named := range s.settings.locks {
		if elects {
			s.add(named.key(v1alpha1.KindLease), named.container)
		}
	}
	if once := s.claimed(heldOnce); len(s.found) == 0 && len(once) == 1 && (elects || s.w.Replicas == 0) {
		s.add(once[0], "")
	}
}

// maxLogsTried bounds the logs read for one workload.
const maxLogsTried = 3

func (s *search) readLog(ctx context.Context, container string) {
	var processes []snapshot.Process
	for _, pod := range s.podsOf(ctx, s.w) {
		for _, run := range slices.Backward(workload.Runs(pod, container)) {
			if workload.Active(pod) {
				processes = append(processes, snapshot.Process{Pod: pod, Container: container, Run: run})
			}
		}
	}
	for _, process := range processes[:min(len(processes), maxLogsTried)] {
		summary, err := s.evidence.Logs.Read(ctx, process, nil, 0)
		if err != nil {
			s.unseen.goOnWithout(err)
			return
		}
		if summary != nil && summary.Lines > 0 {
			s.log = *summary
			return
		}
	}
}

package discover

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/survey"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// KindGuard is the kind that a Subject may have besides those of workloads and locks.
const KindGuard = "LeaseGuard"

// Subject narrows a survey to the elections of one object. The zero value narrows nothing.
type Subject struct{ Kind, Name string }

func (s Subject) isWorkload(w *workload.Workload) bool {
	return s.Kind == string(w.Ref.Kind) && s.Name == w.Ref.Name || s.Kind == string(v1alpha1.KindPod) && mayName(w, s.Name)
}

func (s Subject) isLock(key lock.Key) bool { return s.Kind == string(key.Kind) && s.Name == key.Name }

func (s Subject) covers(t target) bool {
	return s == Subject{} || t.workload != nil && s.isWorkload(t.workload) || slices.ContainsFunc(t.locks, s.isLock) ||
		s.Kind == KindGuard && t.stored && t.guard.Name == s.Name
}

// target is a workload with its locks, or a lock of no known workload.
type target struct {
	workload *workload.Workload
	locks    []lock.Key
	// guard is nil without a workload, or without a lock.
	guard *v1alpha1.LeaseGuard
	// stored means that the guard exists in the cluster, and guarded that the workload has such a guard.
	stored, guarded bool
	// family means that a guard without spec.locks finds these locks too, and those that come later.
	family bool
	// log is all that is known of a workload that fails before it names a lock.
	log *electionlog.Summary
}

// touches reports whether the workload or one of the locks is in the namespace. Every target touches "".
func (t target) touches(namespace string) bool {
	return namespace == "" || t.workload != nil && t.workload.Namespace == namespace ||
		slices.ContainsFunc(t.locks, func(key lock.Key) bool { return key.Namespace == namespace })
}

// Survey is the elections that were found.
type Survey struct {
	inventory *inventory
	namespace string
	targets   []target
}

// Find looks for the elections of a namespace, or of all if it is empty.
func Find(ctx context.Context, c *Cluster, namespace string, subject Subject) (*Survey, error) {
	inv, err := takeInventory(ctx, c, namespace)
	if err != nil {
		return nil, err
	}
	if namespace != "" {
		inv.addHoldersElsewhere(ctx, namespace)
	}
	inv.names = indexNames(inv.workloads)
	guards := map[survey.Target][]*v1alpha1.LeaseGuard{}
	for i := range inv.guards {
		target := survey.TargetOf(&inv.guards[i])
		guards[target] = append(guards[target], &inv.guards[i])
	}
	claims := inv.claimsByHolder(ctx)
	perWorkload := make([][]target, len(inv.workloads))
	forEach(inv.workloads, func(i int, w *workload.Workload) {
		perWorkload[i] = inv.targetsOf(ctx, w, snapshot.Acting(guards[survey.TargetFor(w)]), claims[w], subject.isWorkload(w))
	})
	targets := slices.Concat(perWorkload...)

	strays := maps.Clone(inv.expiring)
	for _, t := range targets {
		for _, key := range t.locks {
			delete(strays, key)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(strays), compareKeys) {
		if strays[key].Record.Duration > 0 {
			targets = append(targets, target{locks: []lock.Key{key}})
		}
	}
	targets = slices.DeleteFunc(targets, func(t target) bool { return !subject.covers(t) || !t.touches(namespace) })
	return &Survey{inventory: inv, namespace: namespace, targets: targets}, ctx.Err()
}

// targetsOf returns a workload's guard, and a proposed one for the locks that no guard names.
func (inv *inventory) targetsOf(ctx context.Context, w *workload.Workload, stored *v1alpha1.LeaseGuard, claims []claim, askedFor bool) (targets []target) {
	spec := v1alpha1.LeaseGuardSpec{TargetRef: w.Ref}
	if stored != nil {
		spec = stored.Spec
	}
	s := &search{inventory: inv, w: w, settings: settingsOf(w), claims: claims, found: slices.Clone(spec.Locks)}
	s.fromProfiles(spec.Profile, stored != nil || askedFor)
	if stored != nil && len(spec.Locks) == 0 {
		// Only its status shows the members of a family.
		for _, l := range stored.Status.Locks {
			s.add(lock.Key{Kind: l.Kind, Namespace: l.Namespace, Name: l.Name}, "")
		}
	}
	known := len(s.found)
	s.fromEvidence(ctx, askedFor)

	unguarded := s.found
	if stored != nil && known > 0 {
		targets, unguarded = append(targets, target{workload: w, locks: keysOf(s.found[:known], w), guard: stored, stored: true, guarded: true}), s.found[known:]
	}
	proposed := target{workload: w, locks: keysOf(unguarded, w), guarded: stored != nil}
	switch _, decided := s.log.Cause(); {
	case len(unguarded) > 0:
		proposed.guard = &v1alpha1.LeaseGuard{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: KindGuard,
			Namespace: w.Namespace, Name: w.Ref.Name,
			Spec: v1alpha1.LeaseGuardSpec{TargetRef: w.Ref, Profile: spec.Profile},
		}
		// Locks that the profile knows are left to it, so that the guard follows an upgrade.
		if known < len(s.found) {
			proposed.guard.Spec.Locks = unguarded
			// A lock that only a log names has no holder, by which a guard would find it.
			proposed.family = s.log.Lines == 0 && profile.Finds(w, s.profiles, s.found)
		}
		if stored != nil && known == 0 {
			proposed.guard.Name, proposed.guard.Status, proposed.stored = stored.Name, stored.Status, true
		}
	case decided:
		proposed.log = &s.log
	default:
		if s.lockUnknown() {
			inv.unseen.note(fmt.Sprintf("%s has leader election switched on, but nothing tells which lock is its own.", w))
		}
		return targets
	}
	return append(targets, proposed)
}

func keysOf(refs []v1alpha1.LockReference, w *workload.Workload) []lock.Key {
	return viewEach(refs, func(ref *v1alpha1.LockReference) lock.Key { return lock.KeyOf(*ref, w.Namespace) })
}

// Unseen says what the survey could not see so far.
func (s *Survey) Unseen() []string { return s.inventory.unseen.list() }

// NewGuards returns a guard for each workload that holds elections and has none, but for LeaseGuard itself.
func (s *Survey) NewGuards(mode v1alpha1.Mode) []*v1alpha1.LeaseGuard {
	taken := map[string]bool{}
	for i := range s.inventory.guards {
		taken[s.inventory.guards[i].Namespace+"/"+s.inventory.guards[i].Name] = true
	}
	guards := []*v1alpha1.LeaseGuard{}
	for _, t := range s.targets {
		if t.guard == nil || t.guarded || survey.IsLeaseGuard(&t.workload.Template) || s.namespace != "" && t.guard.Namespace != s.namespace {
			continue
		}
		guard := t.guard.DeepCopy()
		guard.Spec.Mode = mode
		if t.family {
			guard.Spec.Locks = nil
		}
		// Applying a guard must not overwrite another workload's.
		for n := 2; taken[guard.Namespace+"/"+guard.Name]; n++ {
			guard.Name = fmt.Sprintf("%s-%d", t.guard.Name, n)
		}
		taken[guard.Namespace+"/"+guard.Name] = true
		if len(guard.Spec.Locks) > v1alpha1.MaxLocks {
			s.inventory.unseen.note(fmt.Sprintf("%s has %d locks; its guard names the first %d.", t.workload, len(guard.Spec.Locks), v1alpha1.MaxLocks))
			guard.Spec.Locks = guard.Spec.Locks[:v1alpha1.MaxLocks]
		}
		forgetLeaseContainers(guard.Spec.Locks)
		guards = append(guards, guard)
	}
	return guards
}

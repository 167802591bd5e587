package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// maxFamilyWatches bounds the locks that are read for one family. It leaves room for a whole new set of buckets beside the old.
const maxFamilyWatches = 2 * v1alpha1.MaxLocks

// profileLocks returns the locks that the target's profiles name or find, and notes those that go unguarded.
// It leaves out the containers, which electingContainer works out with their certainty.
func profileLocks(ctx context.Context, source Source, s *snapshot.Snapshot, asStored bool) ([]v1alpha1.LockReference, error) {
	members := make([][]lock.Key, len(s.Profiles))
	for i, match := range s.Profiles {
		var err error
		switch {
		case match.NeedsNoLeader || match.Family.Pattern == "" && len(match.Family.IfHeld) == 0:
		case asStored:
			members[i] = storedMembers(s, match.Family)
		default:
			members[i], err = findMembers(ctx, source, s, match)
		}
		if err != nil {
			return nil, fmt.Errorf("looking for the locks of container %s: %w", match.Container, err)
		}
	}
	profile.NameCSILocks(s.Profiles, references(slices.Concat(members...)))

	var keys []lock.Key
	for i, match := range s.Profiles {
		if match.ExpectsLock() && len(match.Locks)+len(members[i]) == 0 {
			s.Unguarded.NotFound = append(s.Unguarded.NotFound, match)
		}
		for _, named := range match.Locks {
			keys = appendNew(keys, lock.KeyOf(named, s.Guard.Namespace))
		}
		keys = appendNew(keys, members[i]...)
	}
	if len(keys) > v1alpha1.MaxLocks {
		s.Unguarded.OverLimit += len(keys) - v1alpha1.MaxLocks
	}
	return references(keys[:min(len(keys), v1alpha1.MaxLocks)]), nil
}

func storedMembers(s *snapshot.Snapshot, family profile.Family) []lock.Key {
	return slices.DeleteFunc(s.StoredLocks(), func(key lock.Key) bool {
		return !family.Fits(key, s.Guard.Namespace) && !family.Lists(key, s.Guard.Namespace)
	})
}

// findMembers returns a family's locks in order of name. Over the limit, those that are guarded already stay.
func findMembers(ctx context.Context, source Source, s *snapshot.Snapshot, match profile.Match) ([]lock.Key, error) {
	if err := readPods(ctx, source, s); err != nil {
		return nil, err
	}
	keys := storedMembers(s, match.Family)
	for _, ref := range match.Family.IfHeld {
		keys = appendNew(keys, lock.KeyOf(ref, s.Guard.Namespace))
	}
	elections, err := readElections(ctx, source, match.Container, keys)
	if err != nil {
		return nil, err
	}
	if incomplete(s, match.Family, elections) {
		found, err := source.SearchLeases(ctx, s, match)
		if err != nil {
			return nil, err
		}
		found = slices.DeleteFunc(slices.Clone(found), func(key lock.Key) bool { return slices.Contains(keys, key) })
		room := min(len(found), max(0, maxFamilyWatches-len(keys)))
		more, err := readElections(ctx, source, match.Container, found[:room])
		if err != nil {
			return nil, err
		}
		elections = append(elections, more...)
		s.Unguarded.OverLimit += len(found) - room
	}

	var members []lock.Key
	for _, e := range s.Members(match.Family, elections) {
		if len(members) < v1alpha1.MaxLocks {
			members = append(members, e.Key)
		} else {
			s.Unguarded.OverLimit++
		}
	}
	slices.SortFunc(members, func(a, b lock.Key) int { return strings.Compare(a.String(), b.String()) })
	return members, nil
}

// incomplete reports whether a search could add to a family's known elections.
func incomplete(s *snapshot.Snapshot, family profile.Family, known []*snapshot.Election) bool {
	// Two sidecars of one kind have a Lease each.
	lacking := 0
	for _, match := range s.Profiles {
		if match.Family.Pattern == family.Pattern && !match.NeedsNoLeader {
			lacking++
		}
	}
	for _, e := range known {
		if !s.PassedOver(e) {
			lacking--
		}
	}
	return family.Pattern != "" && (family.Many || lacking > 0)
}

func readElections(ctx context.Context, source Source, container string, keys []lock.Key) ([]*snapshot.Election, error) {
	elections := make([]*snapshot.Election, len(keys))
	for i, key := range keys {
		current, history, err := source.Lock(ctx, key)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", key, err)
		}
		elections[i] = &snapshot.Election{Lock: current, History: history, Container: container}
	}
	return elections, nil
}

func appendNew(keys []lock.Key, more ...lock.Key) []lock.Key {
	for _, key := range more {
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

func references(keys []lock.Key) []v1alpha1.LockReference {
	refs := make([]v1alpha1.LockReference, len(keys))
	for i, key := range keys {
		refs[i] = v1alpha1.LockReference{Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}
	}
	return refs
}

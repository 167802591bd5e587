package snapshot

import (
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
)

// HalfOfMultiLock reports whether a Lease's holder also holds the ConfigMap of the same name, as with client-go's configmapsleases.
// Its standbys take a free Lease beside a held ConfigMap for a new leader, and start their wait again.
func (s *Snapshot) HalfOfMultiLock(e *Election) bool {
	twin := lock.Key{Kind: v1alpha1.KindConfigMap, Namespace: e.Namespace, Name: e.Name}
	return e.Kind == v1alpha1.KindLease && slices.ContainsFunc(s.Elections, func(other *Election) bool {
		return other.Key == twin && other.Shape == lock.Expiring && other.Record.Holder == e.Record.Holder
	})
}

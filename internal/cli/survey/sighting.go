package survey

import (
	"bytes"
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/observe"
)

// sighting is one read of a lock.
type sighting struct {
	lock.Lock
	// writtenBy is when the record was last written at the latest, on the API server's clock. It is zero if that is not recorded.
	writtenBy time.Time
}

func sightLease(lease *coordinationv1.Lease) sighting {
	return sighting{lock.FromLease(lease), lastWrite(lease.ManagedFields, "renewTime")}
}

func sightConfigMap(configMap *corev1.ConfigMap) sighting {
	return sighting{lock.FromConfigMap(configMap), lastWrite(configMap.ManagedFields, resourcelock.LeaderElectionRecordAnnotationKey)}
}

// lastWrite ignores the managers of other fields: adding a label renews nothing.
func lastWrite(managers []metav1.ManagedFieldsEntry, field string) (by time.Time) {
	for _, manager := range managers {
		if manager.Time != nil && manager.FieldsV1 != nil && bytes.Contains(manager.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`)) {
			by = snapshot.Latest(by, manager.Time.Add(time.Second))
		}
	}
	return by
}

func (c *Cluster) sight(ctx context.Context, key lock.Key) (seen sighting, err error) {
	if key.Kind == v1alpha1.KindLease {
		var lease *coordinationv1.Lease
		if lease, err = c.live.Client.CoordinationV1().Leases(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{}); err == nil {
			seen = sightLease(lease)
		}
	} else {
		var configMap *corev1.ConfigMap
		if configMap, err = c.live.Client.CoreV1().ConfigMaps(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{}); err == nil {
			seen = sightConfigMap(configMap)
		}
	}
	if observe.Gone(err) {
		return sighting{Lock: lock.Lock{Key: key}}, nil
	}
	return seen, err
}

// trail is what a survey has seen of one lock.
type trail struct {
	sighting
	history lock.History
	// dated means that the history starts at the record's last write, not at the first sight of it.
	dated bool
}

// startTrail takes the API server's word for a record's age. The holder's own renewTime never makes it
// stale; it can only cast doubt on that word, and then the lock has to be watched.
func startTrail(seen sighting, serverNow, localNow time.Time) trail {
	expired := !serverNow.Before(seen.writtenBy.Add(seen.Record.Duration))
	disputed := expired && seen.Record.Holder != "" && localNow.Sub(seen.Record.Renewed) < seen.Record.Duration
	switch {
	case seen.Shape != lock.Expiring:
		return trail{sighting: seen, dated: true}
	case seen.writtenBy.IsZero() || disputed:
		return trail{sighting: seen, history: lock.FirstSight(seen.Lock, serverNow)}
	}
	return trail{sighting: seen, history: lock.FirstSight(seen.Lock, seen.writtenBy), dated: true}
}

func (t trail) next(seen sighting, serverNow time.Time) trail {
	t.history, t.sighting = t.history.Next(t.Lock, seen.Lock, serverNow, false), seen
	if !t.dated && !t.history.Renewing && !t.writtenBy.IsZero() && !serverNow.Before(t.history.Expiry(t.Lock)) {
		// A whole lease without a change settles the dispute.
		t.history, t.dated = lock.FirstSight(t.Lock, t.writtenBy), true
	}
	return t
}

// state judges an expiring lock by its record alone.
func (t trail) state(serverNow time.Time) snapshot.State {
	switch {
	case t.Record.Holder == "" || !serverNow.Before(t.history.Expiry(t.Lock)):
		return snapshot.Vacant
	case t.dated || t.history.Renewing:
		return snapshot.Led
	}
	return snapshot.Undecided
}

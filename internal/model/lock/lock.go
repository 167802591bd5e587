// Package lock gives one view of a Lease, an annotation lock and a leader-for-life lock,
// and decides when a holder is proven dead. It does no I/O.
package lock

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// Key names a lock.
type Key struct {
	Kind      v1alpha1.LockKind
	Namespace string
	Name      string
}

// KeyOf resolves a reference made by a guard in the given namespace.
func KeyOf(ref v1alpha1.LockReference, guardNamespace string) Key {
	return Key{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, guardNamespace), Name: ref.Name}
}

func (k Key) String() string { return string(k.Kind) + "/" + k.Path() }

// Path is the lock as the election libraries log it.
func (k Key) Path() string { return k.Namespace + "/" + k.Name }

// Resource is the lock's API group and resource, as RBAC names them.
func (k Key) Resource() metav1.GroupResource {
	if k.Kind == v1alpha1.KindConfigMap {
		return metav1.GroupResource{Resource: "configmaps"}
	}
	return metav1.GroupResource{Group: coordinationv1.GroupName, Resource: "leases"}
}

// Shape is the election scheme that an object belongs to.
type Shape int

// The shapes.
const (
	// Absent is a lock that does not exist.
	Absent Shape = iota
	// Expiring is a Lease, or a ConfigMap with the leader annotation.
	Expiring
	// ForLife is a ConfigMap with neither data nor the leader annotation.
	ForLife
	// Unrecognized is a ConfigMap with data, or with a leader annotation that cannot be read.
	Unrecognized
)

// Record is what the holder of an expiring lock wrote. Its times are on the holder's clock.
type Record struct {
	Holder      string
	Duration    time.Duration
	Acquired    time.Time
	Renewed     time.Time
	Transitions int32
}

// Equal compares records as a standby does.
func (r Record) Equal(other Record) bool {
	return r.SameTerm(other) && r.Renewed.Equal(other.Renewed)
}

// SameTerm reports whether the records differ at most by a renewal.
func (r Record) SameTerm(other Record) bool {
	return r.Holder == other.Holder && r.Duration == other.Duration &&
		r.Acquired.Equal(other.Acquired) && r.Transitions == other.Transitions
}

// Lock is all that LeaseGuard keeps of a lock object. In particular it holds no ConfigMap data.
type Lock struct {
	Key
	Shape           Shape
	UID             types.UID
	ResourceVersion string
	Created         time.Time
	Deleting        bool
	Owners          []metav1.OwnerReference
	Labels          map[string]string
	Record          Record
	// WrittenBy is when the record was last written at the latest, on the API server's clock. It is zero if that is not recorded.
	WrittenBy time.Time
	// Coordinated marks a Lease whose holder the control plane picks.
	Coordinated bool
	// Fabric8 marks a Lease that fabric8's client has written under its default user agent.
	Fabric8 bool
	// JavaClient does the same for the official Java client.
	JavaClient bool
	// Patched marks a Lease whose elector is known to renew by patch, so that its role needs no update.
	Patched bool
}

func fromMeta(kind v1alpha1.LockKind, meta *metav1.ObjectMeta) Lock {
	return Lock{
		Kind: kind, Namespace: meta.Namespace, Name: meta.Name,
		UID:             meta.UID,
		ResourceVersion: meta.ResourceVersion,
		Created:         meta.CreationTimestamp.Time,
		Deleting:        meta.DeletionTimestamp != nil,
		Owners:          meta.OwnerReferences,
		Labels:          meta.Labels,
	}
}

// FromLease views a Lease.
func FromLease(lease *coordinationv1.Lease) Lock {
	l := fromMeta(v1alpha1.KindLease, &lease.ObjectMeta)
	l.Shape = Expiring
	spec := &lease.Spec
	l.Record = Record{
		Holder: ptr.Deref(spec.HolderIdentity, ""), Duration: seconds(int64(ptr.Deref(spec.LeaseDurationSeconds, 0))), Transitions: ptr.Deref(spec.LeaseTransitions, 0),
		Acquired: ptr.Deref(spec.AcquireTime, metav1.MicroTime{}).Time, Renewed: ptr.Deref(spec.RenewTime, metav1.MicroTime{}).Time,
	}
	l.WrittenBy = lastWrite(lease.ManagedFields, "renewTime")
	l.Coordinated = ptr.Deref(lease.Spec.Strategy, "") != ""
	writtenBy := func(userAgent string) bool {
		return slices.ContainsFunc(lease.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, userAgent) })
	}
	l.Fabric8, l.JavaClient = writtenBy("fabric8"), writtenBy("Kubernetes Java Client")
	// kubert and kube-lease-manager acquire with an apply, and kube-leader-election writes under the holder's name.
	l.Patched = l.Fabric8 || slices.ContainsFunc(lease.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationApply || entry.Manager == l.Record.Holder
	})
	return l
}

// Released returns the spec that a clean shutdown writes.
func (l Lock) Released(now time.Time) coordinationv1.LeaseSpec {
	stamp := metav1.NewMicroTime(now)
	spec := coordinationv1.LeaseSpec{LeaseDurationSeconds: new(int32(1)), AcquireTime: &stamp, RenewTime: &stamp, LeaseTransitions: new(l.Record.Transitions)}
	// The Java client takes "" for a new holder, and waits for it. Rust's kube-leader-election fails for good on a Lease without the field.
	if !l.JavaClient {
		spec.HolderIdentity = new("")
	}
	return spec
}

// leaderAnnotation holds the record of a ConfigMap lock that expires.
const leaderAnnotation = "control-plane.alpha.kubernetes.io/leader"

// FromConfigMap views a ConfigMap, telling the two schemes apart by shape.
func FromConfigMap(configMap *corev1.ConfigMap) Lock {
	l := fromMeta(v1alpha1.KindConfigMap, &configMap.ObjectMeta)
	annotation, annotated := configMap.Annotations[leaderAnnotation]
	var record struct {
		HolderIdentity                          string
		LeaseDurationSeconds, LeaderTransitions int64
		AcquireTime, RenewTime                  metav1.Time
	}
	switch {
	case annotated && json.Unmarshal([]byte(annotation), &record) == nil:
		l.Shape, l.WrittenBy, l.Record = Expiring, lastWrite(configMap.ManagedFields, leaderAnnotation), Record{
			Holder: record.HolderIdentity, Duration: seconds(record.LeaseDurationSeconds), Acquired: record.AcquireTime.Time, Renewed: record.RenewTime.Time,
			Transitions: int32(record.LeaderTransitions), //nolint:gosec // Only displayed.
		}
	case annotated || len(configMap.Data)+len(configMap.BinaryData) > 0:
		l.Shape = Unrecognized
	default:
		l.Shape = ForLife
	}
	return l
}

// maxDuration keeps a malformed record from overflowing the arithmetic on it.
const maxDuration = 365 * 24 * time.Hour

func seconds(count int64) time.Duration {
	return time.Duration(min(max(count, 0), int64(maxDuration/time.Second))) * time.Second
}

// lastWrite ignores the managers of other fields: adding a label renews nothing.
func lastWrite(managers []metav1.ManagedFieldsEntry, field string) (by time.Time) {
	for _, manager := range managers {
		if manager.Time != nil && !manager.Time.Time.Before(by) && manager.FieldsV1 != nil && bytes.Contains(manager.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`)) {
			by = manager.Time.Add(time.Second)
		}
	}
	return by
}

// OwnerPod returns the owner of a lock that has exactly one, a Pod.
func (l Lock) OwnerPod() (metav1.OwnerReference, bool) {
	if len(l.Owners) == 1 && l.Owners[0].Kind == "Pod" && l.Owners[0].APIVersion == "v1" {
		return l.Owners[0], true
	}
	return metav1.OwnerReference{}, false
}

// Holder is the identity that the lock names, live or not.
func (l Lock) Holder() string {
	if owner, ok := l.OwnerPod(); ok && l.Shape == ForLife {
		return owner.Name
	}
	return l.Record.Holder
}

package ledger

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Lease is the object that the ledger keeps account of. The ledger never changes one in place.
type Lease = coordinationv1.Lease

// term is one holder's unbroken hold on a Lease.
type term struct {
	holder      string
	acquired    int64
	transitions int32
}

// record is a Lease as a standby compares it: at whole seconds.
type record struct {
	term
	renewed  int64
	duration time.Duration
}

func recordOf(lease *Lease) record {
	spec := &lease.Spec
	return record{
		holder: ptr.Deref(spec.HolderIdentity, ""), acquired: instant(spec.AcquireTime).Unix(), transitions: ptr.Deref(spec.LeaseTransitions, 0),
		renewed:  instant(spec.RenewTime).Unix(),
		duration: time.Duration(ptr.Deref(spec.LeaseDurationSeconds, 0)) * time.Second,
	}
}

func instant(t *metav1.MicroTime) time.Time { return ptr.Deref(t, metav1.MicroTime{}).Time }

// expiry is when the Lease runs out for an elector that counts from renewTime.
func expiry(lease *Lease) time.Time {
	return instant(lease.Spec.RenewTime).Add(recordOf(lease).duration)
}

// renews reports whether next is a later renewal of the term that previous records.
func renews(next, previous *Lease) bool {
	term := recordOf(next).term
	return term.holder != "" && term == recordOf(previous).term && instant(next.Spec.RenewTime).After(instant(previous.Spec.RenewTime))
}

// withSpec returns one Lease's metadata with another's spec.
func withSpec(metadata, spec *Lease) *Lease {
	return &Lease{ObjectMeta: metadata.ObjectMeta, Spec: spec.Spec}
}

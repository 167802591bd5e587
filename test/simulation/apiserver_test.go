package simulation

import (
	"errors"
	"strconv"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	namespace = "controllers"
	leaseName = "election"
)

var leases = coordinationv1.Resource("leases")

// apiServer stores one Lease and the pods. A stored object is never changed in place.
type apiServer struct {
	lease   *coordinationv1.Lease
	version int
	pods    []*corev1.Pod
}

func (s *apiServer) get() (*coordinationv1.Lease, error) {
	if s.lease == nil {
		return nil, apierrors.NewNotFound(leases, leaseName)
	}
	return s.lease.DeepCopy(), nil
}

func (s *apiServer) store(lease *coordinationv1.Lease) {
	s.version++
	s.lease = lease.DeepCopy()
	s.lease.UID, s.lease.ResourceVersion = "lease", strconv.Itoa(s.version)
}

func (s *apiServer) annotate(value string) {
	if lease, err := s.get(); err == nil {
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, "note", value)
		s.store(lease)
	}
}

// writeLease creates the Lease if the write has no version, and otherwise updates it. A nil author is the operator.
func (w *world) writeLease(lease *coordinationv1.Lease, author *pod) (*coordinationv1.Lease, error) {
	switch current := w.server.lease; {
	case current == nil:
	case lease.ResourceVersion == "":
		return nil, apierrors.NewAlreadyExists(leases, leaseName)
	case lease.ResourceVersion != current.ResourceVersion || lease.UID != current.UID:
		w.Conflicts++
		return nil, apierrors.NewConflict(leases, leaseName, errors.New("the object has been modified"))
	case holderOf(lease) == "":
		w.checkRelease(holderOf(current), author)
	}
	w.server.store(lease)
	w.operator.sawWrite(w.server.lease)
	return w.server.get()
}

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

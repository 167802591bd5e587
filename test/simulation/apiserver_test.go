package simulation

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const (
	namespace = "controllers"
	// otherNamespace holds a second install, which no guard names.
	otherNamespace = "other"
	workloadName   = "manager"
	lockName       = "election"
)

// apiServer stores the cluster's objects.
type apiServer struct {
	version    int
	byResource map[string]*collection
	pods       table[*corev1.Pod]
	nodes      table[*corev1.Node]
	configMaps table[*corev1.ConfigMap]
	leases     table[*coordinationv1.Lease]
	guards     table[*v1alpha1.LeaseGuard]

	deployments  table[*appsv1.Deployment]
	statefulSets table[*appsv1.StatefulSet]
	daemonSets   table[*appsv1.DaemonSet]

	refusesStatusUntil time.Time
}

func newAPIServer() *apiServer {
	s := &apiServer{version: 1, byResource: map[string]*collection{}}
	add := func(group schema.GroupVersion, kind, resource string) *collection {
		s.byResource[resource] = &collection{
			server: s, kind: group.WithKind(kind), resource: group.WithResource(resource).GroupResource(), changed: make(chan struct{}),
		}
		return s.byResource[resource]
	}
	s.pods.collection = add(corev1.SchemeGroupVersion, "Pod", "pods")
	s.nodes.collection = add(corev1.SchemeGroupVersion, "Node", "nodes")
	s.configMaps.collection = add(corev1.SchemeGroupVersion, "ConfigMap", "configmaps")
	s.leases.collection = add(coordinationv1.SchemeGroupVersion, "Lease", "leases")
	s.guards.collection = add(v1alpha1.GroupVersion, "LeaseGuard", "leaseguards")
	s.deployments.collection = add(appsv1.SchemeGroupVersion, "Deployment", "deployments")
	s.statefulSets.collection = add(appsv1.SchemeGroupVersion, "StatefulSet", "statefulsets")
	s.daemonSets.collection = add(appsv1.SchemeGroupVersion, "DaemonSet", "daemonsets")
	return s
}

// lease is the election's Lease, or nil.
func (s *apiServer) lease() *coordinationv1.Lease { return s.leases.get(namespace, lockName) }

// lock is the election's leader-for-life ConfigMap, or nil.
func (s *apiServer) lock() *corev1.ConfigMap { return s.configMaps.get(namespace, lockName) }

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

// writeLease creates the Lease if the write has no version, and otherwise updates it. A nil author is the operator.
func (w *world) writeLease(sent *coordinationv1.Lease, author *pod, manager string) (*coordinationv1.Lease, error) {
	lease, before, leases := sent.DeepCopy(), w.server.lease(), w.server.leases
	lease.ManagedFields = managedBy(manager, before)
	if lease.ResourceVersion == "" {
		if err := leases.create(lease); err != nil {
			return nil, err
		}
		w.claimed(holderOf(lease), author)
		w.noteLeaseWrite("", holderOf(lease), author)
		return lease.DeepCopy(), nil
	}
	if err := leases.check(lease); err != nil {
		w.tally[conflicts]++
		return nil, err
	}
	w.checkLeaseWrite(holderOf(before), holderOf(lease), author)
	// client-go sends the same record again after a lost reply, which is no renewal to a standby either.
	if !equality.Semantic.DeepEqual(before.Spec, lease.Spec) {
		w.noteLeaseWrite(holderOf(before), holderOf(lease), author)
	}
	leases.record(watch.Modified, lease)
	return lease.DeepCopy(), nil
}

// managedBy gives the writer the holder and the renewal time. Earlier writers keep an entry, for the fields that it left alone.
func managedBy(manager string, before *coordinationv1.Lease) (entries []metav1.ManagedFieldsEntry) {
	if before != nil {
		entries = slices.DeleteFunc(slices.Clone(before.ManagedFields), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == manager })
	}
	for i := range entries {
		entries[i].FieldsV1 = metav1.NewFieldsV1(`{"f:spec":{"f:leaseTransitions":{}}}`)
	}
	return append(entries, metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: coordinationv1.SchemeGroupVersion.String(),
		Time: new(metav1.Now()), FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:holderIdentity":{},"f:renewTime":{}}}`),
	})
}

func (w *world) deleteLock(lock *corev1.ConfigMap, by cause) {
	w.checkRemoval(lock.OwnerReferences[0].Name, by)
	w.server.configMaps.remove(lock)
}

// deletePod marks a pod for deletion, and removes it at once if there is no grace period or it has ended.
func (w *world) deletePod(object *corev1.Pod, grace time.Duration) {
	if workload.Terminal(object) {
		grace = 0
	}
	if object.DeletionTimestamp != nil && grace > 0 {
		return
	}
	object = w.server.pods.update(object, func(object *corev1.Pod) {
		object.DeletionTimestamp, object.DeletionGracePeriodSeconds = new(metav1.NewTime(time.Now().Add(grace))), new(int64(grace.Seconds()))
	})
	if grace > 0 {
		w.tracef("%s is deleted", object.UID)
		return
	}
	w.tracef("%s is removed from the API server", object.UID)
	w.revokeToken(object.UID)
	w.server.pods.remove(object)
}

// Package survey is what policies know of a cluster: its workloads, and the locks that discovery found for them.
package survey

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// The bounds of what LeaseGuard remembers of one namespace, whatever its tenant writes.
const (
	// MaxLocksPerNamespace holds for Leases, and for ConfigMaps that look like locks.
	MaxLocksPerNamespace = 1000
	// MaxWorkloadBytes holds for each kind of workload, and is enough for some thousands.
	MaxWorkloadBytes = 16 << 20
)

// Cluster is every namespace and workload that LeaseGuard serves, within those bounds.
type Cluster struct {
	Namespaces map[string]Namespace
	// Workloads are in order of namespace, name and kind.
	Workloads []Workload
	// Held are the locks that have a holder whose time has not run out.
	Held sets.Set[lock.Key]
	// Strays are held locks whose holder belongs to no known workload.
	Strays []lock.Lock
	// TooManyLocks and TooManyWorkloads are the namespaces over a bound, of which the rest went unseen.
	TooManyLocks, TooManyWorkloads sets.Set[string]
}

// Namespace is what a policy needs of one.
type Namespace struct {
	Name     string
	Labels   map[string]string
	Deleting bool
}

// Workload is one that may or may not hold elections. Of its pod template it has little more than the containers' names.
type Workload struct {
	*workload.Workload
	Labels   map[string]string
	OptedOut bool
	// Settled means that no rollout is under way, and that it has pods and all are ready.
	Settled bool
	// Search is nil if nobody asked, if nothing hints at an election, or until its turn has come.
	Search *Search
	// Waiting means that a search is due and has had no turn yet, or that a lock which may be its own could not be looked up.
	Waiting bool
}

// Search is what discovery found for one workload.
type Search struct {
	// Locks are those that its own ServiceAccount may write, and Denied the others.
	Locks  []v1alpha1.LockReference
	Denied []lock.Key
	// Excess means that it has more locks than a guard can name, of which the rest are left out.
	Excess bool
	// LockUnknown means that it elects and no lock was found, and ElectionOff that its settings say that it does not.
	LockUnknown, ElectionOff bool
	// NotFound names a container whose profile expects a lock that is not among these, and says why.
	NotFound string
	// Failure is a read that failed. What was found is still true, but there may be more.
	Failure string
}

// Target identifies a workload.
type Target struct {
	Namespace string
	Ref       v1alpha1.TargetReference
}

// TargetOf returns the workload that a guard names.
func TargetOf(guard *v1alpha1.LeaseGuard) Target {
	return Target{guard.Namespace, guard.Spec.TargetRef}
}

// TargetFor identifies a workload.
func TargetFor(w *workload.Workload) Target { return Target{w.Namespace, w.Ref} }

// Compare orders by namespace, name and kind.
func (t Target) Compare(other Target) int {
	return cmp.Or(cmp.Compare(t.Namespace, other.Namespace), cmp.Compare(t.Ref.Name, other.Ref.Name), cmp.Compare(t.Ref.Kind, other.Ref.Kind))
}

// OptsOut reports whether an object has the annotation that keeps policies off. A misspelt value counts: that is the safe reading.
func OptsOut(meta *metav1.ObjectMeta) bool {
	value, set := meta.Annotations[v1alpha1.IgnoreAnnotation]
	return set && value != "false"
}

// IsLeaseGuard recognises the operator itself, by the label that every install gives its pods.
func IsLeaseGuard(template *corev1.PodTemplateSpec) bool {
	return template.Labels["app.kubernetes.io/name"] == "leaseguard"
}

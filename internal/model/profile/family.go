package profile

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// familyRule is for a controller whose pod spec does not name its Leases.
type familyRule struct {
	Pattern       string              `json:"pattern"`
	Many          bool                `json:"many"`
	Optional      bool                `json:"optional"`
	NamespaceFrom []v1alpha1.KnobName `json:"namespaceFrom"`
}

// Family is the locks that may be a container's. Another workload's may fit too, so only a lock's holder tells whose it is.
type Family struct {
	// Pattern is a glob for the names of Leases in Namespace, which is empty for the workload's own.
	Namespace, Pattern string
	// Many means that one process holds any number of those Leases, rather than one.
	Many bool
	// Optional means that the controller also runs without any lock of the family.
	Optional bool
	// IfHeld are locks whose election may be off, or be won by another install.
	IfHeld []v1alpha1.LockReference
	// csi is a CSI sidecar's lock, whose name still lacks the driver's.
	csi *v1alpha1.LockReference
}

// csiFamily has no pattern for the provisioner, whose Lease bears the driver's name alone.
func csiFamily(partial v1alpha1.LockReference) Family {
	family := Family{Namespace: partial.Namespace, csi: &partial}
	if partial.Name != "" {
		family.Pattern = partial.Name + "*"
	}
	return family
}

func (f Family) fits(name string) bool {
	matches, _ := path.Match(f.Pattern, name)
	return matches && f.Pattern != ""
}

// Fits reports whether a lock fits the pattern, for a workload in this namespace.
func (f Family) Fits(key lock.Key, namespace string) bool {
	return key.Kind == v1alpha1.KindLease && key.Namespace == cmp.Or(f.Namespace, namespace) && f.fits(key.Name)
}

// Lists reports whether a lock is one of IfHeld.
func (f Family) Lists(key lock.Key, namespace string) bool { return lists(f.IfHeld, key, namespace) }

func lists(refs []v1alpha1.LockReference, key lock.Key, namespace string) bool {
	return slices.ContainsFunc(refs, func(ref v1alpha1.LockReference) bool { return lock.KeyOf(ref, namespace) == key })
}

// WhyNotFound says why a container of this family has no lock.
func (f Family) WhyNotFound(w *workload.Workload) string {
	switch {
	case len(f.IfHeld) > 0:
		return fmt.Sprintf("no pod holds %s, so its election may be off", lock.KeyOf(f.IfHeld[0], w.Namespace))
	case f.Pattern != "" && !f.Many && w.Template.Spec.HostNetwork:
		return fmt.Sprintf("on the host's network, a holder's name does not tell which Lease named %s is its own", f.Pattern)
	case f.Pattern != "":
		return fmt.Sprintf("no pod holds a Lease named %s in namespace %s", f.Pattern, cmp.Or(f.Namespace, w.Namespace))
	case f.csi != nil:
		return "its Lease bears the CSI driver's name, which neither a --drivername flag nor another sidecar's Lease gives"
	}
	return "the pod spec does not show the lock's name and namespace, or the lock is in another cluster"
}

// NameCSILocks gives every CSI sidecar its lock, if the workload's known locks show which driver they serve.
func NameCSILocks(matches []Match, known []v1alpha1.LockReference) {
	drivers, sidecars := sets.New[string](), sets.New[string]()
	for _, m := range matches {
		if m.Family.csi == nil {
			continue
		}
		// Two sidecars of one kind serve two drivers.
		if sidecars.Has(m.Name) {
			return
		}
		sidecars.Insert(m.Name)
		for _, ref := range known {
			if ref.Kind == v1alpha1.KindLease && m.Family.fits(ref.Name) {
				drivers.Insert(strings.TrimPrefix(ref.Name, m.Family.csi.Name))
			}
		}
	}
	if drivers.Len() != 1 {
		return
	}
	for i, m := range matches {
		if m.Family.csi == nil || m.NeedsNoLeader {
			continue
		}
		ref := *m.Family.csi
		if ref.Name += drivers.UnsortedList()[0]; validName(ref) {
			matches[i].Locks = []v1alpha1.LockReference{ref}
		}
	}
}

// Finds reports whether a guard without spec.locks finds all of these locks, given that the workload's pods hold them.
func Finds(w *workload.Workload, matches []Match, locks []v1alpha1.LockReference) bool {
	// Where a holder's name may be another workload's too, the guard claims less than a person may.
	sure := !w.Template.Spec.HostNetwork && w.Ref.Kind == v1alpha1.KindDeployment
	if matches = slices.Clone(matches); sure {
		NameCSILocks(matches, locks)
	}
	return !slices.ContainsFunc(locks, func(ref v1alpha1.LockReference) bool {
		key := lock.KeyOf(ref, w.Namespace)
		return !slices.ContainsFunc(matches, func(m Match) bool {
			return lists(m.Locks, key, w.Namespace) || sure && !m.NeedsNoLeader && (m.Family.Fits(key, w.Namespace) || m.Family.Lists(key, w.Namespace))
		})
	})
}

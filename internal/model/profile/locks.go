package profile

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/validation"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/lock"
)

// lockRule says how a controller names one lock.
type lockRule struct {
	span
	Kind          v1alpha1.LockKind   `json:"kind"`
	Name          string              `json:"name"`
	NameFrom      []v1alpha1.KnobName `json:"nameFrom"`
	Suffix        string              `json:"suffix"`
	SuffixFrom    []v1alpha1.KnobName `json:"suffixFrom"`
	RenamedBy     []v1alpha1.KnobName `json:"renamedBy"`
	PerCSIDriver  bool                `json:"perCSIDriver"`
	Namespace     string              `json:"namespace"`
	NamespaceFrom []v1alpha1.KnobName `json:"namespaceFrom"`
	IfHeld        bool                `json:"ifHeld"`
}

func (r lockRule) kind() v1alpha1.LockKind { return cmp.Or(r.Kind, v1alpha1.KindLease) }

func (e *entry) resolveLocks(s subject, hasConfigFile bool) (locks []v1alpha1.LockReference, family Family) {
	for _, rule := range e.Locks {
		if !rule.presumed(s.release) {
			continue
		}
		ref, known := rule.resolve(s, hasConfigFile)
		if known && rule.PerCSIDriver {
			driver := csiDriver(s)
			if driver == "" {
				return nil, csiFamily(ref)
			}
			ref.Name += driver
		}
		switch {
		case !known || !validName(ref):
		case rule.IfHeld:
			family.IfHeld, family.Optional = append(family.IfHeld, ref), true
		default:
			locks = append(locks, ref)
		}
	}
	if e.Family != nil && len(locks) == 0 {
		if where, known := (lockRule{NamespaceFrom: e.Family.NamespaceFrom}).resolve(s, hasConfigFile); known {
			family = Family{Namespace: where.Namespace, Pattern: e.Family.Pattern, Many: e.Family.Many, Optional: e.Family.Optional}
		}
	}
	return locks, family
}

// validName checks a name that comes from the target's flags, and has not passed the checks on a guard's own.
func validName(ref v1alpha1.LockReference) bool {
	return len(validation.IsDNS1123Subdomain(ref.Name)) == 0
}

func (r lockRule) resolve(s subject, hasConfigFile bool) (ref v1alpha1.LockReference, known bool) {
	known = s.lacks(r.RenamedBy...)
	read := func(names []v1alpha1.KnobName, fallback string) string {
		value, readable := s.setting(names...)
		// What a flag can set, the config file can too.
		if !readable || value == "" && len(names) > 0 && hasConfigFile {
			known = false
		}
		return cmp.Or(value, fallback)
	}
	ref = v1alpha1.LockReference{
		Kind:      r.kind(),
		Name:      read(r.NameFrom, r.Name),
		Namespace: read(r.NamespaceFrom, r.Namespace),
		Container: s.container.Name,
	}
	if suffix := read(r.SuffixFrom, r.Suffix); suffix != "" {
		ref.Name += "-" + suffix
	}
	if ref.Namespace == s.workload.Namespace {
		ref.Namespace = ""
	}
	return ref, known && (ref.Namespace == "" || len(validation.IsDNS1123Label(ref.Namespace)) == 0)
}

// csiDriver returns the driver's name as its sidecars spell it in a Lease, or "". They ask the driver
// for it, so the pod spec shows it only where the driver takes it from a flag.
func csiDriver(s subject) string {
	driver, containers := "", s.workload.Template.Spec.Containers
	for i := range containers {
		name, found, err := knob.Lookup(&containers[i], "--drivername")
		if !found {
			continue
		}
		if err != nil || driver != "" && name != driver {
			return ""
		}
		driver = name
	}
	return lock.CSISpelling(driver)
}

package profile

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/knob"
)

// lockRule says how a controller names one lock.
type lockRule struct {
	span
	Kind          v1alpha1.LockKind   `json:"kind"`
	Name          string              `json:"name"`
	NameFrom      []v1alpha1.KnobName `json:"nameFrom"`
	Namespace     string              `json:"namespace"`
	NamespaceFrom []v1alpha1.KnobName `json:"namespaceFrom"`
}

// electionRule says when a controller runs no election.
type electionRule struct {
	EnabledBy    []v1alpha1.KnobName `json:"enabledBy"`
	OffByDefault bool                `json:"offByDefault"`
}

func (r lockRule) resolve(c *corev1.Container, namespace string) (v1alpha1.LockReference, bool) {
	lock := v1alpha1.LockReference{Kind: cmp.Or(r.Kind, v1alpha1.KindLease), Name: r.Name, Namespace: r.Namespace, Container: c.Name}
	for field, names := range map[*string][]v1alpha1.KnobName{&lock.Name: r.NameFrom, &lock.Namespace: r.NamespaceFrom} {
		for _, name := range names {
			value, _, err := knob.Lookup(c, name)
			if err != nil {
				return lock, false
			}
			*field = cmp.Or(value, *field)
		}
	}
	if lock.Namespace == namespace {
		lock.Namespace = ""
	}
	return lock, true
}

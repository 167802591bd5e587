package profile

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// subject is the container that an entry is applied to.
type subject struct {
	workload  *workload.Workload
	container *corev1.Container
	release   release
}

// newSubject fills in the variables that carry the pod's namespace, since lock settings often refer to them.
func newSubject(w *workload.Workload, c *corev1.Container, r release) subject {
	resolved := *c
	resolved.Env = slices.Clone(c.Env)
	for i, variable := range resolved.Env {
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace" {
			resolved.Env[i] = corev1.EnvVar{Name: variable.Name, Value: w.Namespace}
		}
	}
	return subject{workload: w, container: &resolved, release: r}
}

// setting returns the value of the first knob that has one. It is not readable where one may be set outside the pod spec.
func (s subject) setting(names ...v1alpha1.KnobName) (value string, readable bool) {
	for _, name := range names {
		value, _, err := knob.Lookup(s.container, name)
		if err != nil || knob.MayBeInherited(s.container, name) {
			return "", false
		}
		if value != "" {
			return value, true
		}
	}
	return "", true
}

// lacks reports whether none of the knobs can have a value.
func (s subject) lacks(names ...v1alpha1.KnobName) bool {
	value, readable := s.setting(names...)
	return readable && value == ""
}

// has reports whether the pod spec sets the knob, even to a value that it does not show.
func (s subject) has(name v1alpha1.KnobName) bool {
	_, found, _ := knob.Lookup(s.container, name)
	return found
}

// switched returns the value of the first of these boolean knobs that is set.
func (s subject) switched(names []v1alpha1.KnobName) (on, known bool) {
	for _, name := range names {
		if on, known = knob.Switch(s.container, name); known || !s.lacks(name) {
			break
		}
	}
	return on, known
}

// electsElsewhere is true of a hosted control plane, whose locks are in the cluster that it serves.
// A cluster's own control plane is given a kubeconfig too, and runs on the host's network.
func (s subject) electsElsewhere() bool {
	return !s.workload.Template.Spec.HostNetwork && !s.lacks("--kubeconfig")
}

// Package policy decides which guards should exist, and what each policy's status says.
package policy

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/survey"
)

// Fleet is the policies and the guards that exist.
type Fleet struct {
	// policies are in the order in which they win.
	policies    []*policy
	guards      []*v1alpha1.LeaseGuard
	generated   map[survey.Target]*v1alpha1.LeaseGuard
	handWritten map[survey.Target]*v1alpha1.LeaseGuard
}

type policy struct {
	*v1alpha1.LeaseGuardPolicy
	namespaces, workloads labels.Selector
	// invalid is a mistake that the API server does not catch. Such a policy selects nothing, and keeps the guards that it has.
	invalid error
}

// NewFleet changes none of what it is given, and neither does anything else in this package.
func NewFleet(policies []*v1alpha1.LeaseGuardPolicy, guards []*v1alpha1.LeaseGuard) *Fleet {
	f := &Fleet{guards: guards, generated: map[survey.Target]*v1alpha1.LeaseGuard{}, handWritten: map[survey.Target]*v1alpha1.LeaseGuard{}}
	for _, p := range policies {
		f.policies = append(f.policies, compile(p))
	}
	slices.SortFunc(f.policies, func(a, b *policy) int {
		return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), cmp.Compare(a.Name, b.Name))
	})
	for _, guard := range guards {
		if guard.Policy() != "" {
			f.generated[survey.TargetOf(guard)] = guard
		} else {
			f.handWritten[survey.TargetOf(guard)] = guard
		}
	}
	return f
}

func compile(stored *v1alpha1.LeaseGuardPolicy) *policy {
	p := &policy{LeaseGuardPolicy: stored}
	parse := func(field string, selector *metav1.LabelSelector) labels.Selector {
		parsed, err := metav1.LabelSelectorAsSelector(cmp.Or(selector, &metav1.LabelSelector{}))
		if err != nil {
			p.invalid = fmt.Errorf("spec.%s: %w", field, err)
		}
		return parsed
	}
	p.namespaces, p.workloads = parse("namespaceSelector", p.Spec.NamespaceSelector), parse("selector", p.Spec.Selector)
	return p
}

func (p *policy) selectsNamespace(namespace survey.Namespace) bool {
	return p.invalid == nil && p.namespaces.Matches(labels.Set(namespace.Labels))
}

func (f *Fleet) policyNamed(name string) *policy {
	if i := slices.IndexFunc(f.policies, func(p *policy) bool { return p.Name == name }); i >= 0 {
		return f.policies[i]
	}
	return nil
}

// selecting returns the policies that select a workload, the winner first.
func (f *Fleet) selecting(namespace survey.Namespace, w *survey.Workload) (selecting []*policy) {
	for _, p := range f.policies {
		if p.selectsNamespace(namespace) && p.workloads.Matches(labels.Set(w.Labels)) && !survey.IsLeaseGuard(&w.Template) {
			selecting = append(selecting, p)
		}
	}
	return selecting
}

// Wants says whether a policy needs a workload's locks, and names its template's profile.
func (f *Fleet) Wants(namespace survey.Namespace, w *survey.Workload) (profile string, wanted bool) {
	selecting := f.selecting(namespace, w)
	if len(selecting) == 0 || w.OptedOut || f.handWritten[survey.TargetFor(w.Workload)] != nil {
		return "", false
	}
	return selecting[0].Spec.Template.Profile, true
}

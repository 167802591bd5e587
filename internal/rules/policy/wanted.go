package policy

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/survey"
)

// Wanted is all that a policy sets on a guard.
type Wanted struct {
	Policy   string
	Target   survey.Target
	Template v1alpha1.GuardTemplate
	Locks    []v1alpha1.LockReference
}

// document is a guard with only the fields that a policy sets.
type document struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		v1alpha1.GuardTemplate `json:",inline"`
		Locks                  []v1alpha1.LockReference `json:"locks,omitempty"`
	} `json:"spec"`
}

func encode[T any](value T) []byte {
	encoded, err := json.Marshal(value)
	utilruntime.Must(err) // Every caller passes plain data.
	return encoded
}

// template always has a mode, since a guard's own default is to enforce.
func (w *Wanted) template() v1alpha1.GuardTemplate {
	template := w.Template
	template.Mode = cmp.Or(template.Mode, v1alpha1.ModeObserve)
	return template
}

func (w *Wanted) document() (d document) {
	d.Metadata.Labels = map[string]string{v1alpha1.PolicyLabel: w.Policy}
	d.Metadata.Annotations = map[string]string{v1alpha1.TemplateAnnotation: string(encode(w.template()))}
	d.Spec.GuardTemplate, d.Spec.Locks = w.template(), w.Locks
	return d
}

// Guard returns the guard to create.
func (w *Wanted) Guard() *v1alpha1.LeaseGuard {
	guard := &v1alpha1.LeaseGuard{}
	utilruntime.Must(json.Unmarshal(encode(w.document()), guard)) // A template's fields are a guard's.
	guard.Namespace, guard.Name, guard.Spec.TargetRef = w.Target.Namespace, w.Target.Ref.PolicyGuardName(), w.Target.Ref
	return guard
}

func (w *Wanted) isMetBy(guard *v1alpha1.LeaseGuard) bool {
	template, overlaid := encode(w.template()), guard.Spec.DeepCopy()
	utilruntime.Must(json.Unmarshal(template, overlaid))
	return guard.Policy() == w.Policy && guard.Annotations[v1alpha1.TemplateAnnotation] == string(template) &&
		slices.Equal(guard.Spec.Locks, w.Locks) && reflect.DeepEqual(overlaid, &guard.Spec)
}

// Patch returns the merge patch that sets what the policy sets, unsets what it set before, and leaves all else alone.
// The API server refuses it unless the guard is still this very version.
func (w *Wanted) Patch(stored *v1alpha1.LeaseGuard) ([]byte, error) {
	var before document
	// An annotation that was damaged only means that nothing is unset.
	_ = json.Unmarshal([]byte(stored.Annotations[v1alpha1.TemplateAnnotation]), &before.Spec.GuardTemplate)
	after, current := w.document(), stored.DeepCopy()
	after.Metadata.ResourceVersion, current.ResourceVersion = stored.ResourceVersion, ""
	return jsonmergepatch.CreateThreeWayJSONMergePatch(encode(before), encode(after), encode(current))
}

package remedy

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/go-logr/logr"
	"gomodules.xyz/jsonpatch/v2"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/stretch"
	"leaseguard.io/leaseguard/internal/workload"
)

// guardedPatch is a JSON patch that the API server refuses unless the object is still this very version.
func guardedPatch(uid types.UID, resourceVersion string, operations ...jsonpatch.Operation) ([]byte, error) {
	return json.Marshal(append(operations,
		jsonpatch.NewOperation("replace", "/metadata/uid", uid),
		jsonpatch.NewOperation("replace", "/metadata/resourceVersion", resourceVersion)))
}

// SetTemplate puts the label and the annotation on a workload's pod template, or removes both if
// annotation is empty. It returns the version of the workload that will show the change.
func (h Hands) SetTemplate(ctx context.Context, w *workload.Workload, annotation string) (*v1alpha1.WorkloadVersion, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(string(w.Ref.Kind)))
	name := w.Ref.Name
	// OLM reverts its Deployments, and rolls out what the ClusterServiceVersion says.
	viaOLM := w.Owner.Manager == workload.OLM
	if viaOLM {
		object.SetGroupVersionKind(schema.GroupVersionKind{Group: "operators.coreos.com", Version: "v1alpha1", Kind: "ClusterServiceVersion"})
		name = w.Owner.Name
	}
	if err := h.Direct.Get(ctx, types.NamespacedName{Namespace: w.Namespace, Name: name}, object); err != nil {
		return nil, fmt.Errorf("reading %s %s: %w", object.GetKind(), name, err)
	}
	if !viaOLM && (object.GetUID() != w.UID || object.GetGeneration() != w.Generation) {
		return nil, ErrOvertaken
	}

	before := object.DeepCopy()
	holder := object.Object
	if viaOLM {
		var err error
		if holder, err = deploymentIn(object, w.Ref.Name); err != nil {
			return nil, err
		}
	}
	if err := mark(holder, annotation); err != nil {
		return nil, fmt.Errorf("changing the pod template in %s %s: %w", object.GetKind(), name, err)
	}
	patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
	if err := h.Direct.Patch(ctx, object, patch, client.FieldOwner(fieldManager)); err != nil {
		return nil, overtaken(err)
	}
	was, _ := stretch.AnnotationOf(&w.Template.ObjectMeta)
	logr.FromContextOrDiscard(ctx).Info("Changed a pod template", "kind", object.GetKind(), "object", name, "was", was, "now", annotation)

	version := &v1alpha1.WorkloadVersion{UID: w.UID, Generation: w.Generation}
	if was != annotation {
		version.Generation++
	}
	return version, nil
}

// deploymentIn returns the part of a ClusterServiceVersion that describes a Deployment, to be changed in place.
func deploymentIn(csv *unstructured.Unstructured, name string) (map[string]any, error) {
	if origin, copied := csv.GetLabels()["olm.copiedFrom"]; copied {
		return nil, fmt.Errorf("ClusterServiceVersion %s is a copy of the one in namespace %s", csv.GetName(), origin)
	}
	field, _, _ := unstructured.NestedFieldNoCopy(csv.Object, "spec", "install", "spec", "deployments")
	deployments, _ := field.([]any)
	for _, deployment := range deployments {
		if fields, _ := deployment.(map[string]any); fields["name"] == name {
			return fields, nil
		}
	}
	return nil, fmt.Errorf("ClusterServiceVersion %s has no Deployment %s", csv.GetName(), name)
}

// mark changes nothing but the one label and the one annotation.
func mark(holder map[string]any, annotation string) error {
	label := []string{"spec", "template", "metadata", "labels", v1alpha1.StretchedLabel}
	note := []string{"spec", "template", "metadata", "annotations", v1alpha1.StretchAnnotation}
	if annotation == "" {
		unstructured.RemoveNestedField(holder, label...)
		unstructured.RemoveNestedField(holder, note...)
		return nil
	}
	if err := unstructured.SetNestedField(holder, "true", label...); err != nil {
		return err
	}
	return unstructured.SetNestedField(holder, annotation, note...)
}

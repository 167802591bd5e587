package act

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// setTemplate puts the label and the annotation on a workload's pod template, or removes both if
// annotation is empty. It returns the version of the workload that will show the change.
func (w Writer) setTemplate(ctx context.Context, target *workload.Workload, annotation string) (*v1alpha1.WorkloadVersion, error) {
	was, _ := stretch.AnnotationOf(&target.Template.ObjectMeta)
	var err error
	viaOLM := target.Owner.Manager == workload.OLM
	if viaOLM {
		// OLM reverts its Deployments, and rolls out what the ClusterServiceVersion says.
		err = w.markIn(ctx, clusterServiceVersion, types.NamespacedName{Namespace: target.Namespace, Name: target.Owner.Name}, annotation,
			func(csv *unstructured.Unstructured) (map[string]any, error) {
				return deploymentIn(csv, target.Ref.Name)
			})
	}
	// While a rollout is stuck, OLM ignores the ClusterServiceVersion until its install times out, five minutes later.
	if err == nil && (!viaOLM || was != "") {
		err = w.markIn(ctx, appsv1.SchemeGroupVersion.WithKind(string(target.Ref.Kind)), types.NamespacedName{Namespace: target.Namespace, Name: target.Ref.Name}, annotation,
			func(live *unstructured.Unstructured) (map[string]any, error) {
				if live.GetUID() != target.UID || live.GetGeneration() != target.Generation {
					return nil, ErrStale
				}
				return live.Object, nil
			})
	}
	if err != nil {
		return nil, err
	}
	logr.FromContextOrDiscard(ctx).Info("Changed a pod template", "workload", target.String(), "viaOLM", viaOLM, "was", was, "now", annotation)

	version := &v1alpha1.WorkloadVersion{UID: target.UID, Generation: target.Generation}
	if was != annotation {
		version.Generation++
	}
	return version, nil
}

var clusterServiceVersion = schema.GroupVersionKind{Group: "operators.coreos.com", Version: "v1alpha1", Kind: "ClusterServiceVersion"}

// markIn changes the pod template in an object. locate returns the part of it that has the shape of a workload.
func (w Writer) markIn(ctx context.Context, kind schema.GroupVersionKind, name types.NamespacedName, annotation string,
	locate func(*unstructured.Unstructured) (map[string]any, error),
) error {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	if err := w.Direct.Get(ctx, name, object); err != nil {
		return fmt.Errorf("reading %s %s: %w", kind.Kind, name.Name, err)
	}
	patch := client.MergeFromWithOptions(object.DeepCopy(), client.MergeFromWithOptimisticLock{})
	holder, err := locate(object)
	if err != nil {
		return err
	}
	if err := mark(holder, annotation); err != nil {
		return fmt.Errorf("changing the pod template in %s %s: %w", kind.Kind, name.Name, err)
	}
	return staleIfChanged(w.Direct.Patch(ctx, object, patch, client.FieldOwner(fieldManager)))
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

package act

import (
	"context"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// ChangeCauseAnnotation is what `kubectl rollout history` shows.
const ChangeCauseAnnotation = "kubernetes.io/change-cause"

// ChangeCause is why LeaseGuard started a rollout. It goes on that rollout's ReplicaSet or ControllerRevision.
// On the workload it would take a field from the owner, and be copied to each of the owner's later rollouts.
type ChangeCause struct {
	target   *workload.Workload
	template *corev1.PodTemplateSpec
	text     string
}

// newChangeCause describes a step that has just changed the target's pod template.
func newChangeCause(guard string, target *workload.Workload, plan *stretch.Plan) *ChangeCause {
	template := target.Template.DeepCopy()
	delete(template.Labels, v1alpha1.StretchedLabel)
	delete(template.Annotations, v1alpha1.StretchAnnotation)
	if plan.Step == stretch.Label {
		markStretched(&template.ObjectMeta, plan.Setting)
	}
	return &ChangeCause{target, template, safetext.Line(fmt.Sprintf("LeaseGuard %s (%s): %s", guard, plan.Action, plan.Why), v1alpha1.MaxMessage)}
}

func markStretched(meta *metav1.ObjectMeta, setting stretch.Setting) {
	metav1.SetMetaDataLabel(meta, v1alpha1.StretchedLabel, "true")
	metav1.SetMetaDataAnnotation(meta, v1alpha1.StretchAnnotation, setting.Encode())
}

// revision is a ReplicaSet or a ControllerRevision, and its pod template.
type revision struct {
	client.Object
	template corev1.PodTemplateSpec
}

// RecordCause annotates the revision that has the changed template. It reports false if the workload's controller has yet to make one.
func (w Writer) RecordCause(ctx context.Context, cause *ChangeCause) (recorded bool, err error) {
	revisions, err := w.revisionsOf(ctx, cause.target)
	if err != nil {
		return false, fmt.Errorf("listing the revisions of %s: %w", cause.target, err)
	}
	for i := range revisions {
		r := &revisions[i]
		delete(r.template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		if owner := metav1.GetControllerOf(r); owner == nil || owner.UID != cause.target.UID || !equality.Semantic.DeepEqual(&r.template, cause.template) {
			continue
		}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]string{ChangeCauseAnnotation: cause.text}}})
		if err == nil {
			err = w.Direct.Patch(ctx, r.Object, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(fieldManager))
		}
		return err == nil, err
	}
	return false, nil
}

func (w Writer) revisionsOf(ctx context.Context, target *workload.Workload) (revisions []revision, err error) {
	selector, err := metav1.LabelSelectorAsSelector(target.Selector)
	if err != nil {
		return nil, err
	}
	selected := &client.ListOptions{Namespace: target.Namespace, LabelSelector: selector}
	if target.Ref.Kind == v1alpha1.KindDeployment {
		sets := &appsv1.ReplicaSetList{}
		err = w.Direct.List(ctx, sets, selected)
		for i := range sets.Items {
			revisions = append(revisions, revision{&sets.Items[i], sets.Items[i].Spec.Template})
		}
		return revisions, err
	}
	stored := &appsv1.ControllerRevisionList{}
	err = w.Direct.List(ctx, stored, selected)
	for i := range stored.Items {
		// Its data is a patch of a StatefulSet or a DaemonSet, which have the template in the same place.
		var patch appsv1.DaemonSet
		if json.Unmarshal(stored.Items[i].Data.Raw, &patch) == nil {
			revisions = append(revisions, revision{&stored.Items[i], patch.Spec.Template})
		}
	}
	return revisions, err
}

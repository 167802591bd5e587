package act

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// proveWebhook has the API server admit a pod with the setting, as a dry run.
func (w Writer) proveWebhook(ctx context.Context, target *workload.Workload, setting stretch.Setting) error {
	template := target.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name, pod.GenerateName, pod.Namespace = "", "leaseguard-dry-run-", target.Namespace
	markStretched(&pod.ObjectMeta, setting)
	for _, claim := range target.Claims {
		if !slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == claim }) {
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
				Name: claim, PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
			})
		}
	}
	admitted, err := w.Live.Client.CoreV1().Pods(target.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return fmt.Errorf("a dry run of a stretched pod was refused: %w", err)
	}
	if !setting.AppliedTo(admitted) {
		return errors.New("a dry run of a pod came back unstretched: the API server does not reach LeaseGuard's webhook, " +
			"or, for the bridge, has no native sidecars")
	}
	return nil
}

// evict removes a pod if its disruption budgets allow.
func (w Writer) evict(ctx context.Context, pod *corev1.Pod) error {
	err := w.Live.Client.PolicyV1().Evictions(pod.Namespace).Evict(ctx, &policyv1.Eviction{
		Namespace: pod.Namespace, Name: pod.Name,
		DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
	})
	return removed(ctx, pod, err)
}

// deleteUnready removes a pod that is not serving, and so is no part of any budget. It fails if the pod has changed.
func (w Writer) deleteUnready(ctx context.Context, pod *corev1.Pod) error {
	return removed(ctx, pod, w.Live.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion},
	}))
}

// stop has a pod's processes killed at once, and with force removes the pod without waiting for that. It fails if the pod has changed.
func (w Writer) stop(ctx context.Context, pod *corev1.Pod, force bool) error {
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(1)), Preconditions: &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}}
	if force {
		*options.GracePeriodSeconds = 0
	}
	return removed(ctx, pod, w.Live.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options))
}

func removed(ctx context.Context, pod *corev1.Pod, err error) error {
	if err != nil {
		return staleIfChanged(fmt.Errorf("removing pod %s: %w", pod.Name, err))
	}
	logr.FromContextOrDiscard(ctx).Info("Removed a pod", "pod", pod.Name, "uid", pod.UID, "node", pod.Spec.NodeName, "phase", pod.Status.Phase)
	return nil
}

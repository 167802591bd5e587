package discover

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/survey"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/observe/watch"
)

// followed is the outline of a workload, with what is worked out once for each of its versions.
type followed struct {
	survey.Workload
	settings settings
	// hinted means that its settings or a profile suggest an election.
	hinted bool
}

type sizedObject interface {
	watch.Object
	Size() int
}

// workloadOverhead is about what a workload takes in memory besides its encoded size.
const workloadOverhead = 2 << 10

func followWorkloads[T sizedObject](ctx context.Context, source *cache.ListWatch, news func(),
	view func(T) *workload.Workload, parts func(T) (meta *metav1.ObjectMeta, spec *corev1.PodSpec, ready int32),
) subset[*followed] {
	describe := func(object T) survey.Workload {
		meta, _, ready := parts(object)
		w := view(object)
		return survey.Workload{
			Workload: w, Labels: meta.Labels, OptedOut: survey.OptsOut(meta) || survey.OptsOut(&w.Template.ObjectMeta),
			Settled: !w.RollingOut && w.Replicas != 0 && ready >= w.Replicas,
		}
	}
	return watch.StartSubset(ctx, source, watch.Filter[T]{
		PerNamespace: survey.MaxWorkloadBytes, Weight: func(object T) int { return workloadOverhead + object.Size() },
		Keep: func(object T) (string, bool) {
			meta, spec, _ := parts(object)
			trim(meta, spec)
			w := describe(object)
			return fmt.Sprint(w.UID, w.Generation, w.Labels, w.OptedOut, w.Settled), w.Ref.Kind != v1alpha1.KindPod || w.Replicas == workload.Uncounted
		},
	}, func(object T) *followed {
		w := &followed{Workload: describe(object)}
		w.settings = settingsOf(w.Workload.Workload)
		profiles, _ := profile.For(w.Workload.Workload, "")
		w.hinted, w.Template = w.settings.hint() || len(profiles) > 0, outline(&w.Template)
		return w
	}, news)
}

// trim drops, in place, the bulky parts of a workload that discovery does not read.
func trim(meta *metav1.ObjectMeta, spec *corev1.PodSpec) {
	pod := workload.TrimPod(&corev1.Pod{ObjectMeta: *meta, Spec: *spec})
	*meta, *spec = pod.ObjectMeta, pod.Spec
}

// outline is all that is kept of a pod template. Few workloads elect, and a search reads the whole of those.
func outline(template *corev1.PodTemplateSpec) (kept corev1.PodTemplateSpec) {
	spec := &template.Spec
	kept.Spec = corev1.PodSpec{Hostname: spec.Hostname, HostNetwork: spec.HostNetwork, ServiceAccountName: spec.ServiceAccountName}
	for _, name := range workload.ContainerNames(spec) {
		kept.Spec.Containers = append(kept.Spec.Containers, corev1.Container{Name: name})
	}
	if survey.IsLeaseGuard(template) {
		kept.Labels = template.Labels
	}
	return kept
}

func followLocks[T watch.Object](ctx context.Context, source *cache.ListWatch, news func(), view func(T) lock.Lock, matters func(T, lock.Lock) bool) subset[lock.Lock] {
	return watch.StartSubset(ctx, source, watch.Filter[T]{PerNamespace: survey.MaxLocksPerNamespace, Keep: func(object T) (string, bool) {
		l := view(object)
		kept := len(l.Holder()) <= maxHolder && matters(object, l)
		// Whoever may write a lock chooses the size of these.
		object.SetLabels(nil)
		if l.Kind == v1alpha1.KindLease || l.Shape != lock.Expiring {
			object.SetAnnotations(nil)
		}
		object.SetOwnerReferences(nil)
		if pod, owned := l.OwnerPod(); owned && l.Shape == lock.ForLife {
			object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: pod.APIVersion, Kind: pod.Kind, Name: pod.Name}})
		}
		return l.Holder(), kept
	}}, view, news)
}

package discover

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/survey"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/observe/watch"
)

// Follower is discovery for the operator. Watches keep its inventory, and it asks the API server
// only about what has changed, so a quiet cluster costs no request. It serves one goroutine.
type Follower struct {
	cluster    *Cluster
	namespaces subsets[survey.Namespace]
	workloads  subsets[*followed]
	locks      subsets[lock.Lock]
	memory
}

// followed is a workload, with what is worked out once for each of its versions.
type followed struct {
	survey.Workload
	settings settings
	// hinted means that its settings or a profile suggest an election.
	hinted bool
}

type subset[V any] interface {
	Views(context.Context) ([]V, error)
	Overfull() sets.Set[string]
}

// subsets are the watches that together give all objects of one sort.
type subsets[V any] []subset[V]

func (s subsets[V]) views(ctx context.Context) (all []V, err error) {
	for _, one := range s {
		views, err := one.Views(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, views...)
	}
	return all, nil
}

// Follow watches these namespaces, or all if there are none, until ctx ends. It calls news when a survey might differ.
func Follow(ctx context.Context, c *Cluster, namespaces []string, news func()) *Follower {
	f := &Follower{cluster: c}
	f.namespaces = append(f.namespaces, watch.StartSubset(ctx, c.metadataOf("namespaces", metav1.NamespaceAll), watch.Filter[*metav1.PartialObjectMetadata]{
		Keep: func(n *metav1.PartialObjectMetadata) (string, bool) {
			n.ManagedFields = nil
			return n.ResourceVersion, len(namespaces) == 0 || slices.Contains(namespaces, n.Name)
		},
	}, func(n *metav1.PartialObjectMetadata) survey.Namespace {
		return survey.Namespace{Name: n.Name, Labels: n.Labels, Deleting: n.DeletionTimestamp != nil}
	}, news))
	if len(namespaces) == 0 {
		f.follow(ctx, metav1.NamespaceAll, news)
	}
	for namespace := range sets.New(namespaces...) {
		f.follow(ctx, namespace, news)
	}
	return f
}

func (f *Follower) follow(ctx context.Context, namespace string, news func()) {
	client := f.cluster.live.Client
	apps := func(kind v1alpha1.TargetKind) *cache.ListWatch {
		return cache.NewFilteredListWatchFromClient(client.AppsV1().RESTClient(), kind.Resource(), namespace, func(*metav1.ListOptions) {})
	}
	f.workloads = append(f.workloads,
		followWorkloads(ctx, apps(v1alpha1.KindDeployment), news, workload.FromDeployment, func(d *appsv1.Deployment) (*metav1.ObjectMeta, *corev1.PodSpec, int32) {
			return &d.ObjectMeta, &d.Spec.Template.Spec, d.Status.ReadyReplicas
		}),
		followWorkloads(ctx, apps(v1alpha1.KindStatefulSet), news, workload.FromStatefulSet, func(s *appsv1.StatefulSet) (*metav1.ObjectMeta, *corev1.PodSpec, int32) {
			return &s.ObjectMeta, &s.Spec.Template.Spec, s.Status.ReadyReplicas
		}),
		followWorkloads(ctx, apps(v1alpha1.KindDaemonSet), news, workload.FromDaemonSet, func(d *appsv1.DaemonSet) (*metav1.ObjectMeta, *corev1.PodSpec, int32) {
			return &d.ObjectMeta, &d.Spec.Template.Spec, d.Status.NumberReady
		}))
	if namespace == metav1.NamespaceAll || namespace == metav1.NamespaceSystem {
		pods := cache.NewFilteredListWatchFromClient(client.CoreV1().RESTClient(), "pods", metav1.NamespaceSystem, func(options *metav1.ListOptions) {
			options.LabelSelector = controlPlane.String()
		})
		f.workloads = append(f.workloads, followWorkloads(ctx, pods, news, workload.FromPod, func(pod *corev1.Pod) (*metav1.ObjectMeta, *corev1.PodSpec, int32) {
			return &pod.ObjectMeta, &pod.Spec, 0
		}))
	}

	leases := cache.NewFilteredListWatchFromClient(client.CoordinationV1().RESTClient(), "leases", namespace, func(options *metav1.ListOptions) {
		options.FieldSelector = notNodeLeases
	})
	f.locks = append(f.locks,
		followLocks(ctx, leases, news, lock.FromLease, func(lease *coordinationv1.Lease, _ lock.Lock) bool { return mayBeElection(lease) }),
		followLocks(ctx, f.cluster.metadataOf("configmaps", namespace), news, func(m *metav1.PartialObjectMetadata) lock.Lock {
			return lock.FromConfigMap(&corev1.ConfigMap{ObjectMeta: m.ObjectMeta})
		}, func(_ *metav1.PartialObjectMetadata, l lock.Lock) bool {
			return l.Shape == lock.Expiring || l.Shape == lock.ForLife && mayBeForLife(l)
		}))
}

func (c *Cluster) metadataOf(resource, namespace string) *cache.ListWatch {
	objects := c.metadata.Resource(schema.GroupVersionResource{Version: "v1", Resource: resource}).Namespace(namespace)
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return objects.List(ctx, options)
		},
		WatchFuncWithContext: objects.Watch,
	}
}

func followWorkloads[T watch.Object](ctx context.Context, source *cache.ListWatch, news func(),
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
	return watch.StartSubset(ctx, source, watch.Filter[T]{Keep: func(object T) (string, bool) {
		meta, spec, _ := parts(object)
		trim(meta, spec)
		w := describe(object)
		return fmt.Sprint(w.UID, w.Generation, w.Labels, w.OptedOut, w.Settled), w.Ref.Kind != v1alpha1.KindPod || w.Replicas == workload.Uncounted
	}}, func(object T) *followed {
		w := &followed{Workload: describe(object)}
		w.settings = settingsOf(w.Workload.Workload)
		profiles, _ := profile.For(w.Workload.Workload, "")
		w.hinted = w.settings.hint() || len(profiles) > 0
		return w
	}, news)
}

// trim drops, in place, the bulky parts of a workload that discovery does not read.
func trim(meta *metav1.ObjectMeta, spec *corev1.PodSpec) {
	pod := workload.TrimPod(&corev1.Pod{ObjectMeta: *meta, Spec: *spec})
	*meta, *spec = pod.ObjectMeta, pod.Spec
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
		return l.Holder(), kept
	}}, view, news)
}

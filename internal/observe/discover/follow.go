package discover

import (
	"context"
	"maps"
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

type subset[V any] interface {
	Views(context.Context) ([]V, error)
	Overfull() sets.Set[string]
}

// subsets are the watches that together give all objects of one sort.
type subsets[V any] []subset[V]

func (s subsets[V]) overfull() sets.Set[string] {
	namespaces := sets.New[string]()
	for _, one := range s {
		maps.Copy(namespaces, one.Overfull())
	}
	return namespaces
}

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

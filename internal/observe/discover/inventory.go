package discover

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// inventory is what a few lists say. It never lists the whole cluster's pods, ConfigMap data or node Leases.
type inventory struct {
	*Cluster
	unseen *unseen
	// listed is when the lists were asked for, on this machine's clock.
	listed    time.Time
	guards    []v1alpha1.LeaseGuard
	workloads []*workload.Workload
	names     *nameIndex
	// expiring are the Leases and annotation locks that may be elections.
	expiring map[lock.Key]lock.Lock
	// plain are all other ConfigMaps. Their data has not been read, so only their shape says that they are locks.
	plain []lock.Lock
	pods  *podLists
}

func takeInventory(ctx context.Context, c *Cluster, namespace string) (*inventory, error) {
	inv := &inventory{Cluster: c, listed: time.Now(), expiring: map[lock.Key]lock.Lock{}, unseen: &unseen{}, pods: &podLists{}}
	var leases, annotated []lock.Lock
	lists := []func() error{
		func() (err error) { leases, err = inv.listLeases(ctx, namespace); return err },
		func() (err error) { annotated, inv.plain, err = inv.listConfigMaps(ctx, namespace); return err },
		func() (err error) { inv.guards, err = c.listGuards(ctx, namespace); return err },
	}
	workloads := make([][]*workload.Workload, len(workloadLists))
	for i, list := range workloadLists {
		lists = append(lists, func() (err error) { workloads[i], err = list(ctx, c, namespace, metav1.ListOptions{}); return err })
	}
	var group errgroup.Group
	for _, list := range lists {
		group.Go(func() error { return inv.unseen.tolerate(list()) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if refusals := inv.unseen.list(); len(refusals) >= len(lists)-1 && len(leases)+len(annotated)+len(workloads[0]) == 0 {
		return nil, errors.New("nothing here can be read; try --namespace with one of yours. " + strings.Join(refusals, " "))
	}
	inv.workloads = append(slices.Concat(workloads...), inv.podTargets(ctx, namespace)...)
	slices.SortStableFunc(inv.workloads, func(a, b *workload.Workload) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Ref.Name, b.Ref.Name))
	})
	for _, seen := range slices.Concat(leases, annotated) {
		inv.expiring[seen.Key] = seen
	}
	return inv, nil
}

type workloadList = func(context.Context, *Cluster, string, metav1.ListOptions) ([]*workload.Workload, error)

var workloadLists = []workloadList{
	func(ctx context.Context, c *Cluster, namespace string, options metav1.ListOptions) ([]*workload.Workload, error) {
		list, err := c.live.Client.AppsV1().Deployments(namespace).List(ctx, options)
		if err != nil {
			return nil, err
		}
		return viewEach(list.Items, workload.FromDeployment), nil
	},
	func(ctx context.Context, c *Cluster, namespace string, options metav1.ListOptions) ([]*workload.Workload, error) {
		list, err := c.live.Client.AppsV1().StatefulSets(namespace).List(ctx, options)
		if err != nil {
			return nil, err
		}
		return viewEach(list.Items, workload.FromStatefulSet), nil
	},
	func(ctx context.Context, c *Cluster, namespace string, options metav1.ListOptions) ([]*workload.Workload, error) {
		list, err := c.live.Client.AppsV1().DaemonSets(namespace).List(ctx, options)
		if err != nil {
			return nil, err
		}
		return viewEach(list.Items, workload.FromDaemonSet), nil
	},
}

// controlPlane selects static pods in kube-system, as kubeadm labels them.
var controlPlane = labels.SelectorFromSet(labels.Set{"tier": "control-plane"})

// podTargets returns the pods that guards name, and the control plane's static pods.
func (inv *inventory) podTargets(ctx context.Context, namespace string) (targets []*workload.Workload) {
	for i := range inv.guards {
		if guard := &inv.guards[i]; guard.Spec.TargetRef.Kind == v1alpha1.KindPod {
			w, err := inv.live.Workload(ctx, guard.Namespace, guard.Spec.TargetRef)
			if inv.unseen.goOnWithout(err); w != nil {
				targets = append(targets, w)
			}
		}
	}
	if namespace != "" && namespace != metav1.NamespaceSystem {
		return targets
	}
	pods, err := inv.selectedPods(ctx, metav1.NamespaceSystem, controlPlane)
	inv.unseen.goOnWithout(err)
	for _, pod := range pods {
		covered := slices.ContainsFunc(targets, func(w *workload.Workload) bool { return w.Namespace == pod.Namespace && w.Owns(pod) })
		if w := workload.FromPod(pod); w.Replicas == workload.Uncounted && !covered {
			targets = append(targets, w)
		}
	}
	return targets
}

func viewEach[T, V any](items []T, view func(*T) V) []V {
	views := make([]V, len(items))
	for i := range items {
		views[i] = view(&items[i])
	}
	return views
}

func (c *Cluster) listGuards(ctx context.Context, namespace string) ([]v1alpha1.LeaseGuard, error) {
	list := &v1alpha1.LeaseGuardList{}
	err := c.Guards.Get().Namespace(namespace).Resource(GuardResource).Do(ctx).Into(list)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return list.Items, err
}

func (inv *inventory) listLeases(ctx context.Context, namespace string) (elections []lock.Lock, err error) {
	list, err := inv.live.Client.CoordinationV1().Leases(namespace).List(ctx, metav1.ListOptions{FieldSelector: notNodeLeases})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		if mayBeElection(&list.Items[i]) {
			elections = append(elections, lock.FromLease(&list.Items[i]))
		}
	}
	return elections, nil
}

const notNodeLeases = "metadata.namespace!=" + corev1.NamespaceNodeLease

func mayBeElection(lease *coordinationv1.Lease) bool {
	// A Lease that is named after its holder is that replica's heartbeat.
	host := lock.ParseIdentity(ptr.Deref(lease.Spec.HolderIdentity, "")).Host
	return profile.IsElection(lease) && (host == "" || lease.Name != host && !strings.HasSuffix(lease.Name, "-"+host))
}

func (inv *inventory) listConfigMaps(ctx context.Context, namespace string) (annotated []lock.Lock, plain []lock.Lock, err error) {
	list, err := inv.metadata.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, nil, err
	}
	for i := range list.Items {
		switch seen := lock.FromConfigMap(&corev1.ConfigMap{ObjectMeta: list.Items[i].ObjectMeta}); seen.Shape {
		case lock.Expiring:
			annotated = append(annotated, seen)
		case lock.ForLife:
			plain = append(plain, seen)
		default:
		}
	}
	return annotated, plain, nil
}

// concurrency bounds the requests under way. Most workers wait for an answer or for a renewal.
const concurrency = 32

func forEach[T any](items []T, do func(int, T)) {
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, item := range items {
		group.Go(func() error { do(i, item); return nil })
	}
	_ = group.Wait()
}

package observe

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// Live is a Source whose every read goes to the API server and is consistent.
type Live struct {
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
}

// Gone is true only if the API server itself said so. A proxy's 404 is an error like any other.
func Gone(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

// get views an object, or returns absent if there is none.
func get[T, V any](ctx context.Context, read func(context.Context, string, metav1.GetOptions) (T, error), name string, view func(T) V, absent V) (V, error) {
	object, err := read(ctx, name, metav1.GetOptions{})
	switch {
	case err == nil:
		return view(object), nil
	case Gone(err):
		return absent, nil
	}
	return absent, err
}

// Workload implements Source.
func (l Live) Workload(ctx context.Context, namespace string, ref v1alpha1.TargetReference) (*workload.Workload, error) {
	switch apps := l.Client.AppsV1(); ref.Kind {
	case v1alpha1.KindDeployment:
		return get(ctx, apps.Deployments(namespace).Get, ref.Name, workload.FromDeployment, nil)
	case v1alpha1.KindStatefulSet:
		return get(ctx, apps.StatefulSets(namespace).Get, ref.Name, workload.FromStatefulSet, nil)
	case v1alpha1.KindDaemonSet:
		return get(ctx, apps.DaemonSets(namespace).Get, ref.Name, workload.FromDaemonSet, nil)
	case v1alpha1.KindPod:
		return get(ctx, l.Client.CoreV1().Pods(namespace).Get, ref.Name, workload.FromPod, nil)
	}
	return nil, fmt.Errorf("unknown kind of workload %q", ref.Kind)
}

// Pods implements Source.
func (l Live) Pods(ctx context.Context, namespace string, selector labels.Selector) (current, departed []*corev1.Pod, err error) {
	list, err := l.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, nil, err
	}
	for i := range list.Items {
		current = append(current, workload.TrimPod(&list.Items[i]))
	}
	return current, nil, nil
}

// Pod implements Source.
func (l Live) Pod(ctx context.Context, namespace, name string) (*corev1.Pod, error) {
	return get(ctx, l.Client.CoreV1().Pods(namespace).Get, name, workload.TrimPod, nil)
}

// Node implements Source.
func (l Live) Node(ctx context.Context, name string) (workload.Node, error) {
	return l.LiveNode(ctx, name)
}

// LiveNode implements Source.
func (l Live) LiveNode(ctx context.Context, name string) (workload.Node, error) {
	return get(ctx, l.Client.CoreV1().Nodes().Get, name, workload.FromNode, workload.Node{Name: name})
}

// Kubelets implements Source. One read hears no heartbeat.
func (l Live) Kubelets(ctx context.Context, node string, _ types.UID) ([]lock.Kubelet, error) {
	if node != lock.AnyNode {
		found, err := l.Node(ctx, node)
		return []lock.Kubelet{{Node: found}}, err
	}
	list, err := l.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	kubelets := make([]lock.Kubelet, len(list.Items))
	for i := range list.Items {
		kubelets[i].Node = workload.FromNode(&list.Items[i])
	}
	return kubelets, nil
}

// APIHealth implements Source. One read keeps no record.
func (Live) APIHealth() snapshot.APIHealth { return snapshot.APIHealth{} }

// LastSeen implements Source. One read has no past.
func (Live) LastSeen(types.UID) *v1alpha1.Sighting { return nil }

// Claims implements Source. One read goes by the sighting in the guard's status.
func (Live) Claims(context.Context, *snapshot.Snapshot, *snapshot.Election) lock.Claims {
	return lock.Claims{}
}

// TargetMayRead implements Source. What one read finds goes only to the reader.
func (Live) TargetMayRead(context.Context, *snapshot.Snapshot, lock.Key) (bool, error) {
	return true, nil
}

// Recall implements Source. One read has no past.
func (Live) Recall(context.Context, *snapshot.Snapshot, *snapshot.Election) lock.Watched {
	return lock.Watched{}
}

// Lock implements Source. One read has no history, so it makes nobody stale.
func (l Live) Lock(ctx context.Context, key lock.Key) (current lock.Lock, history lock.History, err error) {
	absent := lock.Lock{Key: key}
	if key.Kind == v1alpha1.KindLease {
		current, err = get(ctx, l.Client.CoordinationV1().Leases(key.Namespace).Get, key.Name, lock.FromLease, absent)
	} else {
		current, err = get(ctx, l.Client.CoreV1().ConfigMaps(key.Namespace).Get, key.Name, lock.FromConfigMap, absent)
	}
	return current, lock.FirstSight(current, time.Now()), err
}

// Leases lists a namespace's Leases.
func (l Live) Leases(ctx context.Context, namespace string) ([]lock.Lock, error) {
	return l.listLeases(ctx, namespace, metav1.ListOptions{})
}

func (l Live) listLeases(ctx context.Context, namespace string, options metav1.ListOptions) ([]lock.Lock, error) {
	list, err := l.Client.CoordinationV1().Leases(namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	leases := make([]lock.Lock, len(list.Items))
	for i := range list.Items {
		leases[i] = lock.FromLease(&list.Items[i])
	}
	return leases, nil
}

package observe

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

func (l Live) namespaceState(ctx context.Context, name string) (snapshot.NamespaceState, error) {
	state, err := get(ctx, l.Client.CoreV1().Namespaces().Get, name, func(namespace *corev1.Namespace) snapshot.NamespaceState {
		if namespace.DeletionTimestamp != nil {
			return snapshot.NamespaceTerminating
		}
		return snapshot.NamespaceActive
	}, snapshot.NamespaceMissing)
	if err != nil {
		return snapshot.NamespaceActive, err
	}
	return state, nil
}

// fullQuota returns a ResourceQuota that has no room for the lock.
func (l Live) fullQuota(ctx context.Context, key lock.Key) (full *snapshot.Quota, err error) {
	quotas, err := l.Client.CoreV1().ResourceQuotas(key.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	resource := key.Resource()
	for i := range quotas.Items {
		status := &quotas.Items[i].Status
		for name, hard := range status.Hard {
			if used := status.Used[name]; strings.TrimPrefix(string(name), "count/") == resource.String() && used.Cmp(hard) >= 0 {
				full = &snapshot.Quota{Name: quotas.Items[i].Name, Resource: string(name), Hard: hard.Value(), Used: used.Value()}
			}
		}
	}
	return full, nil
}

// probeKill returns the kubelet's Event about killing the container over a failed probe, if there is one.
func (l Live) probeKill(ctx context.Context, exit snapshot.Process) (string, error) {
	events, err := l.Client.CoreV1().Events(exit.Pod.Namespace).List(ctx, metav1.ListOptions{
		FieldSelector: fields.Set{"involvedObject.uid": string(exit.Pod.UID), "reason": "Killing"}.String(),
	})
	if err != nil {
		return "", err
	}
	for i := range events.Items {
		event := &events.Items[i]
		// Repeats share one Event, and the kubelet stops updating it when they come too fast.
		if strings.HasPrefix(event.Message, "Container "+exit.Container+" failed ") && (event.Count > 1 || !event.LastTimestamp.Time.Before(exit.Started)) {
			return event.Message, nil
		}
	}
	return "", nil
}

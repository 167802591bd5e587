package simulation

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// timingsOf is what a pod's elector runs with. Behind the bridge, it keeps its own timings.
func (f fleet) timingsOf(object *corev1.Pod) knob.Timings {
	if !workload.Stretched(object) || lock.Bridged(object) {
		return f.Timings
	}
	own := f.Timings
	own.Retry = cmp.Or(f.StretchedRetry, own.Retry)
	return must(stretch.Goal{Lease: f.Duration, NeverReleases: f.NeverReleases}.Lengthen(own))
}

func timingFlags(t knob.Timings) []string {
	return []string{"--leader-elect-lease-duration=" + t.Lease.String(), "--leader-elect-renew-deadline=" + t.Renew.String(), "--leader-elect-retry-period=" + t.Retry.String()}
}

// mutate does to a new pod of the workload what LeaseGuard's webhook would.
func (f fleet) mutate(object *corev1.Pod) {
	if f.Bridged {
		object.Spec.InitContainers = []corev1.Container{{Name: lock.BridgeContainer, RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}
	}
	if f.Stretched {
		object.Labels[v1alpha1.StretchedLabel] = "true"
		object.Spec.Containers[0].Args = timingFlags(f.timingsOf(object))
	}
}

// originalTimings is what a guard measured before it stretched.
func (f fleet) originalTimings() []v1alpha1.OriginalTimings {
	if !f.Stretched {
		return nil
	}
	return []v1alpha1.OriginalTimings{{
		Lock:          lock.Key{Kind: v1alpha1.KindLease, Namespace: namespace, Name: lockName}.String(),
		LeaseDuration: metav1.Duration{Duration: f.Timings.Lease}, RetryPeriod: metav1.Duration{Duration: f.Timings.Retry},
	}}
}

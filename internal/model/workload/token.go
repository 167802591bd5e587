package workload

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

const serviceAccountPath = "/var/run/secrets/kubernetes.io/serviceaccount"

// Stretched reports whether the pod was made from a stretched template.
func Stretched(pod *corev1.Pod) bool { return pod.Labels[v1alpha1.StretchedLabel] == "true" }

// Replaceable reports whether the pod may be removed while it still runs: a ReplicaSet owns it, so no other pod
// takes over its name, and it has no volume that a second pod could be given meanwhile.
func Replaceable(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "ReplicaSet" && !slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return !holdsNoSecret(volume) && volume.Secret == nil && volume.Projected == nil && volume.HostPath == nil
	})
}

// UsesBoundTokenOnly reports whether a container has no way to sign in but a projected token, which dies with its pod.
// A Secret, a host path or a driver's volume may hold another credential, and counts as one.
func UsesBoundTokenOnly(pod *corev1.Pod, container string) bool {
	c := Container(&pod.Spec, container)
	if c == nil || namesKubeconfig(c) || readsSecret(c) {
		return false
	}
	hasToken := false
	for _, mount := range c.VolumeMounts {
		i := slices.IndexFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })
		if i < 0 {
			return false
		}
		volume := pod.Spec.Volumes[i]
		servingCertificate := volume.Secret != nil && (strings.Contains(mount.MountPath, "webhook") || strings.Contains(mount.MountPath, "serving-cert"))
		if !holdsNoSecret(volume) && !servingCertificate {
			return false
		}
		if mount.MountPath == serviceAccountPath {
			hasToken = projectsToken(volume)
		}
	}
	return hasToken
}

// namesKubeconfig also finds one inside a shell script.
func namesKubeconfig(c *corev1.Container) bool {
	words := slices.Concat(c.Command, c.Args)
	for _, variable := range c.Env {
		words = append(words, variable.Name)
	}
	return slices.ContainsFunc(words, func(word string) bool {
		return strings.Contains(strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(word)), "kubeconfig")
	})
}

func readsSecret(c *corev1.Container) bool {
	return slices.ContainsFunc(c.EnvFrom, func(source corev1.EnvFromSource) bool { return source.SecretRef != nil }) ||
		slices.ContainsFunc(c.Env, func(variable corev1.EnvVar) bool {
			return variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil
		})
}

func holdsNoSecret(volume corev1.Volume) bool {
	if volume.Projected != nil {
		return !slices.ContainsFunc(volume.Projected.Sources, func(source corev1.VolumeProjection) bool {
			return source.Secret != nil || source.PodCertificate != nil
		})
	}
	return volume.ConfigMap != nil || volume.DownwardAPI != nil || volume.EmptyDir != nil || volume.Image != nil
}

func projectsToken(volume corev1.Volume) bool {
	return volume.Projected != nil && slices.ContainsFunc(volume.Projected.Sources, func(source corev1.VolumeProjection) bool {
		return source.ServiceAccountToken != nil
	})
}

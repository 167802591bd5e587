package inject

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/internal/bridge/bridgeconfig"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const (
	sidecarName     = lock.BridgeContainer
	clusterCAVolume = sidecarName + "-cluster-ca"
	accountVolume   = sidecarName + "-account"
	// imageUser is the user of LeaseGuard's image.
	imageUser = 65532
)

func sidecar(spec *corev1.PodSpec, config Config, options bridgeconfig.Options) corev1.Container {
	controller := workload.Container(spec, config.Containers[0])
	return corev1.Container{
		Name:          sidecarName,
		Image:         config.Image,
		Command:       []string{bridgeconfig.Binary, bridgeconfig.CommandServe},
		Args:          options.Args(),
		RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		// The kubelet starts the next container only after this hook, and a probe could not reach loopback.
		Lifecycle: &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{
			Exec: &corev1.ExecAction{Command: append([]string{bridgeconfig.Binary, bridgeconfig.CommandWait}, options.Args()...)},
		}},
		VolumeMounts: []corev1.VolumeMount{
			// A mount here also keeps the ServiceAccount admission plugin from adding a token.
			{Name: clusterCAVolume, MountPath: bridgeconfig.AccountDirectory, ReadOnly: true},
		},
		Resources:                resources(spec, controller),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			RunAsUser:                user(spec, controller),
			RunAsNonRoot:             new(true),
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

// user prefers a UID that the namespace's policy has already allowed. Nil leaves it to the pod or the image.
func user(spec *corev1.PodSpec, controller *corev1.Container) *int64 {
	if own := controller.SecurityContext; own != nil && ptr.Deref(own.RunAsUser, 0) != 0 {
		return new(*own.RunAsUser)
	}
	if pod := spec.SecurityContext; pod != nil && ptr.Equal(pod.RunAsUser, ptr.To[int64](0)) {
		return ptr.To[int64](imageUser)
	}
	return nil
}

func volumes(account account) []corev1.Volume {
	return []corev1.Volume{
		{Name: clusterCAVolume, Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{account.ca}}},
		{Name: accountVolume, Projected: account.view},
	}
}

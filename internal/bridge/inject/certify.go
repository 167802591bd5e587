package inject

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/internal/bridge/bridgeconfig"
)

// TrustAnnotation holds what the controller finds in its ca.crt.
const TrustAnnotation = "leaseguard.io/bridge-trust"

// Certify gives a bridge that Into has just added its key, and the controller the CA to match. They travel in the
// pod itself: any volume that a sidecar can write would make kubectl drain refuse the node, or fail Pod Security.
func Certify(pod *corev1.Pod, clusterCA []byte, issue func(netip.Addr) (serving, podCA []byte, err error)) error {
	options, _ := optionsOf(&pod.Spec)
	serving, podCA, err := issue(options.Listen.Addr())
	if err != nil {
		return err
	}
	sidecar := &pod.Spec.InitContainers[len(pod.Spec.InitContainers)-1]
	// Not in an annotation, which log collectors and metrics exporters copy.
	sidecar.Env = append(sidecar.Env, corev1.EnvVar{Name: bridgeconfig.CertificateVariable, Value: string(serving)})
	// The cluster's CA stays, for a controller that also calls kubelets or hands the file to others.
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, TrustAnnotation, string(slices.Concat(podCA, clusterCA)))
	return nil
}

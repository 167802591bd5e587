// Package inject adds the bridge to a pod. It does no I/O.
package inject

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/internal/bridge/bridgeconfig"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// Port is where the bridge listens, on loopback.
const Port = 19743

const (
	hostVariable = "KUBERNETES_SERVICE_HOST"
	portVariable = "KUBERNETES_SERVICE_PORT"
)

// Config describes a bridge.
type Config struct {
	Image string
	// Containers are the electing containers.
	Containers []string
	// Leases are the guarded Leases, as namespace/name.
	Leases []string
	// Duration is what standbys are told to wait.
	Duration time.Duration
}

// Into adds the sidecar and points the containers at it, or else changes nothing. It is idempotent,
// and must run after the ServiceAccount admission plugin. The pod can start once Certify has followed.
func Into(pod *corev1.Pod, config Config) error {
	spec := &pod.Spec
	if err := Check(spec, config.Containers); err != nil || Injected(pod, config) {
		return err
	}
	if _, bridged := optionsOf(spec); bridged {
		return errors.New("the pod already has a bridge with other settings")
	}
	if config.Image == "" {
		return errors.New("the bridge's image is not known")
	}
	account, err := accountOf(spec, config.Containers)
	if err != nil {
		return err
	}
	options := bridgeconfig.Options{Listen: addressFor(pod, account, config), Leases: set(config.Leases), Duration: config.Duration}
	if err := options.Validate(); err != nil {
		return err
	}
	// As the last sidecar it stops first, while a mesh's proxy still carries its traffic.
	spec.InitContainers = append(spec.InitContainers, sidecar(spec, config, options))
	spec.Volumes = append(spec.Volumes, volumes(account)...)
	for _, name := range set(config.Containers) {
		point(workload.Container(spec, name), options.Listen)
	}
	return nil
}

// Injected reports whether the pod has the bridge with this duration and these Leases, from any image.
func Injected(pod *corev1.Pod, config Config) bool {
	options, bridged := optionsOf(&pod.Spec)
	return bridged && options.Duration == config.Duration && slices.Equal(options.Leases, set(config.Leases))
}

func optionsOf(spec *corev1.PodSpec) (bridgeconfig.Options, bool) {
	for _, c := range spec.InitContainers {
		// A cluster without native sidecars drops the restart policy.
		if c.Name == sidecarName && ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			options, err := bridgeconfig.ParseOptions(c.Args)
			return options, err == nil
		}
	}
	return bridgeconfig.Options{}, false
}

func set(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// addressFor spreads pods that share a node's network over 127.0.0.0/8, so that their bridges do not clash.
func addressFor(pod *corev1.Pod, account account, config Config) netip.AddrPort {
	address := [4]byte{127, 0, 0, 1}
	if pod.Spec.HostNetwork {
		// The pod may have no name yet, but the name of its token's volume is random.
		sum := sha256.Sum256(fmt.Append(nil, pod.Name, account.volume, set(config.Leases)))
		address = [4]byte{127, 1 + sum[0]%254, sum[1], sum[2]}
	}
	return netip.AddrPortFrom(netip.AddrFrom4(address), Port)
}

// point swaps the whole service account volume. A file mounted over ca.crt would vanish when the kubelet next rotates the token.
func point(c *corev1.Container, address netip.AddrPort) {
	c.VolumeMounts[slices.IndexFunc(c.VolumeMounts, atAccount)].Name = accountVolume
	// Only setting a flag can fail.
	_ = knob.Set(c, hostVariable, address.Addr().String())
	_ = knob.Set(c, portVariable, strconv.Itoa(int(address.Port())))
}

func checkPointed(spec *corev1.PodSpec, containers []string, address netip.AddrPort) error {
	for _, name := range containers {
		var host string
		if c := workload.Container(spec, name); c != nil {
			host, _, _ = knob.Lookup(c, hostVariable)
		}
		if host != address.Addr().String() {
			return fmt.Errorf("the pod has a bridge, but container %s does not use it", name)
		}
	}
	return nil
}

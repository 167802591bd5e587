package inject

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// ownAddress are the settings by which a client finds the API server without the bridge.
var ownAddress = []v1alpha1.KnobName{
	"--kubeconfig", "--kube-config", "--leader-elect-kubeconfig", "--master", "--apiserver-host",
	"KUBECONFIG", "KUBERNETES_MASTER", hostVariable, portVariable,
}

// Check says why the bridge cannot serve a pod made from this spec, or returns nil. It works on a pod template too.
func Check(spec *corev1.PodSpec, containers []string) error {
	if len(containers) == 0 {
		return errors.New("no container is known to hold the election")
	}
	if options, bridged := optionsOf(spec); bridged {
		return checkPointed(spec, containers, options.Listen)
	}
	if err := checkPod(spec); err != nil {
		return err
	}
	for _, name := range containers {
		c := workload.Container(spec, name)
		if c == nil {
			return fmt.Errorf("the pod has no container %s", name)
		}
		for _, setting := range ownAddress {
			if value, found, err := knob.Lookup(c, setting); found && (value != "" || err != nil) {
				return fmt.Errorf("container %s sets %s, so it finds the API server in its own way", name, setting)
			}
		}
	}
	// A template gets its token only when a pod is made from it.
	if _, err := accountOf(spec, containers); !errors.Is(err, errNoToken) || !ptr.Deref(spec.AutomountServiceAccountToken, true) {
		return err
	}
	return nil
}

func checkPod(spec *corev1.PodSpec) error {
	switch {
	case spec.OS != nil && spec.OS.Name == corev1.Windows || spec.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows):
		return errors.New("the bridge does not run on Windows")
	case spec.HostPID || ptr.Deref(spec.ShareProcessNamespace, false):
		return errors.New("the pod shares a process namespace, through which the controller could read the bridge's key")
	}
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		if c.Name == sidecarName {
			return fmt.Errorf("the pod has a container named %s that is not the bridge", sidecarName)
		}
		if slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == Port }) {
			return fmt.Errorf("container %s uses port %d, which the bridge needs", c.Name, Port)
		}
	}
	for _, volume := range spec.Volumes {
		if slices.Contains([]string{clusterCAVolume, accountVolume}, volume.Name) {
			return fmt.Errorf("the pod already has a volume named %s", volume.Name)
		}
	}
	return nil
}

package inject

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/bridge/bridgeconfig"
	"leaseguard.io/leaseguard/internal/model/workload"
)

var errNoToken = errors.New("no service account token is mounted")

// account is the volume that gives the electing containers their credentials.
type account struct {
	volume string
	// files are its top-level entries, other than the CA.
	files []string
	// ca projects the cluster's CA and nothing else.
	ca *corev1.VolumeProjection
}

func accountOf(spec *corev1.PodSpec, containers []string) (account, error) {
	var name string
	for _, container := range containers {
		mounted, err := accountVolume(workload.Container(spec, container))
		if err != nil {
			return account{}, fmt.Errorf("container %s: %w", container, err)
		}
		if name != "" && mounted != name {
			return account{}, errors.New("the electing containers mount different service account volumes")
		}
		name = mounted
	}
	i := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
	if i < 0 || spec.Volumes[i].Projected == nil {
		return account{}, fmt.Errorf("service account volume %s is not a projected volume", name)
	}
	a := account{volume: name}
	for _, source := range spec.Volumes[i].Projected.Sources {
		if err := a.add(source); err != nil {
			return account{}, fmt.Errorf("service account volume %s: %w", name, err)
		}
	}
	if a.ca == nil || !slices.Contains(a.files, corev1.ServiceAccountTokenKey) {
		return account{}, fmt.Errorf("service account volume %s lacks a token or %s", name, bridgeconfig.CAFile)
	}
	return a, nil
}

func accountVolume(c *corev1.Container) (name string, err error) {
	for _, mount := range c.VolumeMounts {
		switch {
		case atAccount(mount) && mount.SubPath+mount.SubPathExpr == "":
			name = mount.Name
		case strings.HasPrefix(path.Clean(mount.MountPath)+"/", bridgeconfig.InPod.Account+"/"):
			return "", fmt.Errorf("volume %s replaces part of the service account", mount.Name)
		}
	}
	if name == "" {
		return "", errNoToken
	}
	return name, nil
}

func atAccount(mount corev1.VolumeMount) bool {
	return path.Clean(mount.MountPath) == bridgeconfig.InPod.Account
}

func (a *account) add(source corev1.VolumeProjection) error {
	paths := pathsOf(source)
	if len(paths) == 0 {
		return errors.New("one of its sources does not list its files")
	}
	for _, file := range paths {
		top, _, _ := strings.Cut(path.Clean(file), "/")
		if top == bridgeconfig.CAFile {
			a.ca = onlyCA(source)
		} else if !slices.Contains(a.files, top) {
			a.files = append(a.files, top)
		}
	}
	return nil
}

func pathsOf(source corev1.VolumeProjection) (paths []string) {
	switch {
	case source.ServiceAccountToken != nil:
		return []string{source.ServiceAccountToken.Path}
	case source.ClusterTrustBundle != nil:
		return []string{source.ClusterTrustBundle.Path}
	case source.DownwardAPI != nil:
		for _, item := range source.DownwardAPI.Items {
			paths = append(paths, item.Path)
		}
	case itemsOf(source) != nil:
		for _, item := range *itemsOf(source) {
			paths = append(paths, item.Path)
		}
	}
	return paths
}

func itemsOf(source corev1.VolumeProjection) *[]corev1.KeyToPath {
	switch {
	case source.ConfigMap != nil:
		return &source.ConfigMap.Items
	case source.Secret != nil:
		return &source.Secret.Items
	}
	return nil
}

// onlyCA leaves out the source's other files, which may be credentials.
func onlyCA(source corev1.VolumeProjection) *corev1.VolumeProjection {
	ca := source.DeepCopy()
	if items := itemsOf(*ca); items != nil {
		*items = slices.DeleteFunc(*items, func(item corev1.KeyToPath) bool { return path.Clean(item.Path) != bridgeconfig.CAFile })
		for i := range *items {
			// The controller's mode may not let the sidecar's UID read it.
			(*items)[i].Mode = nil
		}
	}
	return ca
}

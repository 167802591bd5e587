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

const clusterCAConfigMap = "kube-root-ca.crt"

var errNoToken = errors.New("no service account token is mounted")

// account is the volume that gives the electing containers their credentials.
type account struct {
	volume string
	// ca projects the cluster's CA and nothing else.
	ca corev1.VolumeProjection
	// view is the volume with the pod's own bundle in place of that CA.
	view *corev1.ProjectedVolumeSource
}

func accountOf(spec *corev1.PodSpec, containers []string) (account, error) {
	var name string
	for _, container := range containers {
		mounted, err := mountedAccount(workload.Container(spec, container))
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
	a := account{volume: name, view: spec.Volumes[i].Projected.DeepCopy()}
	if err := a.replaceCA(); err != nil {
		return account{}, fmt.Errorf("service account volume %s %w", name, err)
	}
	return a, nil
}

func mountedAccount(c *corev1.Container) (name string, err error) {
	for _, mount := range c.VolumeMounts {
		switch {
		case atAccount(mount) && mount.SubPath+mount.SubPathExpr == "":
			name = mount.Name
		case strings.HasPrefix(path.Clean(mount.MountPath)+"/", bridgeconfig.AccountDirectory+"/"):
			return "", fmt.Errorf("volume %s replaces part of the service account", mount.Name)
		}
	}
	if name == "" {
		return "", errNoToken
	}
	return name, nil
}

func atAccount(mount corev1.VolumeMount) bool {
	return path.Clean(mount.MountPath) == bridgeconfig.AccountDirectory
}

func (a *account) replaceCA() error {
	sources := a.view.Sources
	if !slices.ContainsFunc(sources, func(s corev1.VolumeProjection) bool {
		return s.ServiceAccountToken != nil && path.Clean(s.ServiceAccountToken.Path) == corev1.ServiceAccountTokenKey
	}) {
		return errors.New("lacks a token")
	}
	isCA := func(item corev1.KeyToPath) bool { return path.Clean(item.Path) == bridgeconfig.CAFile }
	i := slices.IndexFunc(sources, func(s corev1.VolumeProjection) bool {
		return s.ConfigMap != nil && s.ConfigMap.Name == clusterCAConfigMap && (len(s.ConfigMap.Items) == 0 || slices.ContainsFunc(s.ConfigMap.Items, isCA))
	})
	if i < 0 {
		// The webhook knows no other CA, so the controller would stop trusting its own.
		return fmt.Errorf("does not take %s from ConfigMap %s", bridgeconfig.CAFile, clusterCAConfigMap)
	}
	a.ca = corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
		LocalObjectReference: sources[i].ConfigMap.LocalObjectReference, Items: []corev1.KeyToPath{{Key: bridgeconfig.CAFile, Path: bridgeconfig.CAFile}},
	}}
	if sources[i].ConfigMap.Items = slices.DeleteFunc(sources[i].ConfigMap.Items, isCA); len(sources[i].ConfigMap.Items) == 0 {
		a.view.Sources = slices.Delete(sources, i, i+1)
	}
	a.view.Sources = append(a.view.Sources, corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{{
		Path: bridgeconfig.CAFile, FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.annotations['" + TrustAnnotation + "']"},
	}}}})
	return nil
}

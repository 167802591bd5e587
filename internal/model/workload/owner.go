package workload

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Manager is a tool that keeps a workload in a desired state.
type Manager string

// The managers that LeaseGuard recognises.
const (
	Unmanaged         Manager = ""
	OLM               Manager = "OLM"
	ClusterVersion    Manager = "the OpenShift cluster version operator"
	ParentOperator    Manager = "a parent operator"
	EKSAddon          Manager = "an EKS add-on"
	ArgoCD            Manager = "Argo CD"
	FluxHelmRelease   Manager = "a Flux HelmRelease"
	FluxKustomization Manager = "a Flux Kustomization"
	Helm              Manager = "Helm"
	Kubelet           Manager = "the kubelet"
)

// Owner is who manages a workload.
type Owner struct {
	Manager Manager
	// Name is the object that holds the desired state: a release, an Application, a ClusterServiceVersion.
	Name string
}

// ownerOf tries the outermost tools first: a chart that Flux or Argo CD installs carries Helm's marks too.
func ownerOf(meta *metav1.ObjectMeta) Owner {
	// During an upgrade the workload has two such owners, and the label names the newer.
	if meta.Labels["olm.owner.kind"] == "ClusterServiceVersion" {
		return Owner{OLM, meta.Labels["olm.owner"]}
	}
	for _, ref := range meta.OwnerReferences {
		switch ref.Kind {
		case "ClusterServiceVersion":
			return Owner{OLM, ref.Name}
		case "ClusterVersion":
			return Owner{ClusterVersion, ref.Name}
		}
	}
	if parent := metav1.GetControllerOfNoCopy(meta); parent != nil {
		return Owner{ParentOperator, parent.Kind + "/" + parent.Name}
	}
	managedBy := func(manager string) bool {
		return slices.ContainsFunc(meta.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == manager })
	}
	if managedBy("eks") {
		return Owner{EKSAddon, meta.Name}
	}
	if id, tracked := meta.Annotations["argocd.argoproj.io/tracking-id"]; tracked || managedBy("argocd-controller") {
		application, _, _ := strings.Cut(id, ":")
		return Owner{ArgoCD, application}
	}
	for _, marked := range []Owner{
		{FluxHelmRelease, meta.Labels["helm.toolkit.fluxcd.io/name"]},
		{FluxKustomization, meta.Labels["kustomize.toolkit.fluxcd.io/name"]},
		{Helm, meta.Annotations["meta.helm.sh/release-name"]},
	} {
		if marked.Name != "" {
			return marked
		}
	}
	return Owner{}
}

// WhereToChange says where a change must be made for it to last.
func (o Owner) WhereToChange() string {
	switch o.Manager {
	case OLM:
		return fmt.Sprintf("in ClusterServiceVersion %s, or for a variable in its Subscription's spec.config.env", o.Name)
	case ClusterVersion:
		return "in an OpenShift release: the cluster version operator resets this workload, and overriding it blocks upgrades"
	case ParentOperator:
		return "through " + o.Name + ", which generates this workload"
	case EKSAddon:
		return "in the configuration values of its EKS add-on"
	case ArgoCD:
		return strings.TrimSpace("in the Git source of Argo CD Application " + o.Name)
	case FluxHelmRelease:
		return "in the values of Flux HelmRelease " + o.Name
	case FluxKustomization:
		return "in the Git source of Flux Kustomization " + o.Name
	case Helm:
		return "in the values of Helm release " + o.Name
	case Kubelet:
		return "in the manifest of static pod " + o.Name + " on each of its nodes, and in whatever generates that manifest"
	case Unmanaged:
	}
	return "in the workload's manifest"
}

// Package machine reads Cluster API's Machines, and what their bootstrap controller logs. It never sees a token.
package machine

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Machine is the little that the rules need of a Machine, in v1beta1 or v1beta2.
type Machine struct {
	types.NamespacedName
	UID     types.UID
	Cluster string
	// Config names its KubeadmConfig. It is empty where something else bootstraps it.
	Config                          string
	ControlPlane, HasNode, Deleting bool
	// Issued is when its bootstrap data, and so its token, was made, and Provisioned when its infrastructure became ready.
	Issued, Provisioned time.Time
}

// machineFields is what the two versions have in common, bar the name of one condition.
type machineFields struct {
	Spec struct {
		ClusterName string `json:"clusterName"`
		Bootstrap   struct {
			ConfigRef struct {
				Kind string `json:"kind"`
				Name string `json:"name"`
			} `json:"configRef"`
		} `json:"bootstrap"`
	} `json:"spec"`
	Status struct {
		NodeRef struct {
			Name string `json:"name"`
		} `json:"nodeRef"`
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// View reads a Machine. One that is malformed has no Config, and so is not joining.
func View(object *unstructured.Unstructured) Machine {
	var fields machineFields
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &fields)
	m := Machine{
		Namespace: object.GetNamespace(), Name: object.GetName(),
		UID: object.GetUID(), Cluster: fields.Spec.ClusterName,
		HasNode: fields.Status.NodeRef.Name != "", Deleting: object.GetDeletionTimestamp() != nil,
	}
	_, m.ControlPlane = object.GetLabels()["cluster.x-k8s.io/control-plane"]
	if config := fields.Spec.Bootstrap.ConfigRef; err == nil && config.Kind == "KubeadmConfig" {
		m.Config = config.Name
	}
	for _, condition := range fields.Status.Conditions {
		switch {
		case condition.Status != metav1.ConditionTrue:
		case condition.Type == "BootstrapReady", condition.Type == "BootstrapConfigReady":
			m.Issued = condition.LastTransitionTime.Time
		case condition.Type == "InfrastructureReady":
			m.Provisioned = condition.LastTransitionTime.Time
		}
	}
	return m
}

// Joining returns, in order of name, the Machines that hold a token and have yet to use it.
func Joining(machines []Machine) []Machine {
	joining := slices.DeleteFunc(slices.Clone(machines), func(m Machine) bool {
		return m.Config == "" || m.Issued.IsZero() || m.HasNode || m.Deleting || m.foundsCluster(machines)
	})
	slices.SortFunc(joining, func(a, b Machine) int { return cmp.Compare(a.String(), b.String()) })
	return joining
}

// foundsCluster reports whether the Machine runs kubeadm init, which needs no token.
func (m Machine) foundsCluster(all []Machine) bool {
	return m.ControlPlane && !slices.ContainsFunc(all, func(other Machine) bool {
		return other.ControlPlane && other.HasNode && other.Namespace == m.Namespace && other.Cluster == m.Cluster
	})
}

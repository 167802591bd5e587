// Package v1alpha1 is the leaseguard.io API. Its field comments are the text of `kubectl explain`.
// +kubebuilder:object:generate=true
// +groupName=leaseguard.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "leaseguard.io", Version: "v1alpha1"}

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &LeaseGuard{}, &LeaseGuardList{}, &LeaseGuardPolicy{}, &LeaseGuardPolicyList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

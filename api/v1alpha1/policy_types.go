package v1alpha1

import (
	"fmt"
	"hash/fnv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// LeaseGuardPolicy finds the controllers that hold leader elections, and keeps one LeaseGuard for each.
// An empty spec observes every election in the cluster. A hand-written guard always wins over a policy.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=lgp
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name labels the policy's guards, so it may have at most 63 characters"
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.template.mode`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Guarded",type=integer,JSONPath=`.status.guarded`
// +kubebuilder:printcolumn:name="Unhealthy",type=integer,JSONPath=`.status.unhealthy`
// +kubebuilder:printcolumn:name="Stretched",type=integer,JSONPath=`.status.stretched`
// +kubebuilder:printcolumn:name="Unguarded",type=integer,JSONPath=`.status.unguarded`
// +kubebuilder:printcolumn:name="Priority",type=integer,JSONPath=`.spec.priority`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type LeaseGuardPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec selects workloads and says what their guards look like.
	// +kubebuilder:default={}
	// +optional
	Spec LeaseGuardPolicySpec `json:"spec,omitzero"`

	// Status sums up the policy's guards, and names the elections that have none.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status LeaseGuardPolicyStatus `json:"status,omitzero"`
}

// LeaseGuardPolicyList is a list of policies.
// +kubebuilder:object:root=true
type LeaseGuardPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []LeaseGuardPolicy `json:"items"`
}

// LeaseGuardPolicySpec selects workloads and says what their guards look like.
type LeaseGuardPolicySpec struct {
	// NamespaceSelector selects namespaces by their labels. Unset or empty, it selects all.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// Selector selects workloads by their own labels, not those of their pods. Unset or empty, it selects all.
	// A workload opts out with the annotation leaseguard.io/ignore=true, on itself or on its pod template.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Priority decides between policies that select the same workload. The highest wins, and of equals the first by name.
	// Templates are never merged.
	// +kubebuilder:default=0
	// +optional
	Priority int32 `json:"priority,omitempty"`

	// MaxGuards is how many guards the policy may make. Lowering it removes none.
	// +kubebuilder:default=1000
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	MaxGuards int32 `json:"maxGuards,omitempty"`

	// MaxGuardsPerNamespace is how many guards the policy may make in one namespace. Lowering it removes none.
	// +kubebuilder:default=100
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	MaxGuardsPerNamespace int32 `json:"maxGuardsPerNamespace,omitempty"`

	// Template holds any field of a guard's spec but targetRef and locks. The policy keeps the fields that are set here
	// as they are set. The others have a guard's defaults, and may be changed on each guard.
	// +kubebuilder:default={}
	// +optional
	Template GuardTemplate `json:"template,omitzero"`
}

// GuardTemplate repeats LeaseGuardSpec without its defaults, which would count as set.
type GuardTemplate struct {
	// Mode is Observe to report and change nothing, or Enforce to repair.
	// +kubebuilder:default=Observe
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// Profile is each guard's spec.profile.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Profile string `json:"profile,omitempty"`

	// StabilityWindow is each guard's spec.stabilityWindow.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s')",message="must be at least 10s"
	// +optional
	StabilityWindow Duration `json:"stabilityWindow,omitempty"`

	// Stretch holds fields of each guard's spec.stretch.
	// +optional
	Stretch StretchTemplate `json:"stretch"`

	// ReleaseLeases is each guard's spec.releaseLeases.
	// +optional
	ReleaseLeases *bool `json:"releaseLeases,omitempty"`

	// EvictStuckPods is each guard's spec.evictStuckPods.
	// +optional
	EvictStuckPods *bool `json:"evictStuckPods,omitempty"`

	// SideEffects is each guard's spec.sideEffects. KubernetesOnly must be true of every controller that the policy selects.
	// +optional
	SideEffects SideEffects `json:"sideEffects,omitempty"`
}

// StretchTemplate repeats StretchSpec without its defaults.
// +kubebuilder:validation:XValidation:rule="!has(self.renewDeadline) || duration(has(self.leaseDuration) ? self.leaseDuration : '137s') > duration(self.renewDeadline)",message="must be shorter than leaseDuration",fieldPath=".renewDeadline"
type StretchTemplate struct {
	// Method is each guard's spec.stretch.method.
	// +optional
	Method StretchMethod `json:"method,omitempty"`

	// LeaseDuration is each guard's spec.stretch.leaseDuration.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s') && duration(self) <= duration('1h')",message="must be between 10s and 1h"
	// +optional
	LeaseDuration Duration `json:"leaseDuration,omitempty"`

	// RenewDeadline is each guard's spec.stretch.renewDeadline.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('3s')",message="must be at least 3s"
	// +optional
	RenewDeadline Duration `json:"renewDeadline,omitempty"`

	// AfterTimeouts is each guard's spec.stretch.afterTimeouts.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10
	// +optional
	AfterTimeouts int32 `json:"afterTimeouts,omitempty"`

	// Window is each guard's spec.stretch.window.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s')",message="must be at least 10s"
	// +optional
	Window Duration `json:"window,omitempty"`

	// RelaxAfter is each guard's spec.stretch.relaxAfter.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s')",message="must be at least 10s"
	// +optional
	RelaxAfter Duration `json:"relaxAfter,omitempty"`

	// Pinned is each guard's spec.stretch.pinned.
	// +optional
	Pinned *bool `json:"pinned,omitempty"`

	// Knobs is each guard's spec.stretch.knobs.
	// +optional
	Knobs *Knobs `json:"knobs,omitempty"`

	// Standbys is each guard's spec.stretch.standbys. HonorRecordedDuration must be true of every controller that the policy selects.
	// +optional
	Standbys StandbyPolicy `json:"standbys,omitempty"`

	// MaxBootstrapTokenTTL is each guard's spec.stretch.maxBootstrapTokenTTL. A guard of any other controller than
	// Cluster API's kubeadm bootstrap controller is not Ready with it.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s') && duration(self) <= duration('24h')",message="must be between 10s and 24h"
	// +optional
	MaxBootstrapTokenTTL Duration `json:"maxBootstrapTokenTTL,omitempty"`
}

// Policy returns the policy that keeps this guard, or "" for one that was written by hand.
// A copy of a policy's guard under another name is hand-written, although it has the label.
func (g *LeaseGuard) Policy() string {
	if policy := g.Labels[PolicyLabel]; policy != "" && g.Name == g.Spec.TargetRef.PolicyGuardName() {
		return policy
	}
	return ""
}

// PolicyGuardName is what a policy calls this workload's guard. The workload's own name is left to a hand-written one.
func (r TargetReference) PolicyGuardName() string {
	name, suffix := r.Name, "-"+strings.ToLower(string(r.Kind))
	if len(name+suffix) > validation.DNS1123SubdomainMaxLength {
		hash := fnv.New32a()
		_, _ = hash.Write([]byte(name))
		suffix = fmt.Sprintf("%08x%s", hash.Sum32(), suffix)
		name = name[:validation.DNS1123SubdomainMaxLength-len(suffix)]
	}
	return name + suffix
}

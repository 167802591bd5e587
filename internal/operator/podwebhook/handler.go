// Package podwebhook turns a pod's stretch annotation into flags, variables or the bridge.
package podwebhook

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"leaseguard.io/leaseguard/internal/bridge/certificate"
	"leaseguard.io/leaseguard/internal/bridge/inject"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// Path is where the webhook is served.
const Path = "/stretch-pod"

// +kubebuilder:webhookconfiguration:mutating=true,name=leaseguard
// +kubebuilder:webhook:name=stretch.leaseguard.io,path=/stretch-pod,mutating=true,failurePolicy=ignore,sideEffects=None,reinvocationPolicy=IfNeeded,timeoutSeconds=5,groups="",resources=pods,verbs=create,versions=v1,admissionReviewVersions=v1,serviceName=leaseguard-webhook,serviceNamespace=leaseguard-system

// Handler needs no API call, so every replica serves it, also during an API outage.
type Handler struct {
	Bridge stretch.BridgeImage
	// Cluster is the operator's own way to the API server, whose CA a bridged controller goes on trusting.
	Cluster rest.TLSClientConfig
}

// Handle never refuses a pod: one that cannot be stretched starts as it is.
func (h Handler) Handle(_ context.Context, request admission.Request) admission.Response {
	patches, err := h.patches(request.Object.Raw)
	if err != nil {
		return admission.Allowed("").WithWarnings("LeaseGuard did not stretch this pod: " + safetext.Line(err.Error(), 200))
	}
	return admission.Patched("", patches...)
}

func (h Handler) patches(raw []byte) ([]jsonpatch.Operation, error) {
	pod := &corev1.Pod{}
	if err := json.Unmarshal(raw, pod); err != nil {
		return nil, fmt.Errorf("reading the pod: %w", err)
	}
	annotation, labelled := stretch.AnnotationOf(&pod.ObjectMeta)
	if !labelled {
		return nil, nil
	}
	setting, err := stretch.Decode(annotation)
	if err != nil {
		return nil, err
	}
	stretched, err := setting.Apply(pod, h.Bridge)
	if err != nil {
		return nil, err
	}
	if lock.Bridged(stretched) && !lock.Bridged(pod) {
		if err := h.certify(stretched); err != nil {
			return nil, fmt.Errorf("adding the bridge: %w", err)
		}
	}
	// Comparing with the raw pod instead would remove every field that is newer than this program.
	before, err := json.Marshal(pod)
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(stretched)
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreatePatch(before, after)
}

// certify reads the cluster's CA for each pod, so that a rotation needs no restart.
func (h Handler) certify(pod *corev1.Pod) (err error) {
	clusterCA := h.Cluster.CAData
	if h.Cluster.CAFile != "" {
		if clusterCA, err = os.ReadFile(h.Cluster.CAFile); err != nil {
			return err
		}
	}
	return inject.Certify(pod, clusterCA, certificate.Issue)
}

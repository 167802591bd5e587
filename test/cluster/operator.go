package cluster

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kustomize "sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"leaseguard.io/leaseguard/hack/ociimage"
)

// Where config/default puts the operator.
const (
	OperatorNamespace  = "leaseguard-system"
	OperatorDeployment = "leaseguard"
	OperatorSelector   = "app.kubernetes.io/name=leaseguard"
)

const operatorRepository = "leaseguard.test/leaseguard"

// InstallOperator builds the operator, applies config/default with extraArgs appended to its flags,
// and waits until every replica is available. Called again, it rolls out whatever has changed.
func (c *Cluster) InstallOperator(ctx context.Context, extraArgs ...string) error {
	operator, err := c.state.compile(ctx, ociimage.Operator...)
	if err != nil {
		return err
	}
	digest, err := operator.Digest()
	if err != nil {
		return err
	}
	tag := digest.Hex[:12]
	if err := c.load(ctx, operator, operatorRepository+":"+tag); err != nil {
		return err
	}
	overlay, err := c.writeOverlay(tag, extraArgs)
	if err != nil {
		return err
	}
	for _, args := range [][]string{
		{"apply", "--kustomize", overlay},
		{"rollout", "status", "--timeout=3m", "--namespace", OperatorNamespace, "deployment/" + OperatorDeployment},
		{"wait", "--for=condition=Established", "customresourcedefinitions", "--all"},
	} {
		if _, err := c.Kubectl(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// LoadOperator builds the operator's image and puts it on every node under each reference.
func (c *Cluster) LoadOperator(ctx context.Context, references ...string) error {
	operator, err := c.state.compile(ctx, ociimage.Operator...)
	for _, reference := range references {
		if err == nil {
			err = c.load(ctx, operator, reference)
		}
	}
	return err
}

// OperatorPods lists the operator's replicas.
func (c *Cluster) OperatorPods(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := c.clientset.CoreV1().Pods(OperatorNamespace).List(ctx, metav1.ListOptions{LabelSelector: OperatorSelector})
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}

func (c *Cluster) writeOverlay(tag string, extraArgs []string) (string, error) {
	const manager = "/spec/template/spec/containers/0"
	operations := []jsonpatch.Operation{jsonpatch.NewOperation("add", manager+"/imagePullPolicy", corev1.PullNever)}
	for _, arg := range extraArgs {
		operations = append(operations, jsonpatch.NewOperation("add", manager+"/args/-", arg))
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(c.Dir(), "overlay-")
	if err != nil {
		return "", err
	}
	// Kustomize refuses an absolute path.
	const base = "base"
	if err := os.Symlink(filepath.Join(c.state.ModuleRoot, "config", "default"), filepath.Join(dir, base)); err != nil {
		return "", err
	}
	return dir, writeJSON(filepath.Join(dir, "kustomization.yaml"), kustomize.Kustomization{
		Resources: []string{base},
		Images:    []kustomize.Image{{Name: "leaseguard", NewName: operatorRepository, NewTag: tag}},
		Patches: []kustomize.Patch{{
			Patch:  string(patch),
			Target: &kustomize.Selector{ResId: resid.NewResIdKindOnly("Deployment", OperatorDeployment)},
		}},
	})
}

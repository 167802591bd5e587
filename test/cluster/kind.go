package cluster

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"

	"leaseguard.io/leaseguard/test/system"
)

// kindNode is a kind control-plane container.
type kindNode struct{ *state }

func (k kindNode) prepare(ctx context.Context, progress io.Writer) (_ launch, err error) {
	if k.Kubectl, err = exec.LookPath("kubectl"); err != nil {
		return launch{}, fmt.Errorf("a kind cluster needs kubectl: %w", err)
	}
	fmt.Fprintln(progress, "Building kind")
	kind := filepath.Join(k.ModuleRoot, ".cache", "kind")
	if err := run(k.goCommand(ctx, "build", "-modfile=tools/go.mod", "-o", kind, "sigs.k8s.io/kind")); err != nil {
		return launch{}, err
	}
	return launch{script: "kind.sh", env: []string{"KIND=" + kind, "NODE_IMAGE=kindest/node:" + kubernetesVersion}}, nil
}

// finishBoot has nothing to add: kind writes the kubeconfig and ships the images.
func (kindNode) finishBoot(context.Context, <-chan struct{}) error { return nil }

// name is both the Node's and its container's.
func (k kindNode) name() string { return filepath.Base(k.Dir) + "-control-plane" }

func (k kindNode) command(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "docker", append([]string{"exec", "--interactive", k.name()}, args...)...)
}

func (k kindNode) pid(ctx context.Context, of component) (string, error) {
	pid, err := system.Output(k.command(ctx, "pidof", "-s", string(of)))
	return strings.TrimSpace(pid), err
}

func (k kindNode) editControllerManager(ctx context.Context, sedScript string) error {
	// Not sed -i: the kubelet would take its temporary file for one more static pod.
	const edit = `sed "$1" "$2" >/etc/kubernetes/edited.yaml && mv /etc/kubernetes/edited.yaml "$2"`
	return run(k.command(ctx, "sh", "-c", edit, "sh", sedScript, "/etc/kubernetes/manifests/kube-controller-manager.yaml"))
}

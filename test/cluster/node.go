package cluster

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
)

// node is all that differs between the two ways of running a cluster.
type node interface {
	// prepare fetches what the node needs, finds kubectl, and says how to launch the node.
	prepare(ctx context.Context, progress io.Writer) (launch, error)
	// finishBoot completes a node whose script is ready. Whatever it starts ends when stopped closes.
	finishBoot(ctx context.Context, stopped <-chan struct{}) error
	// command runs a program as root inside the node.
	command(ctx context.Context, args ...string) *exec.Cmd
	// pid is a component's process ID inside the node.
	pid(ctx context.Context, of component) (string, error)
	// editControllerManager applies a sed script to the controller-manager's flags, which restarts it.
	editControllerManager(ctx context.Context, sedScript string) error
}

// component is the program name of a part of the cluster.
type component string

const (
	apiServer         component = "kube-apiserver"
	controllerManager component = "kube-controller-manager"
	kubelet           component = "kubelet"
	containerRuntime  component = "containerd"
)

type route string

const (
	nativeRoute route = "native"
	kindRoute   route = "kind"
)

func (r route) node(s *state) node {
	if r == kindRoute {
		return kindNode{s}
	}
	return nativeNode{state: s}
}

func chooseRoute(ctx context.Context) (route, error) {
	if runtime.GOOS == "linux" && os.Geteuid() == 0 {
		return nativeRoute, nil
	}
	if err := run(exec.CommandContext(ctx, "docker", "version")); err != nil {
		return "", fmt.Errorf("a test cluster needs either root on Linux (this is user %d on %s) or a working Docker engine: %w",
			os.Geteuid(), runtime.GOOS, err)
	}
	return kindRoute, nil
}

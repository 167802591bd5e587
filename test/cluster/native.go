package cluster

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"

	"leaseguard.io/leaseguard/test/system"
)

const pauseImage = "leaseguard.test/pause:dev"

// nativeNode runs the Kubernetes binaries in private namespaces of this machine.
type nativeNode struct {
	*state
	// subdir is a worker's directory within the cluster's, and empty for the first node.
	subdir string
}

func (n nativeNode) path(name string) string { return filepath.Join(n.Dir, n.subdir, name) }

func (n nativeNode) prepare(ctx context.Context, progress io.Writer) (launch, error) {
	hack := func(script string) (string, error) {
		cmd := exec.CommandContext(ctx, "bash", filepath.Join(n.ModuleRoot, "hack", script))
		var stderr strings.Builder
		cmd.Stderr = io.MultiWriter(progress, &stderr)
		stdout, err := system.Output(cmd)
		if err != nil {
			return "", fmt.Errorf("%w%s", err, stderr.String())
		}
		return strings.TrimSpace(stdout), nil
	}
	if _, err := hack("install-node-packages.sh"); err != nil {
		return launch{}, err
	}
	binDir, err := hack("fetch-kubernetes.sh")
	if err != nil {
		return launch{}, err
	}
	n.Kubectl = filepath.Join(binDir, "kubectl")
	return launch{script: "native.sh", env: n.scriptEnv()}, nil
}

func (n nativeNode) scriptEnv() []string {
	return []string{"PATH=" + filepath.Dir(n.Kubectl) + ":" + os.Getenv("PATH"), "PAUSE_IMAGE=" + pauseImage}
}

func (n nativeNode) finishBoot(ctx context.Context, stopped <-chan struct{}) error {
	pause, err := n.compile(ctx, Program{Package: "./test/cluster/pause", Entrypoint: "/pause"})
	if err != nil {
		return err
	}
	if err := pause.load(ctx, n, pauseImage); err != nil {
		return err
	}
	// The node can pull nothing, so it gets a local build of the image that kind ships with.
	manager, err := imageOfBinary(filepath.Join(filepath.Dir(n.Kubectl), string(controllerManager)), ControllerManagerPath)
	if err != nil {
		return err
	}
	if err := manager.load(ctx, n, ControllerManagerImage); err != nil {
		return err
	}
	address, err := forwardToSocket(ctx, n.path("api.sock"), stopped)
	if err != nil {
		return err
	}
	return n.writeKubeconfig(address)
}

func (n nativeNode) writeKubeconfig(server net.Addr) error {
	config, err := clientcmd.LoadFromFile(n.path("super-admin.conf"))
	if err != nil {
		return err
	}
	for _, cluster := range config.Clusters {
		cluster.Server = "https://" + server.String()
	}
	return clientcmd.WriteToFile(*config, n.path(kubeconfigFile))
}

func (n nativeNode) command(ctx context.Context, args ...string) *exec.Cmd {
	pid, err := n.readPID("node")
	// The recorded process made the PID namespace for its children and is itself outside it.
	enter := []string{"--target", pid, "--mount", "--net", "--uts", "--pid=/proc/" + pid + "/ns/pid_for_children", "--"}
	cmd := exec.CommandContext(ctx, "nsenter", append(enter, args...)...)
	if err != nil {
		cmd.Err = fmt.Errorf("the node is gone: %w", err)
	}
	return cmd
}

func (n nativeNode) pid(_ context.Context, of component) (string, error) {
	return n.readPID(string(of))
}

func (n nativeNode) readPID(name string) (string, error) { return n.read(name + ".pid") }

func (n nativeNode) read(file string) (string, error) {
	content, err := os.ReadFile(n.path(file))
	return strings.TrimSpace(string(content)), err
}

func (n nativeNode) editControllerManager(ctx context.Context, sedScript string) error {
	if err := run(n.command(ctx, "sed", "-i", sedScript, n.path("controller-manager.flags"))); err != nil {
		return err
	}
	return signalComponent(ctx, n, controllerManager, syscall.SIGKILL)
}

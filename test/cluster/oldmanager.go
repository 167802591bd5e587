package cluster

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"leaseguard.io/leaseguard/test/system"
)

const oldVersion = "1.25.3"

// OldControllerManagerImage is a kube-controller-manager whose standbys wait their own lease duration, not the recorded one.
const OldControllerManagerImage = "registry.k8s.io/kube-controller-manager:v" + oldVersion

// LoadOldControllerManager puts [OldControllerManagerImage] on every node, unless it is there.
func (c *Cluster) LoadOldControllerManager(ctx context.Context) error {
	if _, native := c.node.(nativeNode); !native {
		return run(c.node.command(ctx, "crictl", "pull", OldControllerManagerImage))
	}
	loading, err := lockFile(c.state.path("old-controller-manager.lock"))
	if err != nil {
		return err
	}
	defer loading.Close()
	if listed, err := system.Output(containerd(ctx, c.node, "images", "list", "--quiet")); err != nil || strings.Contains(listed, OldControllerManagerImage) {
		return err
	}
	path, err := system.Output(exec.CommandContext(ctx, "bash", filepath.Join(c.state.ModuleRoot, "hack", "fetch-old-controller-manager.sh"), oldVersion))
	if err != nil {
		return err
	}
	manager, err := imageOfBinary(strings.TrimSpace(path), ControllerManagerPath)
	if err != nil {
		return err
	}
	return c.load(ctx, manager, OldControllerManagerImage)
}

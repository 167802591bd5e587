package cluster

import (
	"context"
	"path/filepath"
)

// SchedulerImage holds the real kube-scheduler, at [SchedulerPath].
var SchedulerImage = "registry.k8s.io/kube-scheduler:" + kubernetesVersion

// SchedulerPath is where [SchedulerImage] keeps its program.
const SchedulerPath = "/usr/local/bin/kube-scheduler"

// LoadScheduler puts [SchedulerImage] on every node of a native cluster.
func (c *Cluster) LoadScheduler(ctx context.Context) error {
	scheduler, err := imageOfBinary(filepath.Join(filepath.Dir(c.state.Kubectl), filepath.Base(SchedulerPath)), SchedulerPath)
	if err != nil {
		return err
	}
	return c.load(ctx, scheduler, SchedulerImage)
}

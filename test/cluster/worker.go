package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FirstNode names the native node that runs the control plane.
const FirstNode = "node1"

// ShortNodeMonitorGrace is five heartbeats, which a busy machine does not miss by accident.
const ShortNodeMonitorGrace = 10 * time.Second

const workersDir = "workers"

// Worker is a further node of a native cluster, with its own containerd, kubelet, kube-proxy and pod range.
type Worker struct {
	// Name is the Node's name, and its kubernetes.io/hostname label.
	Name string

	cluster *Cluster
	node    nativeNode
	address string
}

// AddWorkers joins nodes side by side, and sets [ShortNodeMonitorGrace] so that a lost one turns NotReady.
// Pods that already run, such as an operator that was installed first, stay on [FirstNode].
func (c *Cluster) AddWorkers(ctx context.Context, count int) ([]*Worker, error) {
	var joins errgroup.Group
	for range count {
		joins.Go(func() error {
			_, err := c.Join(ctx)
			return err
		})
	}
	if err := errors.Join(c.SetNodeMonitorGrace(ctx, ShortNodeMonitorGrace), joins.Wait()); err != nil {
		return nil, err
	}
	return c.Workers(), nil
}

// Join adds a node under the next free name, from node2, and waits until it takes pods.
func (c *Cluster) Join(ctx context.Context) (*Worker, error) {
	if c.state.Route != nativeRoute {
		return nil, ErrNotNative
	}
	if err := os.MkdirAll(c.state.path(workersDir), 0o750); err != nil {
		return nil, err
	}
	for number := 2; ; number++ {
		w := c.worker(number)
		if err := os.Mkdir(w.node.path(""), 0o750); err == nil {
			return w, w.PowerOn(ctx)
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
}

// Workers lists the nodes that have joined, whether they are on or off.
func (c *Cluster) Workers() (workers []*Worker) {
	for w := c.worker(2); exists(w.node.path("")); w = c.worker(2 + len(workers)) {
		workers = append(workers, w)
	}
	return workers
}

func (c *Cluster) worker(number int) *Worker {
	name := fmt.Sprint("node", number)
	return &Worker{Name: name, address: fmt.Sprintf("10.244.%d.1", number-1), cluster: c, node: nativeNode{state: &c.state, subdir: filepath.Join(workersDir, name)}}
}

// runningNodes are the first node and the workers that are on.
func (c *Cluster) runningNodes() []node {
	nodes := []node{c.node}
	for _, w := range c.Workers() {
		if w.IsOn() {
			nodes = append(nodes, w.node)
		}
	}
	return nodes
}

// IsOn reports whether the node has power.
func (w *Worker) IsOn() bool { return exists(w.node.path("node.pid")) }

// Node reads the worker's Node object.
func (w *Worker) Node(ctx context.Context) (*corev1.Node, error) {
	return w.cluster.clientset.CoreV1().Nodes().Get(ctx, w.Name, metav1.GetOptions{})
}

// AwaitReady waits until the Node is Ready in its present boot, and has lost the taints of a node that is not.
func (w *Worker) AwaitReady(ctx context.Context) error {
	return await(ctx, w.Name+" to be Ready", func(ctx context.Context) error {
		bootID, err := w.node.read("boot-id")
		if err != nil {
			return err
		}
		node, err := w.Node(ctx)
		if err != nil {
			return err
		}
		if node.Status.NodeInfo.BootID != bootID {
			return errors.New("it still reports an earlier boot")
		}
		return checkNodeHealthy(node)
	})
}

// AwaitNotReady waits until the node controller has given up on the node.
func (w *Worker) AwaitNotReady(ctx context.Context) error {
	return awaitNotReady(ctx, w.Node)
}

// call runs a function of worker.sh.
func (w *Worker) call(ctx context.Context, function ...string) error {
	cmd := exec.CommandContext(ctx, "bash", append([]string{w.cluster.state.path("worker.sh"), w.node.path("")}, function...)...)
	cmd.Env = append(append(os.Environ(), isolatedKubectlEnv(w.cluster.Dir())...), w.node.scriptEnv()...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // The daemons that it starts must outlive a Ctrl-C.
	return run(cmd)
}

// exclusively keeps the node's containerd from being used by one caller while another stops or starts it.
func (w *Worker) exclusively(act func() error) error {
	lock, err := lockFile(w.node.path("lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	return act()
}

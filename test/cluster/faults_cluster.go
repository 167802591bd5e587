package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The faults in this file affect every test that shares the cluster.

const (
	garbageCollectorOn  = "--enable-garbage-collector=true"
	garbageCollectorOff = "--enable-garbage-collector=false"
)

// PatientNodeMonitorGrace is what a cluster starts with. A frozen API server also hides the nodes' heartbeats,
// and with a short grace period the node controller would then mark every pod unready.
const PatientNodeMonitorGrace = time.Hour

func nodeMonitorGraceFlag(grace time.Duration) string {
	return "--node-monitor-grace-period=" + grace.String()
}

// controllerManagerFlags has no election, so that the cluster's own controllers sit through any freeze.
var controllerManagerFlags = []string{"--leader-elect=false", "--node-monitor-period=1s", garbageCollectorOn, nodeMonitorGraceFlag(PatientNodeMonitorGrace)}

// SetNodeMonitorGrace restarts the cluster's controller-manager, to mark a node NotReady after this long without a heartbeat.
func (c *Cluster) SetNodeMonitorGrace(ctx context.Context, grace time.Duration) error {
	return c.setControllerManagerFlag(ctx, nodeMonitorGraceFlag(grace))
}

// FreezeAPIServer suspends the first node's API server: connections stay open and nothing is answered.
func (c *Cluster) FreezeAPIServer(ctx context.Context) error {
	return signalComponent(ctx, c.node, apiServer, syscall.SIGSTOP)
}

// ThawAPIServer resumes the API server and waits until it answers. It is harmless when nothing is frozen.
func (c *Cluster) ThawAPIServer(ctx context.Context) error {
	if err := signalComponent(ctx, c.node, apiServer, syscall.SIGCONT); err != nil {
		return err
	}
	return await(ctx, "the API server", func(ctx context.Context) error {
		return c.clientset.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// DisableGarbageCollection restarts the cluster's controller-manager without its garbage collector.
func (c *Cluster) DisableGarbageCollection(ctx context.Context) error {
	return c.setControllerManagerFlag(ctx, garbageCollectorOff)
}

// EnableGarbageCollection undoes [Cluster.DisableGarbageCollection].
func (c *Cluster) EnableGarbageCollection(ctx context.Context) error {
	return c.setControllerManagerFlag(ctx, garbageCollectorOn)
}

// StopKubelet suspends the first node's kubelet and waits until the node is not Ready. Containers run on, the operator's too,
// but every pod is marked unready, so Services have no endpoints, and no pod starts, ends or serves its log.
func (c *Cluster) StopKubelet(ctx context.Context) error {
	if err := c.SetNodeMonitorGrace(ctx, 6*time.Second); err != nil {
		return err
	}
	if err := signalComponent(ctx, c.node, kubelet, syscall.SIGSTOP); err != nil {
		return err
	}
	return awaitNotReady(ctx, c.Node)
}

func awaitNotReady(ctx context.Context, read func(context.Context) (*corev1.Node, error)) error {
	return await(ctx, "the node to be lost", func(ctx context.Context) error {
		node, err := read(ctx)
		if err == nil && isNodeReady(node) {
			return errors.New("it is still Ready")
		}
		return err
	})
}

// ResumeKubelet undoes [Cluster.StopKubelet], sets [PatientNodeMonitorGrace], and waits until the node and its pods have recovered.
func (c *Cluster) ResumeKubelet(ctx context.Context) error {
	if err := signalComponent(ctx, c.node, kubelet, syscall.SIGCONT); err != nil {
		return err
	}
	if err := c.SetNodeMonitorGrace(ctx, PatientNodeMonitorGrace); err != nil {
		return err
	}
	return c.awaitHealthyNode(ctx)
}

// Node returns the first node, which runs the control plane.
func (c *Cluster) Node(ctx context.Context) (*corev1.Node, error) {
	name := FirstNode
	if kind, ok := c.node.(kindNode); ok {
		name = kind.name()
	}
	return c.clientset.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
}

func checkNodeHealthy(node *corev1.Node) error {
	if !isNodeReady(node) || slices.ContainsFunc(node.Spec.Taints, isReadinessTaint) {
		return fmt.Errorf("it is not Ready, or still has taints %v", node.Spec.Taints)
	}
	return nil
}

func (c *Cluster) awaitHealthyNode(ctx context.Context) error {
	return await(ctx, "a healthy node", func(ctx context.Context) error {
		node, err := c.Node(ctx)
		if err != nil {
			return err
		}
		if err := checkNodeHealthy(node); err != nil {
			return err
		}
		pods, err := c.clientset.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if hasCondition(&pod, corev1.ContainersReady) && !hasCondition(&pod, corev1.PodReady) && len(pod.Spec.ReadinessGates) == 0 {
				return fmt.Errorf("pod %s/%s is still marked unready", pod.Namespace, pod.Name)
			}
		}
		return nil
	})
}

func (c *Cluster) setControllerManagerFlag(ctx context.Context, flag string) error {
	// Anchored, because a controller-manager that runs as a test's target starts with its full path.
	inForce := func(ctx context.Context) error {
		return run(c.node.command(ctx, "pgrep", "--full", fmt.Sprintf("^%s .*%s", controllerManager, flag)))
	}
	if inForce(ctx) == nil {
		return nil
	}
	name, _, _ := strings.Cut(flag, "=")
	if err := c.node.editControllerManager(ctx, fmt.Sprintf("s/%s=.*/%s/", name, flag)); err != nil {
		return err
	}
	return await(ctx, "a controller-manager with "+flag, inForce)
}

func signalComponent(ctx context.Context, n node, target component, signal syscall.Signal) error {
	pid, err := n.pid(ctx, target)
	if err != nil {
		return err
	}
	return run(n.command(ctx, "kill", "-s", unix.SignalName(signal), pid))
}

func isNodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func isReadinessTaint(taint corev1.Taint) bool {
	return taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
}

func hasCondition(pod *corev1.Pod, condition corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == condition && c.Status == corev1.ConditionTrue
	})
}

// StallAPIServer freezes the API server for a time, or until ctx ends, and thaws it.
func (c *Cluster) StallAPIServer(ctx context.Context, length time.Duration) error {
	if err := c.FreezeAPIServer(ctx); err != nil {
		return err
	}
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return errors.Join(c.ThawAPIServer(context.WithoutCancel(ctx)), ctx.Err())
}

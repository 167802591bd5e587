package cluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// The faults in this file affect every pod of one worker.

// PowerOff ends every process of the node at once, and tells no peer. Its disk is kept. It is harmless if the node is off.
func (w *Worker) PowerOff(ctx context.Context) error {
	return w.exclusively(func() error {
		if !w.IsOn() {
			return nil
		}
		return w.call(ctx, "power_off")
	})
}

// PowerOn boots the node, with the same machine ID and a new boot ID, and waits until it is Ready. A node that is on is only waited for.
func (w *Worker) PowerOn(ctx context.Context) error {
	if err := w.exclusively(func() error {
		if w.IsOn() {
			return nil
		}
		if err := w.call(ctx, "power_on"); err != nil {
			return err
		}
		if err := copyImages(ctx, w.cluster.node, w.node); err != nil {
			return err
		}
		return w.StartKubelet(ctx)
	}); err != nil {
		return err
	}
	return w.AwaitReady(ctx)
}

// Reboot is [Worker.PowerOff] and then [Worker.PowerOn].
func (w *Worker) Reboot(ctx context.Context) error {
	if err := w.PowerOff(ctx); err != nil {
		return err
	}
	return w.PowerOn(ctx)
}

// CutOff silently drops the node's packets, while its pods run on, until [Worker.Heal] or the next boot.
func (w *Worker) CutOff(ctx context.Context) error { return w.call(ctx, "cut_off") }

// Heal undoes [Worker.CutOff]. It does not wait for the kubelet to notice.
func (w *Worker) Heal(ctx context.Context) error { return w.call(ctx, "heal") }

// StopKubelet kills the kubelet, if it runs. Containers run on, and the Node reads Ready for the node monitor's grace period.
func (w *Worker) StopKubelet(ctx context.Context) error { return w.stop(ctx, kubelet) }

// StartKubelet starts a new kubelet, unless one runs. It does not wait for its first heartbeat.
func (w *Worker) StartKubelet(ctx context.Context) error {
	return w.start(ctx, kubelet, "start_kubelet")
}

// Drain cordons the node and evicts its pods, bare ones too, and waits until they are gone.
func (w *Worker) Drain(ctx context.Context) error {
	return w.DrainWith(ctx, "--delete-emptydir-data", "--force")
}

// DrainWith is kubectl drain --ignore-daemonsets, with only the given further flags.
func (w *Worker) DrainWith(ctx context.Context, flags ...string) error {
	return run(w.cluster.KubectlCommand(ctx, append([]string{"drain", w.Name, "--ignore-daemonsets", "--timeout=" + awaitTimeout.String()}, flags...)...))
}

// Uncordon lets the node take pods again after [Worker.Drain].
func (w *Worker) Uncordon(ctx context.Context) error {
	return run(w.cluster.KubectlCommand(ctx, "uncordon", w.Name))
}

// MarkOutOfService sets the taint by which an administrator says that the node is off.
func (w *Worker) MarkOutOfService(ctx context.Context) error {
	return run(w.cluster.KubectlCommand(ctx, "taint", "node", w.Name, "--overwrite", corev1.TaintNodeOutOfService+"=nodeshutdown:NoExecute"))
}

// MarkInService undoes [Worker.MarkOutOfService]. It is harmless if the node has no such taint.
func (w *Worker) MarkInService(ctx context.Context) error {
	node, err := w.Node(ctx)
	if err != nil || !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService }) {
		return err
	}
	return run(w.cluster.KubectlCommand(ctx, "taint", "node", w.Name, corev1.TaintNodeOutOfService+"-"))
}

func (w *Worker) start(ctx context.Context, daemon component, function string) error {
	if !w.IsOn() {
		return fmt.Errorf("%s is off", w.Name)
	}
	if exists(w.node.path(string(daemon) + ".pid")) {
		return nil
	}
	return w.call(ctx, "inside", function)
}

func (w *Worker) stop(ctx context.Context, daemon component) error {
	if !w.IsOn() {
		return nil
	}
	return w.call(ctx, "inside", "stop", string(daemon))
}

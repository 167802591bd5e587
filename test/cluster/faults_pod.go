package cluster

import (
	"context"
	"fmt"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The faults in this file affect one pod, so tests may cause them side by side.

// Cut is what a pod that is cut off from the API server experiences.
type Cut string

const (
	// Drop makes its calls time out.
	Drop Cut = "drop"
	// Reject resets its connections and refuses new ones.
	Reject Cut = "reject with tcp reset"
)

// SignalPod sends a signal to the current process of the pod's first container.
func (c *Cluster) SignalPod(ctx context.Context, pod *corev1.Pod, signal syscall.Signal) error {
	pod, err := c.current(ctx, pod)
	if err != nil {
		return err
	}
	container := pod.Spec.Containers[0].Name
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == container && status.State.Running != nil {
			return c.signalContainer(ctx, &status, signal)
		}
	}
	return fmt.Errorf("container %s of pod %s/%s is not running", container, pod.Namespace, pod.Name)
}

// CutOff stops the pod from reaching the API server, across restarts of its containers, until [Cluster.Reconnect].
func (c *Cluster) CutOff(ctx context.Context, pod *corev1.Pod, how Cut) error {
	pod, err := c.current(ctx, pod)
	if err != nil {
		return err
	}
	if pod.Status.PodIP == "" {
		return fmt.Errorf("pod %s/%s has no address yet", pod.Namespace, pod.Name)
	}
	// Before the kubernetes Service is translated: a reset sent later comes from an address that the pod never called.
	return c.replaceFirewall(ctx, pod, fmt.Sprintf(
		"table ip %s { chain cut { type filter hook prerouting priority raw; ip saddr %s tcp dport { 443, 6443 } %s; }; }",
		firewallTable(pod), pod.Status.PodIP, how))
}

// Reconnect undoes [Cluster.CutOff]. It is harmless if the pod is gone or was not cut off.
func (c *Cluster) Reconnect(ctx context.Context, pod *corev1.Pod) error {
	return c.replaceFirewall(ctx, pod, "")
}

// replaceFirewall acts on every node, since a pod that is gone does not say where it ran.
// It is one transaction on each. Adding the table first lets the delete succeed where there was none.
func (c *Cluster) replaceFirewall(ctx context.Context, pod *corev1.Pod, rules string) error {
	for _, n := range c.runningNodes() {
		nft := n.command(ctx, "nft", "--file", "-")
		nft.Stdin = strings.NewReader(fmt.Sprintf("add table ip %[1]s\ndelete table ip %[1]s\n%s\n", firewallTable(pod), rules))
		if err := run(nft); err != nil {
			return err
		}
	}
	return nil
}

func firewallTable(pod *corev1.Pod) string { return "cut/" + pod.Namespace + "/" + pod.Name }

func (c *Cluster) current(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	return c.clientset.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
}

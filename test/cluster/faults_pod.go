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
			return c.SignalContainer(ctx, &status, signal)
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
		"chain cut { type filter hook prerouting priority raw; ip saddr %s tcp dport { 443, 6443 } %s; };", pod.Status.PodIP, how))
}

// Reconnect undoes [Cluster.CutOff]. It is harmless if the pod is gone or was not cut off.
func (c *Cluster) Reconnect(ctx context.Context, pod *corev1.Pod) error {
	return c.replaceFirewall(ctx, pod, "")
}

// replaceFirewall acts on every node, since a pod that is gone does not say where it ran.
func (c *Cluster) replaceFirewall(ctx context.Context, pod *corev1.Pod, chains string) error {
	for _, n := range c.runningNodes() {
		if err := replaceTable(ctx, n, "cut/"+pod.Namespace+"/"+pod.Name, chains); err != nil {
			return err
		}
	}
	return nil
}

// replaceTable is one nftables transaction. Adding the table first lets the delete succeed where there was none.
func replaceTable(ctx context.Context, n node, table, chains string) error {
	script := fmt.Sprintf("add table ip %[1]s\ndelete table ip %[1]s\n", table)
	if chains != "" {
		script += fmt.Sprintf("table ip %s { %s }\n", table, chains)
	}
	nft := n.command(ctx, "nft", "--file", "-")
	nft.Stdin = strings.NewReader(script)
	return run(nft)
}

func (c *Cluster) current(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	return c.clientset.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
}

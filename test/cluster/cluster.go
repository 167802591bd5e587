// Package cluster runs a throwaway Kubernetes with real pods, and causes faults in it.
//
// As root on Linux its first node runs in private namespaces, and workers can join it; otherwise it is one kind node.
// Either way it ends with the process that started it, and the user's kubeconfig is neither read nor written.
package cluster

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"leaseguard.io/leaseguard/test/system"
)

//go:embed kubernetes-version
var versionFile string

var kubernetesVersion = "v" + strings.TrimSpace(versionFile)

// ControllerManagerImage holds the real kube-controller-manager, at [ControllerManagerPath].
var ControllerManagerImage = "registry.k8s.io/kube-controller-manager:" + kubernetesVersion

// ControllerManagerPath is where [ControllerManagerImage] keeps its program.
const ControllerManagerPath = "/usr/local/bin/kube-controller-manager"

const (
	stateFile      = "cluster.json"
	kubeconfigFile = "kubeconfig"
)

// Cluster is a running cluster. Its methods may be called from several goroutines and processes.
type Cluster struct {
	// Config has an administrator's rights.
	Config *rest.Config

	state     state
	node      node
	clientset kubernetes.Interface
	// script is nil in a process that only attached.
	script *nodeScript
}

// state is what another process needs in order to attach.
type state struct {
	Dir        string `json:"dir"`
	ModuleRoot string `json:"moduleRoot"`
	Kubectl    string `json:"kubectl"`
	Route      route  `json:"route"`
}

// Start brings up a cluster of one node, fetching what it needs and saying so on progress. The working directory
// must be inside this module. ctx bounds only the start: the cluster runs until Stop or until this process ends.
func Start(ctx context.Context, progress io.Writer) (*Cluster, error) {
	route, err := chooseRoute(ctx)
	if err != nil {
		return nil, err
	}
	goMod, err := system.Output(exec.CommandContext(ctx, "go", "env", "GOMOD"))
	if err != nil {
		return nil, err
	}
	c := &Cluster{state: state{Route: route, ModuleRoot: filepath.Dir(strings.TrimSpace(goMod))}}
	c.node = route.node(&c.state)

	launch, err := c.node.prepare(ctx, progress)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(progress, "Starting Kubernetes %s (%s node)\n", kubernetesVersion, route)
	if c.script, err = startNodeScript(launch); err != nil {
		return nil, err
	}
	c.state.Dir = c.script.dir
	if err := c.finishStart(ctx); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) finishStart(ctx context.Context) error {
	if err := c.script.awaitReady(ctx); err != nil {
		return err
	}
	if err := c.node.finishBoot(ctx, c.script.exited); err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return err
	}
	if err := c.awaitHealthyNode(ctx); err != nil {
		return err
	}
	go wait.UntilWithContext(wait.ContextForChannel(c.script.exited), c.hurryRestarts, time.Second)
	return writeJSON(c.state.path(stateFile), c.state)
}

// Attach connects to the cluster whose [Cluster.Dir] is dir, which another process keeps running.
func Attach(dir string) (*Cluster, error) {
	saved, err := os.ReadFile(filepath.Join(dir, stateFile))
	if err != nil {
		return nil, fmt.Errorf("no cluster is running in %q: %w", dir, err)
	}
	c := &Cluster{}
	if err := json.Unmarshal(saved, &c.state); err != nil {
		return nil, fmt.Errorf("reading %s in %q: %w", stateFile, dir, err)
	}
	c.node = c.state.Route.node(&c.state)
	return c, c.connect()
}

func (c *Cluster) connect() (err error) {
	if c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig()); err != nil {
		return err
	}
	c.Config.QPS = -1 // Polling tests must not throttle themselves.
	c.clientset, err = kubernetes.NewForConfig(c.Config)
	return err
}

// Stop ends the cluster and removes its files. It does nothing in a process that only attached.
func (c *Cluster) Stop() error {
	if c.script == nil {
		return nil
	}
	return c.script.stop()
}

// Dir is the state directory, which [Attach] takes. A native node keeps its components' logs there.
func (c *Cluster) Dir() string { return c.state.Dir }

// Kubeconfig is the path of an administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.state.path(kubeconfigFile) }

// Kubectl runs kubectl and returns its standard output. An error includes its standard error.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	return system.Output(c.KubectlCommand(ctx, args...))
}

// KubectlCommand is [Cluster.Kubectl] for a caller that supplies input or streams the output.
func (c *Cluster) KubectlCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.state.Kubectl, args...)
	cmd.Env = append(os.Environ(), isolatedKubectlEnv(c.state.Dir)...)
	return cmd
}

// PodLog returns the log of a pod that has one container. It blocks while the kubelet is stopped.
func (c *Cluster) PodLog(ctx context.Context, pod *corev1.Pod) (string, error) {
	return c.ContainerLog(ctx, pod, corev1.PodLogOptions{})
}

// ContainerLog is [Cluster.PodLog] with a choice of container, time range or the previous run.
func (c *Cluster) ContainerLog(ctx context.Context, pod *corev1.Pod, options corev1.PodLogOptions) (string, error) {
	log, err := c.clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &options).Do(ctx).Raw()
	return string(log), err
}

func (s *state) path(name string) string { return filepath.Join(s.Dir, name) }

func isolatedKubectlEnv(dir string) []string {
	return []string{
		"KUBECONFIG=" + filepath.Join(dir, kubeconfigFile),
		"KUBECACHEDIR=" + filepath.Join(dir, "kubectl-cache"),
		"KUBERC=off",
	}
}

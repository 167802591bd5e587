package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
)

// The faults in this file need no answer from the API server to begin, so they can be combined with a freeze.

// KillContainer kills the process that the status describes, which may be a sidecar's.
func (c *Cluster) KillContainer(ctx context.Context, status *corev1.ContainerStatus) error {
	return c.SignalContainer(ctx, status, syscall.SIGKILL)
}

// SignalContainer signals the process that the status describes, also once its pod has been deleted.
func (c *Cluster) SignalContainer(ctx context.Context, status *corev1.ContainerStatus, signal syscall.Signal) error {
	id, host := strings.TrimPrefix(status.ContainerID, "containerd://"), c.node
	for _, w := range c.Workers() {
		if exists(w.node.path("tasks/io.containerd.runtime.v2.task/k8s.io/" + id)) {
			host = w.node
		}
	}
	return run(containerd(ctx, host, "tasks", "kill", "--signal", unix.SignalName(signal), id))
}

// PauseKubelet suspends the first node's kubelet while the node stays Ready, so that pod status lags, until resume is called.
func (c *Cluster) PauseKubelet(ctx context.Context) (resume func(context.Context) error, err error) {
	resume = func(ctx context.Context) error { return signalComponent(ctx, c.node, kubelet, syscall.SIGCONT) }
	return resume, signalComponent(ctx, c.node, kubelet, syscall.SIGSTOP)
}

// RestartAPIServer kills the API server, starts it again with the same flags, and waits until it is ready.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	if c.state.Route != nativeRoute {
		return ErrNotNative
	}
	const restart = `set -e; cd "$1"; pid=$(<"$2.pid")
program=$(readlink "/proc/$pid/exe"); mapfile -d '' -t argv <"/proc/$pid/cmdline"
kill -KILL "$pid"
while kill -0 "$pid" 2>/dev/null; do sleep 0.1; done
setsid "$program" "${argv[@]:1}" </dev/null >>"$2.log" 2>&1 &
echo $! >"$2.pid"`
	if err := run(c.node.command(ctx, "bash", "-c", restart, "bash", c.Dir(), string(apiServer))); err != nil {
		return err
	}
	return c.ThawAPIServer(ctx)
}

// CompactEtcd discards all of etcd's history.
func (c *Cluster) CompactEtcd(ctx context.Context) error {
	revision, err := c.askEtcd(ctx, "maintenance/status", "{}")
	if err == nil {
		_, err = c.askEtcd(ctx, "kv/compaction", fmt.Sprintf(`{"revision": %q, "physical": true}`, revision))
	}
	return err
}

// askEtcd calls etcd's JSON gateway, and returns the revision that it answers at.
func (c *Cluster) askEtcd(ctx context.Context, method, body string) (revision string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://127.0.0.1:2379/v3/"+method, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := (&http.Transport{DialContext: c.Dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var answer struct {
		Header  struct{ Revision string }
		Message string
	}
	if err = json.NewDecoder(response.Body).Decode(&answer); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("etcd's %s: %s", method, answer.Message)
	}
	return answer.Header.Revision, err
}

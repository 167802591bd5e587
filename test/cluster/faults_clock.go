package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/test/system"
)

// StepClockBack leaves the node as if its clock had been ahead whenever the pods' containers started or exited so far,
// and had now been set right. Linux has one wall clock for all namespaces, so this moves the times that containerd has
// recorded instead, and restarts it and the kubelet to read them. The containers run on.
//
// The kubelet orders a pod's containers by those times. After the next exit it therefore goes on reporting the
// container that exited, although it has started another.
func (w *Worker) StepClockBack(ctx context.Context, by time.Duration, pods ...*corev1.Pod) error {
	return w.exclusively(func() error {
		var ids []string
		for _, pod := range pods {
			listed, err := system.Output(containerd(ctx, w.node, "containers", "list", "--quiet",
				fmt.Sprintf(`labels."io.kubernetes.pod.uid"==%q,labels."io.cri-containerd.kind"==container`, pod.UID)))
			if err != nil {
				return err
			}
			if listed == "" {
				return fmt.Errorf("pod %s/%s has no container on %s", pod.Namespace, pod.Name, w.Name)
			}
			ids = append(ids, strings.Fields(listed)...)
		}
		if err := errors.Join(w.StopKubelet(ctx), w.stop(ctx, containerRuntime)); err != nil {
			return err
		}
		var err error
		for _, id := range ids {
			err = errors.Join(err, postdate(w.node.path("containerd/io.containerd.grpc.v1.cri/containers/"+id+"/status"), by))
		}
		return errors.Join(err, w.start(ctx, containerRuntime, "start_containerd"), w.StartKubelet(ctx))
	})
}

// postdate moves the times in a container's status file, which are in nanoseconds, and zero for what has not happened.
func postdate(path string, by time.Duration) error {
	saved, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var status map[string]json.RawMessage
	if err := json.Unmarshal(saved, &status); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	for _, field := range []string{"CreatedAt", "StartedAt", "FinishedAt"} {
		at, err := strconv.ParseInt(string(status[field]), 10, 64)
		if err != nil {
			return fmt.Errorf("reading %s in %s: %w", field, path, err)
		}
		if at != 0 {
			status[field] = strconv.AppendInt(nil, at+by.Nanoseconds(), 10)
		}
	}
	return writeJSON(path, status)
}

package soak

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/operator"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
)

// installOperator installs it as shipped, but that it calls the API server at the proxy and acts sooner after an outage.
func (r *run) installOperator(ctx context.Context, proxy net.Addr) error {
	host, port, err := net.SplitHostPort(proxy.String())
	if err != nil {
		return err
	}
	if err := r.cluster.InstallOperator(ctx, "--api-settle-time=3s", "--metrics-secure=false"); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"set", "env", "KUBERNETES_SERVICE_HOST=" + host, "KUBERNETES_SERVICE_PORT=" + port},
		{"rollout", "status", "--timeout=3m"},
	} {
		args = slices.Insert(args, 2, "--namespace", cluster.OperatorNamespace, "deployment/"+cluster.OperatorDeployment)
		if _, err := r.cluster.Kubectl(ctx, args...); err != nil {
			return err
		}
	}
	return r.awaitOperator(ctx, time.Now())
}

func (r *run) operatorLease(ctx context.Context) (lock.Lock, error) {
	return fixture.Workload{Lock: client.ObjectKey{Namespace: cluster.OperatorNamespace, Name: operator.LeaseName}}.CurrentLock(ctx, r.client)
}

// awaitOperator waits until a replica has written its own Lease since the given time.
func (r *run) awaitOperator(ctx context.Context, since time.Time) error {
	return r.persist(ctx, func(ctx context.Context) error {
		lease, err := r.operatorLease(ctx)
		if err == nil && (lease.Holder() == "" || lease.Record.Renewed.Before(since)) {
			err = errors.New("no replica of the operator leads")
		}
		return err
	})
}

func (r *run) leadingOperator(ctx context.Context) (*corev1.Pod, error) {
	lease, err := r.operatorLease(ctx)
	if err != nil {
		return nil, err
	}
	pods, err := r.cluster.OperatorPods(ctx)
	for i := range pods {
		if strings.HasPrefix(lease.Holder(), pods[i].Name+"_") {
			return &pods[i], nil
		}
	}
	return nil, errors.Join(err, errMissed)
}

// measureOperator records the size of the replica that leads.
func (r *run) measureOperator(ctx context.Context) error {
	pod, err := r.leadingOperator(ctx)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+pod.Status.PodIP+":8443/metrics", nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DialContext: r.cluster.Dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	gauge := func(name string) float64 {
		for _, metric := range families[name].GetMetric() {
			return metric.GetGauge().GetValue()
		}
		err = errors.Join(err, fmt.Errorf("the operator has no metric %s", name))
		return 0
	}
	size := Size{Goroutines: gauge("go_goroutines"), ResidentMiB: gauge("process_resident_memory_bytes") / (1 << 20)}
	if err == nil {
		r.note(func(record *Record) { record.Sizes = append(record.Sizes, size) })
	}
	return err
}

// countOperatorRestarts lets the checks tell a crash from a kill.
func (r *run) countOperatorRestarts(ctx context.Context) error {
	pods, err := r.cluster.OperatorPods(ctx)
	for _, pod := range pods {
		for _, status := range pod.Status.ContainerStatuses {
			r.record.OperatorRestarts += int(status.RestartCount)
		}
	}
	return err
}

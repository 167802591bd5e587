//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/test/kube"
	"leaseguard.io/leaseguard/test/system"
)

const moduleRoot = "../.."

// command runs at the top of the module, against the cluster.
func (c *scaleCluster) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(c.t.Context(), program, args...)
	command.Dir, command.Env = moduleRoot, append(os.Environ(), "KUBECONFIG="+c.kubeconfig)
	return command
}

func (c *scaleCluster) run(program string, args ...string) string {
	c.t.Helper()
	out, err := system.Output(c.command(program, args...))
	c.Expect(err).NotTo(HaveOccurred())
	return out
}

func (c *scaleCluster) build(pkg string) string {
	binary := filepath.Join(c.t.TempDir(), "program")
	c.run("go", "build", "-o", binary, pkg)
	return binary
}

// scaleProcess is a server under measurement.
type scaleProcess struct {
	c           *scaleCluster
	command     *exec.Cmd
	metricsPort int
}

func (c *scaleCluster) freePort() int {
	listener := c.listen()
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func (c *scaleCluster) start(metricsPort int, program string, args ...string) *scaleProcess {
	p := &scaleProcess{c, exec.CommandContext(c.t.Context(), program, args...), metricsPort}
	c.Expect(p.command.Start()).To(Succeed())
	c.t.Cleanup(p.stop)
	return p
}

func (c *scaleCluster) startOperator(binary string, args ...string) *scaleProcess {
	port := c.freePort()
	return c.start(port, binary, append([]string{
		"--kubeconfig", c.kubeconfig, "--leader-elect", "--enable-webhooks=false",
		"--health-probe-bind-address=0", "--metrics-secure=false", fmt.Sprintf("--metrics-bind-address=127.0.0.1:%d", port),
	}, args...)...)
}

// startOperatorWithWebhook has it issue its own certificate, as installed, and mounts that as a kubelet would.
func (c *scaleCluster) startOperatorWithWebhook(binary string) *scaleProcess {
	secret, mount := &corev1.Secret{Namespace: metav1.NamespaceDefault, Name: "leaseguard-tls"}, c.t.TempDir()
	c.Expect(c.client.Create(c.t.Context(), secret)).To(Succeed())
	c.run(c.kubectl, "create", "--filename=config/webhook/manifests.yaml")
	p := c.startOperator(binary, "--enable-webhooks", "--webhook-host=127.0.0.1", fmt.Sprint("--webhook-port=", c.freePort()),
		"--webhook-cert-secret="+secret.Name, "--webhook-cert-path="+mount)
	c.Eventually(kube.Latest(c.client, secret)).WithContext(c.t.Context()).Should(HaveField("Data", HaveKey(corev1.TLSCertKey)))
	c.Expect(c.client.Get(c.t.Context(), client.ObjectKeyFromObject(secret), secret)).To(Succeed())
	for name, content := range secret.Data {
		c.Expect(os.WriteFile(filepath.Join(mount, name), content, 0o600)).To(Succeed())
	}
	return p
}

// startKubeStateMetrics runs the peer on the three kinds that LeaseGuard needs.
func (c *scaleCluster) startKubeStateMetrics() *scaleProcess {
	bin, err := filepath.Abs(filepath.Join(moduleRoot, ".cache", "peers"))
	c.Expect(err).NotTo(HaveOccurred())
	c.run("env", "GOBIN="+bin, "go", "install", "k8s.io/kube-state-metrics/v2@v2.21.0")
	port := c.freePort()
	return c.start(port, filepath.Join(bin, "kube-state-metrics"), "--kubeconfig", c.kubeconfig, "--resources=pods,configmaps,leases",
		"--host=127.0.0.1", fmt.Sprintf("--port=%d", port), "--telemetry-host=127.0.0.1", fmt.Sprintf("--telemetry-port=%d", c.freePort()))
}

// stop lets the operator release its Lease, so that the next one starts at once.
func (p *scaleProcess) stop() {
	_ = p.command.Process.Signal(os.Interrupt)
	_ = p.command.Wait()
}

// startAgain starts a process that has stopped, with the same arguments.
func (p *scaleProcess) startAgain() *scaleProcess {
	return p.c.start(p.metricsPort, p.command.Path, p.command.Args[1:]...)
}

// usage is a process's resident memory, now and at its peak, and the CPU time that it has used.
type usage struct {
	resident, peak, anonymous float64
	cpu                       time.Duration
}

func (p *scaleProcess) usage() usage {
	process, err := procfs.NewProc(p.command.Process.Pid)
	p.c.Expect(err).NotTo(HaveOccurred())
	status, err := process.NewStatus()
	p.c.Expect(err).NotTo(HaveOccurred())
	stat, err := process.Stat()
	p.c.Expect(err).NotTo(HaveOccurred())
	const mib = 1 << 20
	return usage{float64(status.VmRSS) / mib, float64(status.VmHWM) / mib, float64(status.RssAnon) / mib, time.Duration(stat.CPUTime() * float64(time.Second))}
}

func (u usage) String() string {
	return fmt.Sprintf("%.0f MiB resident (%.0f anonymous), peak %.0f", u.resident, u.anonymous, u.peak)
}

// fetchMetrics returns the process's page, or nothing while it is not serving.
func (p *scaleProcess) fetchMetrics() []byte {
	request, err := http.NewRequestWithContext(p.c.t.Context(), http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/metrics", p.metricsPort), nil)
	p.c.Expect(err).NotTo(HaveOccurred())
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	p.c.Expect(err).NotTo(HaveOccurred())
	return page
}

func (p *scaleProcess) scrape() (samples model.Vector) {
	decoder := expfmt.SampleDecoder{Dec: expfmt.NewDecoder(bytes.NewReader(p.fetchMetrics()), expfmt.NewFormat(expfmt.TypeTextPlain)), Opts: &expfmt.DecodeOptions{}}
	for family := (model.Vector{}); decoder.Decode(&family) == nil; {
		samples = append(samples, family...)
	}
	return samples
}

// total adds up a metric's samples, those with one of the methods if any are given.
func total(samples model.Vector, name model.LabelValue, methods ...model.LabelValue) (sum float64) {
	for _, sample := range samples {
		if sample.Metric[model.MetricNameLabel] == name && (len(methods) == 0 || slices.Contains(methods, sample.Metric["method"])) {
			sum += float64(sample.Value)
		}
	}
	return sum
}

package bridge

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"leaseguard.io/leaseguard/internal/bridge/bridgeconfig"
)

// BenchmarkCost compares the real binary, in front of a real API server, with a direct connection.
func BenchmarkCost(b *testing.B) {
	config := realAPIServer(b)
	address, _ := url.Parse(config.Host)
	p := newPod(b, address.Host, config.CAData, config.BearerToken)
	process := p.startBinary(address)
	direct, bridged := kubernetes.NewForConfigOrDie(config), kubernetes.NewForConfigOrDie(p.config())
	ctx := b.Context()

	const objects, objectSize = 2000, 10 << 10
	for i := range objects {
		var content strings.Builder
		for content.Len() < objectSize {
			content.WriteString(rand.Text())
		}
		configMap := &corev1.ConfigMap{Name: strconv.Itoa(i), Data: map[string]string{"a": content.String()}}
		p.Expect(direct.CoreV1().ConfigMaps("default").Create(ctx, configMap, metav1.CreateOptions{})).NotTo(BeNil())
	}
	leases := map[*kubernetes.Clientset]*coordinationv1.Lease{}
	for client, name := range map[*kubernetes.Clientset]string{bridged: "election", direct: "twin"} {
		lease, err := client.CoordinationV1().Leases("default").Create(ctx, &coordinationv1.Lease{Name: name}, metav1.CreateOptions{})
		p.Expect(err).NotTo(HaveOccurred())
		leases[client] = lease
	}

	compare := func(name string, call func(*kubernetes.Clientset) error) {
		b.Run(name, func(b *testing.B) {
			g, took := NewWithT(b), map[*kubernetes.Clientset][]float64{}
			// Taking turns exposes both to the same noise.
			for b.Loop() {
				for _, client := range []*kubernetes.Clientset{direct, bridged} {
					start := time.Now()
					g.Expect(call(client)).To(Succeed())
					took[client] = append(took[client], time.Since(start).Seconds()*1000)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(took[direct]), "direct-ms")
			b.ReportMetric(median(took[bridged])-median(took[direct]), "added-ms")
			b.ReportMetric(100*median(took[direct])/median(took[bridged]), "%-of-direct-speed")
			b.ReportMetric(peakResident(g, process), "peak-resident-MiB")
		})
	}
	compare("get", func(c *kubernetes.Clientset) error {
		_, err := c.CoreV1().Namespaces().Get(ctx, "default", metav1.GetOptions{})
		return err
	})
	compare("renew", func(c *kubernetes.Clientset) (err error) {
		leases[c].Spec = coordinationv1.LeaseSpec{HolderIdentity: new("a"), LeaseDurationSeconds: new(int32(15)), RenewTime: new(metav1.NowMicro())}
		leases[c], err = c.CoordinationV1().Leases("default").Update(ctx, leases[c], metav1.UpdateOptions{})
		return err
	})
	compare("list", func(c *kubernetes.Clientset) error {
		_, err := c.CoreV1().ConfigMaps("default").List(ctx, metav1.ListOptions{})
		return err
	})
}

func (p *pod) startBinary(apiServer *url.URL) *os.Process {
	binary := filepath.Join(p.tb.TempDir(), bridgeconfig.Binary)
	output, err := exec.CommandContext(p.tb.Context(), "go", "build", "-ldflags=-s -w", "-o", binary, "../../cmd"+bridgeconfig.Binary).CombinedOutput()
	p.Expect(err).NotTo(HaveOccurred(), string(output))
	command := exec.CommandContext(p.tb.Context(), binary, append([]string{bridgeconfig.CommandServe}, p.options.Args()...)...)
	command.Env = []string{"KUBERNETES_SERVICE_HOST=" + apiServer.Hostname(), "KUBERNETES_SERVICE_PORT=" + apiServer.Port(), bridgeconfig.CertificateVariable + "=" + string(p.serving)}
	p.Expect(command.Start()).To(Succeed())
	p.tb.Cleanup(func() { _ = command.Wait() })
	p.awaitBridge()
	return command.Process
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func peakResident(g Gomega, process *os.Process) (mebibytes float64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	g.Expect(err).NotTo(HaveOccurred())
	kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	g.Expect(err).NotTo(HaveOccurred())
	return kibibytes / 1024
}

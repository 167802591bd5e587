//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/api"
	prometheusv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/hack/packaging"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/shipped"
)

// metricsEndpoint is what the Prometheus Operator would make of the ServiceMonitor, with each replica forwarded to loopback.
type metricsEndpoint struct {
	scheme, serverName, ca, token string
	addresses                     []string
}

func followServiceMonitor(ctx context.Context, dir string) metricsEndpoint {
	GinkgoHelper()
	objects := must(packaging.Build(shipped.ModuleRoot, dir, packaging.DevImage))
	for _, object := range objects {
		// The cluster lacks the Prometheus Operator's CRDs.
		if !strings.HasPrefix(object.APIVersion, "monitoring.coreos.com/") {
			paste(ctx, "kubectl apply -f -", string(object.YAML))
		}
	}
	var monitor struct {
		Spec struct {
			Selector  metav1.LabelSelector
			Endpoints [1]struct {
				Port, Scheme  string
				Authorization struct{ Credentials corev1.SecretKeySelector }
				TLSConfig     struct {
					ServerName string
					CA         struct{ Secret corev1.SecretKeySelector }
				}
			}
		}
	}
	Expect(packaging.Decode(objects, "ServiceMonitor/leaseguard", &monitor)).To(Succeed())
	wanted := monitor.Spec.Endpoints[0]
	endpoint := metricsEndpoint{
		scheme: wanted.Scheme, serverName: wanted.TLSConfig.ServerName,
		ca: operatorSecret(ctx, wanted.TLSConfig.CA.Secret), token: operatorSecret(ctx, wanted.Authorization.Credentials),
	}

	var services corev1.ServiceList
	var pods corev1.PodList
	var port corev1.ServicePort
	Expect(k8s.List(ctx, &services, client.InNamespace(cluster.OperatorNamespace), client.MatchingLabels(monitor.Spec.Selector.MatchLabels))).To(Succeed())
	Expect(services.Items).To(HaveLen(1))
	Expect(services.Items[0].Spec.Ports).To(ContainElement(HaveField("Name", wanted.Port), &port))
	Expect(k8s.List(ctx, &pods, client.InNamespace(cluster.OperatorNamespace), client.MatchingLabels(services.Items[0].Spec.Selector))).To(Succeed())
	for _, pod := range pods.Items {
		endpoint.addresses = append(endpoint.addresses, forward(ctx, &pod, port.TargetPort.String()))
	}
	return endpoint
}

func operatorSecret(ctx context.Context, key corev1.SecretKeySelector) string {
	GinkgoHelper()
	secret := latest(&corev1.Secret{Namespace: cluster.OperatorNamespace, Name: key.Name})
	Eventually(ctx, secret).Should(HaveField("Data", HaveKey(key.Key)))
	return string(must(secret(ctx)).Data[key.Key])
}

func (e metricsEndpoint) get(ctx context.Context, token string) (*http.Response, error) {
	scraper := must(rest.HTTPClientFor(&rest.Config{BearerToken: token, CAData: []byte(e.ca), ServerName: e.serverName}))
	response, err := scraper.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, e.scheme+"://"+e.addresses[0]+"/metrics", nil)))
	if err == nil {
		DeferCleanup(response.Body.Close)
	}
	return response, err
}

type prometheusServer struct {
	prometheusv1.API
	dir string
}

// hurriedRules shortens the alerts' waiting times, which promtool tests.
func hurriedRules() []byte {
	GinkgoHelper()
	rules := must(shipped.Rules())
	for slow, hurried := range map[string]string{
		`"for":"\w+"`:      `"for":"2s"`,
		`"interval":"\w+"`: `"interval":"1s"`,
		`(seconds_without_leader\[2m]\)\) \S+) 60`: `$1 2`,
	} {
		Expect(rules).To(MatchRegexp(slow))
		rules = regexp.MustCompile(slow).ReplaceAll(rules, []byte(hurried))
	}
	return rules
}

func startPrometheus(ctx context.Context, e metricsEndpoint) prometheusServer {
	GinkgoHelper()
	server := exec.CommandContext(context.WithoutCancel(ctx), must(shipped.Program(ctx, "prometheus")),
		"--config.file=prometheus.yaml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
	server.Dir = GinkgoT().TempDir()
	Expect(packaging.Files{
		"ca.crt":     []byte(e.ca),
		"token":      []byte(e.token),
		"rules.json": hurriedRules(),
		"prometheus.yaml": fmt.Appendf(nil, `
global: {scrape_interval: 2s, evaluation_interval: 1s}
rule_files: [rules.json]
scrape_configs:
- job_name: leaseguard
  scheme: %s
  authorization: {credentials_file: token}
  tls_config: {ca_file: ca.crt, server_name: %s}
  static_configs: [{targets: [%s]}]
`, e.scheme, e.serverName, strings.Join(e.addresses, ", ")),
	}.Write(server.Dir)).To(Succeed())
	address := listen(server, `msg="Listening on".* address=(\S+)\s`)
	return prometheusServer{prometheusv1.NewAPI(must(api.NewClient(api.Config{Address: "http://" + address}))), server.Dir}
}

// useToken takes effect at the next scrape.
func (p prometheusServer) useToken(token string) {
	GinkgoHelper()
	Expect(packaging.Files{"token": []byte(token)}.Write(p.dir)).To(Succeed())
}

func (p prometheusServer) query(expression string) func(context.Context) (model.Value, error) {
	return func(ctx context.Context) (model.Value, error) {
		value, _, _, err := p.Query(ctx, expression, time.Time{})
		return value, err
	}
}

// firing lists a namespace's firing alerts, each with its summary and runbook. Those about the whole cluster have no namespace.
func (p prometheusServer) firing(namespace string) func(context.Context) ([]string, error) {
	return func(ctx context.Context) (alerts []string, err error) {
		result, err := p.Alerts(ctx)
		for _, alert := range result.Alerts {
			if labels := alert.Labels; alert.State == prometheusv1.AlertStateFiring && string(labels["guard_namespace"]) == namespace {
				alerts = append(alerts, fmt.Sprintf("%s: %s %s", labels["alertname"], alert.Annotations["summary"], alert.Annotations["runbook_url"]))
			}
		}
		return alerts, err
	}
}

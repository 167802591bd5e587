//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"leaseguard.io/leaseguard/test/cluster"
)

// metricsReader polls the metrics of all the operator's replicas, as an account of the namespace that may read them.
func metricsReader(ctx context.Context, namespace string) func(context.Context) (string, error) {
	GinkgoHelper()
	kubectl(ctx, "create", "serviceaccount", "--namespace", namespace, "scraper")
	kubectl(ctx, "create", "clusterrolebinding", namespace+"-scraper", "--clusterrole=system:monitoring", "--serviceaccount="+namespace+":scraper")
	token := strings.TrimSpace(kubectl(ctx, "create", "token", "--namespace", namespace, "scraper"))

	var replicas []rest.Interface
	for _, pod := range operatorPods(ctx) {
		// The API server's own proxy would drop the token.
		forward := testCluster.KubectlCommand(ctx, "port-forward", "--namespace", cluster.OperatorNamespace, "--address=127.0.0.1", pod.Name, ":8443")
		announcements, err := forward.StdoutPipe()
		Expect(err).NotTo(HaveOccurred())
		Expect(forward.Start()).To(Succeed())
		DeferCleanup(func() { _, _ = forward.Process.Kill(), forward.Wait() })
		var address string
		Expect(fmt.Fscanf(announcements, "Forwarding from %s", &address)).To(Equal(1))
		config := &rest.Config{Host: "https://" + address, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
		replicas = append(replicas, kubernetes.NewForConfigOrDie(config).RESTClient())
	}
	return func(ctx context.Context) (string, error) {
		var all strings.Builder
		for _, replica := range replicas {
			page, err := replica.Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(ctx)
			if err != nil {
				return "", err
			}
			all.Write(page)
		}
		return all.String(), nil
	}
}

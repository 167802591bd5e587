//go:build e2e

package e2e

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// metricsReader polls the metrics of all the operator's replicas, as an account of the namespace that may read them.
func metricsReader(ctx context.Context, namespace string) func(context.Context) (string, error) {
	GinkgoHelper()
	kubectl(ctx, "create", "serviceaccount", "--namespace", namespace, "scraper")
	kubectl(ctx, "create", "clusterrolebinding", namespace+"-scraper", "--clusterrole=system:monitoring", "--serviceaccount="+namespace+":scraper")
	token := strings.TrimSpace(kubectl(ctx, "create", "token", "--namespace", namespace, "scraper"))

	var replicas []rest.Interface
	for _, pod := range operatorPods(ctx) {
		config := &rest.Config{Host: "https://" + forward(ctx, &pod, "8443"), BearerToken: token, Insecure: true}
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

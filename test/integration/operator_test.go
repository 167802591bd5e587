package integration

import (
	"context"
	"flag"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"leaseguard.io/leaseguard/internal/operator"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/kube"
)

// interceptor stands between the operator and the API server.
type interceptor func(request *http.Request, next http.RoundTripper) (*http.Response, error)

var (
	intercepting atomic.Pointer[interceptor]
	// stopRunning is nil while no operator runs.
	stopRunning func()
)

// intercept routes the operator's requests through a function until the spec ends.
func intercept(through interceptor) {
	intercepting.Store(&through)
	DeferCleanup(func() { intercepting.Store(nil) })
}

// watchOpened polls whether the operator has begun to watch a resource in a namespace.
func watchOpened(resource, namespace string) func() bool {
	var opened atomic.Bool
	intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if strings.HasSuffix(request.URL.Path, namespace+"/"+resource) && request.URL.Query().Has("watch") {
			opened.Store(true)
		}
		return response, err
	})
	return opened.Load
}

// startOperator runs the operator in this process, with these flags on top of the suite's.
func startOperator(args ...string) {
	GinkgoHelper()
	hooks := environment.WebhookInstallOptions
	var settings operator.Settings
	flags := flag.NewFlagSet("operator", flag.ContinueOnError)
	settings.Bind(flags)
	Expect(flags.Parse(append([]string{"--health-probe-bind-address=0", "--api-settle-time=0s", "--bridge-image=leaseguard"}, args...))).To(Succeed())
	settings.Namespace = cluster.OperatorNamespace
	settings.WebhookHost, settings.WebhookPort, settings.CertDir = hooks.LocalServingHost, hooks.LocalServingPort, hooks.LocalServingCertDir

	config := rest.CopyConfig(operatorConfig)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return kube.RoundTripper(func(request *http.Request) (*http.Response, error) {
			if through := intercepting.Load(); through != nil {
				return (*through)(request, next)
			}
			return next.RoundTrip(request)
		})
	})
	ctx, cancel := context.WithCancel(logr.NewContext(context.Background(), GinkgoLogr))
	stopped := make(chan error, 1)
	go func() { stopped <- operator.Run(ctx, config, settings) }()
	stopRunning = func() {
		cancel()
		var err error
		Eventually(stopped).Should(Receive(&err))
		Expect(err).NotTo(HaveOccurred())
	}
}

func stopOperator() {
	if stop := stopRunning; stop != nil {
		stopRunning = nil
		stop()
	}
}

// restartOperator drops all that the operator holds in memory. Any flags last until the spec ends.
func restartOperator(args ...string) {
	GinkgoHelper()
	stopOperator()
	startOperator(args...)
	if len(args) > 0 {
		DeferCleanup(func() { restartOperator() })
	}
}

package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// scrape returns what the operator's metrics endpoint would.
func scrape() string {
	response := httptest.NewRecorder()
	promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{}).
		ServeHTTP(response, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/metrics", nil))
	return response.Body.String()
}

var _ = Describe("Metrics", func() {
	It("follow a guard through a lost term, and leave with it", func(ctx context.Context) {
		w := fixture.Elector{}.Workload(newNamespace(ctx), "app")
		Expect(w.Create(ctx, k8s, w.Deployment(1))).To(Succeed())
		guard, pod := w.Guard(), runPod(ctx, w, "leader", newNode(ctx))
		leaseFor(ctx, w, pod.Name, 15, time.Now().Add(-11*time.Second))
		create(ctx, guard)
		own, lease := fmt.Sprintf(`guard="app",guard_namespace=%q`, w.Namespace), fmt.Sprintf(`lock="Lease/%s/app"`, w.Namespace)
		Eventually(scrape).Should(And(
			ContainSubstring(`leaseguard_lock_holder{%s,holder="leader",%s} 1`, own, lease),
			ContainSubstring(`leaseguard_lock_transitions_total{%s,%s} 0`, own, lease),
			MatchRegexp(`leaseguard_lock_seconds_since_renewal{%s,%s} \d\.`, own, lease),
			ContainSubstring(`leaseguard_condition{%s,reason="Guarding",status="True",type="Ready"} 1`, own),
			ContainSubstring(`leaseguard_guard_info{%s,target="Deployment/app"} 1`, own),
			ContainSubstring(`leaseguard_status_current{%s} 1`, own),
		))

		reportExit(ctx, pod, corev1.PodRunning)
		Eventually(ctx, latest(guard)).Should(match.Losses(v1alpha1.ReasonAPITimeout))
		Eventually(scrape).Should(And(
			ContainSubstring(`leaseguard_timeouts{%s} 1`, own),
			ContainSubstring(`leaseguard_losses_total{cause="APITimeout",%s} 1`, own),
			ContainSubstring(`leaseguard_finding{%s,reason="APITimeout",severity="Warning"} 1`, own),
			ContainSubstring(`leaseguard_actions_total{action="LeaseReleased",%s} 1`, own),
			MatchRegexp(`leaseguard_recent_losses{cause="APITimeout",%s,scope="\w*"} 1`, own),
			MatchRegexp(`leaseguard_seconds_without_leader{%s} [1-9]`, own),
			// The loss is past, and no alert may hang on it.
			Not(ContainSubstring(`leaseguard_finding_active{%s,reason="APITimeout",severity="Warning"}`, own)),
		))

		Expect(k8s.Delete(ctx, guard)).To(Succeed())
		Eventually(scrape).ShouldNot(ContainSubstring(w.Namespace))
	})

	It("call a status stale for as long as it cannot be saved", func(ctx context.Context) {
		w := fixture.Elector{}.Workload(newNamespace(ctx), "app")
		guard, current := w.Guard(), fmt.Sprintf(`leaseguard_status_current{guard="app",guard_namespace=%q}`, w.Namespace)
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(HaveField("Status.Conditions", Not(BeEmpty())))
		Eventually(scrape).Should(ContainSubstring(current + " 1"))

		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if strings.HasSuffix(request.URL.Path, w.Namespace+"/leaseguards/app/status") {
				return nil, errors.New("no answer")
			}
			return next.RoundTrip(request)
		})
		Expect(w.Create(ctx, k8s, w.Deployment(1))).To(Succeed())
		Eventually(scrape).Should(And(ContainSubstring(current+" 0"), ContainSubstring("leaseguard_api_healthy 1")))

		intercepting.Store(nil)
		Eventually(scrape).Should(ContainSubstring(current + " 1"))
	})
})

//go:build e2e

package e2e

import (
	"context"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/common/model"

	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/shipped"
)

var _ = Describe("A real Prometheus", Label("install", "monitoring"), func() {
	It("scrapes as the ServiceMonitor says, alerts on a real fault, and has data for every panel", func(ctx context.Context) {
		namespace := newNamespace(ctx)
		target, forbidden := newPinnedTarget(ctx, namespace), fixture.Elector{Election: quick}.Workload(namespace, "forbidden")
		create(ctx, forbidden.ServiceAccount(), forbidden.Deployment(1), forbidden.Guard())

		endpoint := followServiceMonitor(ctx, "monitoring")
		By("refusing a scrape that is anonymous, or by another account")
		Expect(endpoint.get(ctx, "")).To(HaveHTTPStatus(http.StatusUnauthorized))
		stranger := strings.TrimSpace(kubectl(ctx, "create", "token", "--namespace", namespace, forbidden.Name))
		Expect(endpoint.get(ctx, stranger)).To(HaveHTTPStatus(http.StatusForbidden))

		prometheus := startPrometheus(ctx, endpoint)
		Eventually(ctx, prometheus.query("sum(up)")).Should(isOneSample(2))
		Eventually(ctx, prometheus.query("sum(leaseguard_leading)")).Should(isOneSample(1))
		alerts := []string{
			"LeaseGuardNoLeader forbidden docs/monitoring.md#leaseguardnoleader",
			"LeaseGuardFinding forbidden docs/findings.md#forbidden",
		}
		Eventually(ctx, prometheus.firing(namespace)).Should(ContainElements(alerts))

		target.expectStretched(ctx)
		for _, query := range must(shipped.DashboardQueries()) {
			Eventually(ctx, prometheus.query(strings.ReplaceAll(query, "$namespace", namespace))).
				Should(ContainElement(HaveField("Value", BeNumerically(">", 0))), query)
		}
		own := `{guard="pinned", guard_namespace="` + namespace + `"}`
		Eventually(ctx, prometheus.query("leaseguard_lock_renew_deadline_seconds"+own)).Should(isOneSample(65))

		By("resolving the alerts once the fault is mended")
		create(ctx, forbidden.Role(), forbidden.RoleBinding())
		Eventually(ctx, prometheus.firing(namespace)).ShouldNot(ContainElement(BeElementOf(alerts)))
	})
})

func isOneSample(value model.SampleValue) OmegaMatcher { return ConsistOf(HaveField("Value", value)) }

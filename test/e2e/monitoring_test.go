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
	It("scrapes as the ServiceMonitor says, and follows a real fault and its recovery in alerts and panels", func(ctx context.Context) {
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
		Eventually(ctx, prometheus.firing(namespace)).Should(ContainElements(
			MatchRegexp(`^LeaseGuardNoLeader: Deployment/forbidden in namespace %s has had no leader for .*s \(Forbidden\)\. docs/monitoring`, namespace),
			MatchRegexp(`^LeaseGuardFinding: .*Deployment/forbidden .* docs/findings.md#forbidden$`),
		))

		target.expectStretched(ctx)
		panels := must(shipped.Panels(namespace))
		panel := func(title string) func(context.Context) (model.Value, error) {
			return prometheus.query(panels[title].Targets[0].Expr)
		}
		for title, p := range panels {
			for _, query := range p.Targets {
				if title == "Losses of leadership in the last 20 minutes" {
					Expect(prometheus.query(query.Expr)(ctx)).Error().NotTo(HaveOccurred())
				} else {
					Eventually(ctx, prometheus.query(query.Expr)).ShouldNot(BeEmpty(), title)
				}
			}
		}
		Eventually(ctx, panel("Controllers without a leader")).Should(isOneSample(1))
		own := `{guard="pinned", guard_namespace="` + namespace + `"}`
		Eventually(ctx, prometheus.query("leaseguard_lock_renew_deadline_seconds"+own)).Should(isOneSample(65))

		By("saying that it is blind while its scrapes fail")
		create(ctx, forbidden.Role(), forbidden.RoleBinding())
		prometheus.useToken(stranger)
		down := ContainElement(HavePrefix("LeaseGuardDown: "))
		Eventually(ctx, prometheus.firing("")).Should(down)
		Eventually(ctx, panel("LeaseGuard")).Should(isOneSample(0))
		Eventually(ctx, panel("Controllers without a leader")).Should(BeEmpty())

		By("ending the alerts once it sees that the fault is mended")
		prometheus.useToken(endpoint.token)
		Eventually(ctx, prometheus.firing("")).ShouldNot(down)
		Eventually(ctx, prometheus.firing(namespace)).Should(BeEmpty())
		Eventually(ctx, panel("Controllers without a leader")).Should(isOneSample(0))
	})
})

func isOneSample(value model.SampleValue) OmegaMatcher { return ConsistOf(HaveField("Value", value)) }

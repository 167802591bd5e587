package install

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/shipped"
)

// The moments at which the dashboard is read.
const (
	healthy, faulty, unsaved, stalled, recovered, down = 2 * minute, 5 * minute, 7 * minute, 10 * minute, 14 * minute, 17 * minute
)

func faultsAndRecovery(c *scrapedCluster) {
	c.until(faulty - 90*time.Second)
	c.web.crash()
	c.web.find(v1alpha1.ReasonForbidden, v1alpha1.SeverityCritical)
	c.db.set(v1alpha1.ConditionStretched, metav1.ConditionTrue, v1alpha1.StretchedInForce)
	c.replicas["b"].Acted(&c.web.LeaseGuard, v1alpha1.ActionLeaseReleased)

	c.until(unsaved - minute)
	c.web.elect()
	c.web.Status.Findings, c.web.unsaved = nil, true

	// LeaseGuard may still lead while its calls fail: it need not have an election of its own.
	c.until(stalled - 2*minute)
	c.web.unsaved, c.replicas["a"].cutOff, c.replicas["b"].cutOff = false, true, true

	c.until(stalled + minute)
	c.replicas["a"].cutOff, c.replicas["b"].cutOff = false, false
	c.web.loseToStall()
	c.db.Status.Stretch.StallsSurvived++
	c.replaceLeader("b", "c")

	c.until(down - minute)
	clear(c.replicas)
}

func TestTheDashboardShowsFaultsAndNeverHealthWhileBlind(t *testing.T) {
	type (
		series  = map[string]float64
		moments = map[time.Duration]series
	)
	number := func(value float64) series { return series{"{}": value} }
	of := func(guard, more string) string {
		return fmt.Sprintf(`{guard_namespace="shop", guard=%q, %s}`, guard, more)
	}
	byGuard := func(web, db float64) series { return series{of("web", ""): web, of("db", ""): db} }
	byLock := func(value float64) series {
		return series{`{lock="Lease/shop/web"}`: value, `{lock="Lease/shop/db"}`: value}
	}
	running := moments{healthy: number(1), stalled: number(0), recovered: number(1), down: number(0)}
	// Each panel has one entry for each of its queries. Where that is nil, Grafana shows the panel's noValue text.
	shown := map[string][]moments{
		"LeaseGuard":                         {running},
		"When LeaseGuard was running":        {running},
		"Guards":                             {{healthy: number(2), down: nil}},
		"Controllers without a leader":       {{healthy: number(0), faulty: number(1), unsaved: nil, stalled: nil, recovered: number(0), down: nil}},
		"Controllers in an unknown state":    {{healthy: number(0), unsaved: number(1), stalled: number(2), recovered: number(0), down: nil}},
		"Controllers with stretched timings": {{healthy: number(0), faulty: number(1), stalled: nil, down: nil}},
		"API stalls": {{
			healthy: {`{pod="a"}`: 0, `{pod="b"}`: 0}, stalled: {`{pod="a"}`: 1, `{pod="b"}`: 1}, recovered: {`{pod="b"}`: 0, `{pod="c"}`: 0},
		}},
		"Time without a leader": {{healthy: byGuard(0, 0), faulty: byGuard(90, 0), unsaved: {of("db", ""): 0}, stalled: nil, recovered: byGuard(0, 0), down: nil}},
		"Losses of leadership in the last 20 minutes": {{
			healthy: nil, faulty: {of("web", `cause="Crashed"`): 1}, recovered: {of("web", `cause="Crashed"`): 1, of("web", `cause="APITimeout"`): 1},
		}},
		"Stalls survived":                   {{healthy: byGuard(0, 0), recovered: byGuard(0, 1), down: nil}},
		"Lock holders":                      {{healthy: {`{lock="Lease/shop/web", holder="web-0"}`: 1, `{lock="Lease/shop/db", holder="db-0"}`: 1}, stalled: nil, down: nil}},
		"Renewal gaps against the deadline": {{healthy: byLock(2), stalled: nil, down: nil}, {healthy: byLock(10)}, {healthy: byLock(15)}},
		"Problems found":                    {{healthy: nil, faulty: {of("web", `reason="Forbidden"`): 1}, recovered: nil}},
		"Changes made by LeaseGuard":        {{healthy: nil, faulty: {of("web", `action="LeaseReleased"`): 1}}},
	}

	g := NewWithT(t)
	panels, err := shipped.Panels("shop")
	g.Expect(panels, err).To(HaveLen(len(shown)))
	var queries []query
	for title, panel := range panels {
		g.Expect(shown[title]).To(HaveLen(len(panel.Targets)), title)
		for i, target := range panel.Targets {
			g.Expect(target.Instant).To(Equal(panel.Type == "stat"), "%s: over a range, a stat shows the last value that there was, however old", title)
			for at, want := range shown[title][i] {
				queries = append(queries, query{at, target.Expr, want})
			}
		}
	}
	expectOfPrometheus(t, faultsAndRecovery, down, queries)
}

func TestTheDashboardIsNotGreenForWantOfData(t *testing.T) {
	// Grafana colours "no data" as the lowest threshold, which is green unless the panel says otherwise.
	g := NewWithT(t)
	panels, err := shipped.Panels("shop")
	g.Expect(panels, err).NotTo(BeEmpty())
	for title, panel := range panels {
		if look := panel.FieldConfig.Defaults; panel.Type == "stat" {
			colour := look.Color.FixedColor
			if len(look.Thresholds.Steps) > 0 {
				colour = look.Thresholds.Steps[0].Color
			}
			g.Expect(colour).To(BeElementOf("text", "blue"), title)
			g.Expect(look.NoValue).NotTo(BeEmpty(), title)
		}
	}
}

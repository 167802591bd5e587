package install

import (
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"

	"leaseguard.io/leaseguard/internal/operator/metrics"
)

func TestEveryRunbookLinkHasItsHeading(t *testing.T) {
	g := NewWithT(t)
	links := regexp.MustCompile(`(?m)runbook_url: (.+)#(\w+)$`).FindAllStringSubmatch(read(t, "config/monitoring/alerts.yaml"), -1)
	for _, reason := range regexp.MustCompile(`FindingReason = "(\w+)"`).FindAllStringSubmatch(read(t, "api/v1alpha1/finding_types.go"), -1) {
		links = append(links, []string{"", "docs/findings.md", reason[1]})
	}
	g.Expect(len(links)).To(BeNumerically(">", 20))
	for _, link := range links {
		g.Expect(strings.Split(read(t, link[1]), "\n")).To(ContainElement(MatchRegexp(`(?i)^#+ %s$`, link[2])))
	}
}

func TestTheManualListsExactlyTheMetricsAndNoQueryUsesAnother(t *testing.T) {
	g, name := NewWithT(t), regexp.MustCompile(`leaseguard_\w+`)
	descriptions := make(chan *prometheus.Desc, 100)
	metrics.New(nil, nil).Describe(descriptions)
	close(descriptions)
	var exported []string
	for description := range descriptions {
		exported = append(exported, name.FindString(description.String()))
	}
	g.Expect(name.FindAllString(read(t, "docs/monitoring.md"), -1)).To(ConsistOf(exported))
	queries := read(t, "config/monitoring/alerts.yaml") + read(t, "config/monitoring/dashboard.json")
	g.Expect(name.FindAllString(queries, -1)).To(HaveEach(BeElementOf(exported)))
}

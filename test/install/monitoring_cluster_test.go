package install

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/operator/apihealth"
	"leaseguard.io/leaseguard/internal/operator/metrics"
	"leaseguard.io/leaseguard/test/kube"
)

// scrapeInterval is the ServiceMonitor's, and the alerts' too.
const scrapeInterval = 15 * time.Second

// scrapedCluster runs the operator's own collector and API monitor over scripted guards, and records what Prometheus
// would scrape. It needs the fake clock of synctest.
type scrapedCluster struct {
	gomega   Gomega
	began    time.Time
	web, db  *scriptedGuard
	replicas map[string]*replica
	// leader names the replica that leads, if any does.
	leader string
	// series holds a value for each scrape, in promtool's notation.
	series  map[string][]string
	scrapes int
}

type replica struct {
	*metrics.Metrics
	monitor *apihealth.Monitor
	cutOff  bool
}

// newScrapedCluster has two healthy guards, and replicas a and b, of which a leads.
func newScrapedCluster(g Gomega) *scrapedCluster {
	c := &scrapedCluster{
		gomega: g, began: time.Now(), web: newScriptedGuard("web"), db: newScriptedGuard("db"),
		replicas: map[string]*replica{}, leader: "a", series: map[string][]string{},
	}
	c.start("a")
	c.start("b")
	return c
}

// start starts a replica, or starts it afresh.
func (c *scrapedCluster) start(pod string) {
	monitor := apihealth.NewMonitor(time.Now)
	c.replicas[pod] = &replica{monitor: monitor, Metrics: metrics.New(monitor.Report, func() bool { return c.leader == pod })}
	c.replicas[pod].Follow(func() []snapshot.TrackedGuard { return []snapshot.TrackedGuard{c.web.tracked(), c.db.tracked()} })
}

// replaceLeader ends the leading replica, and has the other take over once the Lease has run out.
func (c *scrapedCluster) replaceLeader(successor, replacement string) {
	delete(c.replicas, c.leader)
	c.leader = ""
	c.pass(30 * time.Second)
	c.start(replacement)
	c.leader = successor
}

// stall fails every API call for a time, which costs LeaseGuard its own Lease too.
func (c *scrapedCluster) stall(length time.Duration) {
	leader := c.leader
	for _, r := range c.replicas {
		r.cutOff = true
		defer func() { r.cutOff = false }()
	}
	c.pass(min(length, 10*time.Second))
	c.leader = ""
	c.pass(length - 10*time.Second)
	c.leader = leader
}

func (c *scrapedCluster) until(sinceStart time.Duration) { c.pass(sinceStart - time.Since(c.began)) }

func (c *scrapedCluster) pass(d time.Duration) {
	for range d / time.Second {
		for _, r := range c.replicas {
			r.callAPI()
		}
		if time.Since(c.began)%scrapeInterval == 0 {
			c.scrape()
		}
		time.Sleep(time.Second)
	}
}

func (r *replica) callAPI() {
	response, err := r.monitor.Wrap(kube.RoundTripper(func(*http.Request) (*http.Response, error) {
		if r.cutOff {
			return nil, errors.New("no answer")
		}
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	})).RoundTrip(nil)
	if err == nil {
		_ = response.Body.Close()
	}
}

func (c *scrapedCluster) scrape() {
	for pod, r := range c.replicas {
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(r)
		families, err := registry.Gather()
		c.gomega.Expect(err).NotTo(HaveOccurred())
		for _, family := range families {
			for _, metric := range family.GetMetric() {
				labels := []string{fmt.Sprintf("instance=%[1]q,pod=%[1]q", pod)}
				for _, label := range metric.GetLabel() {
					if label.GetValue() != "" {
						labels = append(labels, fmt.Sprintf("%s=%q", label.GetName(), label.GetValue()))
					}
				}
				c.record(family.GetName()+"{"+strings.Join(labels, ",")+"}", metric.GetGauge().GetValue()+metric.GetCounter().GetValue())
			}
		}
	}
	c.scrapes++
	for name, values := range c.series {
		if len(values) < c.scrapes {
			c.series[name] = append(values, "stale")
		}
	}
}

func (c *scrapedCluster) record(name string, value float64) {
	if c.series[name] == nil {
		c.series[name] = slices.Repeat([]string{"_"}, c.scrapes)
	}
	c.series[name] = append(c.series[name], fmt.Sprint(value))
}

// scriptedGuard changes its status as the controller would.
type scriptedGuard struct {
	v1alpha1.LeaseGuard
	// unsaved means that passes over it fail.
	unsaved bool
}

func newScriptedGuard(name string) *scriptedGuard {
	g := &scriptedGuard{}
	g.Namespace, g.Name, g.Spec.TargetRef = "shop", name, v1alpha1.TargetReference{Kind: v1alpha1.KindDeployment, Name: name + "-controller"}
	g.set(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReadyGuarding)
	g.set(v1alpha1.ConditionStretched, metav1.ConditionFalse, v1alpha1.StretchedNotNeeded)
	g.elect()
	return g
}

func (g *scriptedGuard) tracked() snapshot.TrackedGuard {
	lease := lock.Lock{
		Kind: v1alpha1.KindLease, Namespace: g.Namespace, Name: g.Name, Shape: lock.Expiring,
		Record: lock.Record{Holder: g.Name + "-0", Duration: 15 * time.Second},
	}
	return snapshot.TrackedGuard{LeaseGuard: &g.LeaseGuard, Current: !g.unsaved, Locks: []snapshot.TrackedLock{
		{Lock: lease, History: lock.History{Changed: time.Now(), Period: 2 * time.Second}, RenewDeadline: 10 * time.Second},
	}}
}

func (g *scriptedGuard) set(condition string, status metav1.ConditionStatus, reason string) {
	meta.SetStatusCondition(&g.Status.Conditions, metav1.Condition{Type: condition, Status: status, Reason: reason})
}

func (g *scriptedGuard) elect() {
	g.set(v1alpha1.ConditionLeaderElected, metav1.ConditionTrue, v1alpha1.ElectionHeld)
}

func (g *scriptedGuard) vacate(reason string) {
	g.set(v1alpha1.ConditionLeaderElected, metav1.ConditionFalse, reason)
}

func (g *scriptedGuard) find(reason v1alpha1.FindingReason, severity v1alpha1.Severity) {
	g.Status.Findings = append(g.Status.Findings, v1alpha1.Finding{Reason: reason, Severity: severity})
}

func (g *scriptedGuard) crash() {
	g.Status.Losses = append(g.Status.Losses, v1alpha1.Loss{Time: metav1.Now(), Cause: v1alpha1.CauseCrashed})
	g.vacate("Electing")
}

// loseToStall leaves the findings and the condition that then stay for an hour.
func (g *scriptedGuard) loseToStall() {
	g.Status.Losses = append(g.Status.Losses, v1alpha1.Loss{Time: metav1.Now(), Cause: "APITimeout", Scope: v1alpha1.ScopeControlPlane})
	for _, reason := range []v1alpha1.FindingReason{v1alpha1.ReasonControlPlaneStall, v1alpha1.ReasonAPITimeout} {
		g.Status.Findings = append(g.Status.Findings, v1alpha1.Finding{Reason: reason, Severity: v1alpha1.SeverityWarning, LastOccurred: metav1.Now()})
	}
	if len(g.Status.Losses) > 1 {
		g.set(v1alpha1.ConditionElectionStable, metav1.ConditionFalse, string(v1alpha1.ReasonControlPlaneStall))
	}
}

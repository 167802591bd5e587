// Package metrics exports what the guards see and do.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// The label is not "namespace", which Prometheus sets to the operator's own.
func labels(more ...string) []string { return append([]string{"guard_namespace", "guard"}, more...) }

func describe(name, help string, more ...string) *prometheus.Desc {
	return prometheus.NewDesc("leaseguard_"+name, help, labels(more...), nil)
}

var (
	holder      = describe("lock_holder", "1 for the identity that a lock names.", "lock", "holder")
	transitions = describe("lock_transitions_total", "The lock's own count of changes of holder.", "lock")
	silence     = describe("lock_seconds_since_renewal", "Time since LeaseGuard last saw a held lock change, on its own clock.", "lock")
	duration    = describe("lock_lease_duration_seconds", "The lease duration that the holder recorded.", "lock")
	longestGap  = describe("lock_longest_gap_seconds", "The longest time without a renewal in the last five minutes.", "lock")
	deadline    = describe("lock_renew_deadline_seconds", "The leader's renew deadline, where its settings or its profile tell.", "lock")
	timeouts    = describe("timeouts", "Losses of leadership that count toward a stretch.")
	survived    = describe("stalls_survived_total", "Stalls that a stretched leader sat through, and the original deadline would not have.")
	finding     = describe("finding", "1 for each finding that holds.", "reason", "severity")
	condition   = describe("condition", "1 for each condition's present status and reason.", "type", "status", "reason")
	apiHealthy  = prometheus.NewDesc("leaseguard_api_healthy", "1 while this replica's own calls to the API server succeed promptly.", nil, nil)
	acting      = prometheus.NewDesc("leaseguard_leading", "1 on the replica that acts, which alone describes the guards.", nil, nil)
)

// Metrics is a Prometheus collector. Its gauges are worked out at each scrape, so they leave with their guard.
type Metrics struct {
	fleet   func() []snapshot.TrackedGuard
	api     func() snapshot.APIHealth
	leading func() bool
	losses  *prometheus.CounterVec
	actions *prometheus.CounterVec
}

// New returns a collector with no guards.
func New(api func() snapshot.APIHealth, leading func() bool) *Metrics {
	counter := func(name, help, label string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "leaseguard", Name: name, Help: help}, labels(label))
	}
	return &Metrics{
		fleet: func() []snapshot.TrackedGuard { return nil }, api: api, leading: leading,
		losses:  counter("losses_total", "Losses of leadership, by cause.", "cause"),
		actions: counter("actions_total", "Changes that LeaseGuard made, by action.", "action"),
	}
}

// Follow says where the guards come from. Call it before the first scrape.
func (m *Metrics) Follow(fleet func() []snapshot.TrackedGuard) { m.fleet = fleet }

// Lost counts a loss.
func (m *Metrics) Lost(guard *v1alpha1.LeaseGuard, cause v1alpha1.LossCause) {
	m.losses.WithLabelValues(guard.Namespace, guard.Name, string(cause)).Inc()
}

// Acted counts an action.
func (m *Metrics) Acted(guard *v1alpha1.LeaseGuard, action v1alpha1.ActionType) {
	m.actions.WithLabelValues(guard.Namespace, guard.Name, string(action)).Inc()
}

// Forget drops a deleted guard's series.
func (m *Metrics) Forget(guard types.NamespacedName) {
	own := prometheus.Labels{"guard_namespace": guard.Namespace, "guard": guard.Name}
	m.losses.DeletePartialMatch(own)
	m.actions.DeletePartialMatch(own)
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{holder, transitions, silence, duration, longestGap, deadline, timeouts, survived, finding, condition, apiHealthy, acting} {
		descriptions <- description
	}
	m.losses.Describe(descriptions)
	m.actions.Describe(descriptions)
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	out <- truth(apiHealthy, !m.api().HealthySince.IsZero())
	out <- truth(acting, m.leading())
	// A standby would export each series a second time.
	if m.leading() {
		for _, guard := range m.fleet() {
			collectGuard(out, guard)
		}
	}
	m.losses.Collect(out)
	m.actions.Collect(out)
}

func truth(description *prometheus.Desc, holds bool) prometheus.Metric {
	value := 0.0
	if holds {
		value = 1
	}
	return prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value)
}

func collectGuard(out chan<- prometheus.Metric, guard snapshot.TrackedGuard) {
	emit := func(description *prometheus.Desc, kind prometheus.ValueType, value float64, more ...string) {
		out <- prometheus.MustNewConstMetric(description, kind, value, append([]string{guard.Namespace, guard.Name}, more...)...)
	}
	emit(timeouts, prometheus.GaugeValue, float64(guard.Status.Timeouts))
	emit(survived, prometheus.CounterValue, float64(guard.Status.Stretch.StallsSurvived))
	for _, c := range guard.Status.Conditions {
		emit(condition, prometheus.GaugeValue, 1, c.Type, string(c.Status), c.Reason)
	}
	// Several locks may share a finding, and findings come worst first.
	seen := map[v1alpha1.FindingReason]bool{}
	for _, f := range guard.Status.Findings {
		if !seen[f.Reason] {
			seen[f.Reason] = true
			emit(finding, prometheus.GaugeValue, 1, string(f.Reason), string(f.Severity))
		}
	}
	for _, l := range guard.Locks {
		name := l.Key.String()
		if l.Holder() != "" {
			emit(holder, prometheus.GaugeValue, 1, name, snapshot.HolderText(l.Holder()))
		}
		if l.Shape == lock.Expiring {
			emit(transitions, prometheus.CounterValue, float64(l.Record.Transitions), name)
		}
		if l.Record.Holder != "" {
			emit(silence, prometheus.GaugeValue, time.Since(l.History.Changed).Seconds(), name)
			emit(duration, prometheus.GaugeValue, l.Record.Duration.Seconds(), name)
			emit(longestGap, prometheus.GaugeValue, longestGapIn(l.History, time.Now()).Seconds(), name)
		}
		if l.RenewDeadline > 0 {
			emit(deadline, prometheus.GaugeValue, l.RenewDeadline.Seconds(), name)
		}
	}
}

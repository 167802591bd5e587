// Package metrics exports what the guards see and do.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// The label is not "namespace", which Prometheus sets to the operator's own.
func labels(more ...string) []string { return append([]string{"guard_namespace", "guard"}, more...) }

func describe(name, help string, more ...string) *prometheus.Desc {
	return prometheus.NewDesc("leaseguard_"+name, help, labels(more...), nil)
}

var (
	acting     = prometheus.NewDesc("leaseguard_leading", "1 on the replica of LeaseGuard that leads. Only that replica exports the guards' gauges.", nil, nil)
	apiHealthy = prometheus.NewDesc("leaseguard_api_healthy", "1 while the API server answers this replica's calls within 3 seconds, else 0.", nil, nil)
	apiStalled = prometheus.NewDesc("leaseguard_api_stalled_seconds_total", "Time for which this replica's calls to the API server failed or took over 3 seconds.", nil, nil)

	info          = describe("guard_info", "1 for each guard, with the workload that it guards.", "target")
	current       = describe("status_current", "1 while LeaseGuard keeps the guard's status up to date. At 0, the guard's other gauges may be stale.")
	condition     = describe("condition", "1 for each of the guard's conditions, with its status and reason.", "type", "status", "reason")
	withoutLeader = describe("seconds_without_leader", "How long the target has had no leader. It is 0 while it has one or needs none, and absent while that is unknown.")
	finding       = describe("finding", "1 for each finding in the guard's status, including those that explain past losses of leadership.", "reason", "severity")
	activeFinding = describe("finding_active", "1 for each finding whose cause is present now.", "reason", "severity")
	recentLosses  = describe("recent_losses", "Losses of leadership in the last 20 minutes.", "cause", "scope")
	sinceLoss     = describe("seconds_since_loss", "Time since the latest loss of leadership, if that was in the last 20 minutes.", "cause", "scope")
	timeouts      = describe("timeouts", "Losses of leadership to API timeouts that count toward stretching the target's election timings.")
	survived      = describe("stalls_survived_total", "API stalls that the leader survived only because its election timings were stretched.")

	holder      = describe("lock_holder", "1 for the holder that the lock names, whether or not it is alive.", "lock", "holder")
	transitions = describe("lock_transitions_total", "Changes of holder, as counted in the lock itself.", "lock")
	silence     = describe("lock_seconds_since_renewal", "Time since LeaseGuard last saw the lock renewed or otherwise changed.", "lock")
	duration    = describe("lock_lease_duration_seconds", "How long a standby waits after the last renewal before it takes the lock.", "lock")
	longestGap  = describe("lock_longest_gap_seconds", "The longest time without a renewal in the last five minutes.", "lock")
	deadline    = describe("lock_renew_deadline_seconds", "How long the leader tries to renew before it gives up leadership, if that is known.", "lock")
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
		losses:  counter("losses_total", "Losses of leadership that this replica recorded.", "cause"),
		actions: counter("actions_total", "Changes that this replica made to the target, its pods or its locks.", "action"),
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
	for _, description := range []*prometheus.Desc{
		acting, apiHealthy, apiStalled, info, current, condition, withoutLeader, finding, activeFinding, recentLosses, sinceLoss,
		timeouts, survived, holder, transitions, silence, duration, longestGap, deadline,
	} {
		descriptions <- description
	}
	m.losses.Describe(descriptions)
	m.actions.Describe(descriptions)
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	api, leading := m.api(), m.leading()
	healthy := !api.HealthySince.IsZero()
	out <- prometheus.MustNewConstMetric(acting, prometheus.GaugeValue, oneIf(leading))
	out <- prometheus.MustNewConstMetric(apiHealthy, prometheus.GaugeValue, oneIf(healthy))
	out <- prometheus.MustNewConstMetric(apiStalled, prometheus.CounterValue, api.Stalled.Seconds())
	// A standby would export each series a second time.
	if leading {
		for _, guard := range m.fleet() {
			// A watch that hangs fails no pass.
			guard.Current = guard.Current && healthy
			guardSeries{guard, out}.collect()
		}
	}
	m.losses.Collect(out)
	m.actions.Collect(out)
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

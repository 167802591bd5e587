package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// lossMemory holds three losses of a crash loop, which the kubelet slows to one in a little over five minutes.
const lossMemory = 20 * time.Minute

// guardSeries writes one guard's series for one scrape.
type guardSeries struct {
	snapshot.TrackedGuard
	out chan<- prometheus.Metric
}

func (g guardSeries) emit(description *prometheus.Desc, kind prometheus.ValueType, value float64, more ...string) {
	g.out <- prometheus.MustNewConstMetric(description, kind, value, append([]string{g.Namespace, g.Name}, more...)...)
}

func (g guardSeries) gauge(description *prometheus.Desc, value float64, more ...string) {
	g.emit(description, prometheus.GaugeValue, value, more...)
}

func (g guardSeries) collect() {
	g.gauge(info, 1, g.Spec.TargetRef.String())
	g.gauge(current, oneIf(g.Current))
	g.gauge(timeouts, float64(g.Status.Timeouts))
	g.emit(survived, prometheus.CounterValue, float64(g.Status.Stretch.StallsSurvived))
	for _, c := range g.Status.Conditions {
		g.gauge(condition, 1, c.Type, string(c.Status), c.Reason)
	}
	g.vacancy()
	g.findings()
	g.losses()
	for _, l := range g.Locks {
		g.lock(l)
	}
}

// vacancy is left out where it is not known, so that 0 can be trusted.
func (g guardSeries) vacancy() {
	switch elected := meta.FindStatusCondition(g.Status.Conditions, v1alpha1.ConditionLeaderElected); {
	case !g.Current || elected == nil:
	case elected.Status == metav1.ConditionTrue:
		g.gauge(withoutLeader, 0)
	case elected.Status == metav1.ConditionFalse:
		// The time may be from another replica's clock, and 0 would mean that there is a leader.
		g.gauge(withoutLeader, max(time.Since(elected.LastTransitionTime.Time), time.Second).Seconds())
	}
}

// findings relies on their coming worst first, since several locks may share a reason.
func (g guardSeries) findings() {
	seen, seenActive := map[v1alpha1.FindingReason]bool{}, map[v1alpha1.FindingReason]bool{}
	for _, f := range g.Status.Findings {
		if !seen[f.Reason] {
			seen[f.Reason] = true
			g.gauge(finding, 1, string(f.Reason), string(f.Severity))
		}
		if !seenActive[f.Reason] && f.LastOccurred.IsZero() {
			seenActive[f.Reason] = true
			g.gauge(activeFinding, 1, string(f.Reason), string(f.Severity))
		}
	}
}

// losses come from the status, which outlives a replica. A counter starts afresh on each, and Prometheus misses its first increment.
func (g guardSeries) losses() {
	ages := map[[2]string][]time.Duration{}
	for _, loss := range g.Status.Losses {
		if age, kind := time.Since(loss.Time.Time), [2]string{string(loss.Cause), string(loss.Scope)}; age < lossMemory {
			ages[kind] = append(ages[kind], max(age, 0))
		}
	}
	for kind, oldestFirst := range ages {
		g.gauge(recentLosses, float64(len(oldestFirst)), kind[:]...)
		g.gauge(sinceLoss, oldestFirst[len(oldestFirst)-1].Seconds(), kind[:]...)
	}
}

func (g guardSeries) lock(l snapshot.TrackedLock) {
	name := l.Key.String()
	if l.Holder() != "" {
		g.gauge(holder, 1, name, snapshot.HolderText(l.Holder()))
	}
	if l.Shape == lock.Expiring {
		g.emit(transitions, prometheus.CounterValue, float64(l.Record.Transitions), name)
	}
	if l.Record.Holder != "" {
		g.gauge(silence, time.Since(l.History.Changed).Seconds(), name)
		g.gauge(duration, l.Record.Duration.Seconds(), name)
		g.gauge(longestGap, longestGapIn(l.History, time.Now()).Seconds(), name)
	}
	if l.RenewDeadline > 0 {
		g.gauge(deadline, l.RenewDeadline.Seconds(), name)
	}
}

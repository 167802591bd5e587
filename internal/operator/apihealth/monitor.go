// Package apihealth records how LeaseGuard's own calls to the API server fare.
package apihealth

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"leaseguard.io/leaseguard/internal/model/snapshot"
)

const (
	// Heartbeat is the time between the calls that a Monitor expects.
	Heartbeat = 2 * time.Second
	slowCall  = 3 * time.Second
	maxStalls = 32
)

// Monitor times one steady series of calls.
type Monitor struct {
	now func() time.Time

	mu           sync.Mutex
	started      time.Time
	healthySince time.Time
	failingSince time.Time
	calling      time.Time
	stalls       []snapshot.Interval
	stalled      time.Duration

	// heard is the latest sign of life, and heardBefore the latest as the present call began.
	heard, heardBefore time.Time
	// onset estimates when the present stall began, and recovered is the first sign of life since its last failed call began.
	onset, recovered time.Time
}

// NewMonitor starts a record.
func NewMonitor(now func() time.Time) *Monitor { return &Monitor{now: now, started: now()} }

// Wrap makes a client's calls the heartbeat.
func (m *Monitor) Wrap(next http.RoundTripper) http.RoundTripper { return timedCalls{m, next} }

type timedCalls struct {
	monitor *Monitor
	next    http.RoundTripper
}

func (t timedCalls) RoundTrip(request *http.Request) (*http.Response, error) {
	began := t.monitor.begin()
	response, err := t.next.RoundTrip(request)
	t.monitor.end(began, err == nil && response.StatusCode < http.StatusInternalServerError && response.StatusCode != http.StatusTooManyRequests)
	return response, err
}

// WrappedRoundTripper keeps client-go from logging a warning at each timeout.
func (t timedCalls) WrappedRoundTripper() http.RoundTripper { return t.next }

// Poll is the heartbeat of an operator that has no Lease of its own to renew. The client must be wrapped.
func Poll(ctx context.Context, client rest.Interface) {
	wait.UntilWithContext(ctx, func(ctx context.Context) { client.Get().AbsPath("/livez/etcd").Do(ctx) }, Heartbeat)
}

func (m *Monitor) begin() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calling, m.heardBefore = m.now(), m.heard
	return m.calling
}

func (m *Monitor) end(began time.Time, answered bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.now()
	m.calling = time.Time{}
	if (!answered || now.Sub(began) > slowCall) && m.failingSince.IsZero() {
		m.failingSince, m.healthySince, m.onset = began, time.Time{}, m.onsetBefore(began)
	}
	if answered {
		m.heard = now
	}
	// A call that began after a sign of life, and failed all the same, shows that the stall went on.
	if (!answered || now.Sub(began) > slowCall) && !m.recovered.After(began) {
		m.recovered = time.Time{}
	}
	if !answered || !m.healthySince.IsZero() {
		return
	}
	if !m.failingSince.IsZero() {
		m.stalls = append(m.stalls[max(0, len(m.stalls)-maxStalls+1):], snapshot.Interval{From: m.onset, To: cmp.Or(m.recovered, now)})
		m.stalled += now.Sub(m.failingSince)
	}
	m.failingSince, m.recovered, m.healthySince = time.Time{}, time.Time{}, now
}

// onsetBefore dates a stall between the last sign of life and the first call that failed. A sign is due every Heartbeat.
func (m *Monitor) onsetBefore(call time.Time) time.Time {
	if m.heardBefore.IsZero() {
		return call
	}
	return m.heardBefore.Add(min(call.Sub(m.heardBefore), Heartbeat) / 2)
}

// Report returns the record, with a stall that is still going on.
func (m *Monitor) Report() snapshot.APIHealth {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.now()
	report := snapshot.APIHealth{WatchingSince: m.started, HealthySince: m.healthySince, Stalls: slices.Clone(m.stalls), Stalled: m.stalled}
	since, onset := m.failingSince, m.onset
	if since.IsZero() && !m.calling.IsZero() && now.Sub(m.calling) > slowCall {
		since, onset = m.calling, m.onsetBefore(m.calling)
	}
	if !since.IsZero() {
		report.HealthySince = time.Time{}
		report.Stalls = append(report.Stalls, snapshot.Interval{From: onset, To: now})
		report.Stalled += now.Sub(since)
	}
	return report
}

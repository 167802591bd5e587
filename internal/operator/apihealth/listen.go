package apihealth

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Listen takes what a client hears about Leases as signs of life. They date a stall's start and end, which the heartbeat
// alone misses by up to 4.4 s on a replica that does not lead. They never decide whether there is a stall.
func (m *Monitor) Listen(next http.RoundTripper) http.RoundTripper { return listener{m, next} }

type listener struct {
	monitor *Monitor
	next    http.RoundTripper
}

func (l listener) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.next.RoundTrip(request)
	// A list may come from the API server's cache, which answers while etcd does not.
	list := strings.HasSuffix(request.URL.Path, "/leases") && !strings.Contains(request.URL.RawQuery, "watch=true")
	if err == nil && response.StatusCode == http.StatusOK && strings.Contains(request.URL.Path, "/apis/coordination.k8s.io/") && !list {
		response.Body = heardBody{response.Body, l.monitor}
	}
	return response, err
}

// WrappedRoundTripper keeps client-go from logging a warning at each timeout.
func (l listener) WrappedRoundTripper() http.RoundTripper { return l.next }

type heardBody struct {
	io.ReadCloser
	monitor *Monitor
}

func (b heardBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if n > 0 {
		b.monitor.hear()
	}
	return n, err
}

func (m *Monitor) hear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.heard = m.now(); !m.failingSince.IsZero() {
		m.recovered = cmp.Or(m.recovered, m.heard)
	}
}

// Probe keeps one read of a Lease in flight during a stall, through a client that listens, until ctx ends.
// A long stall breaks every watch, and nothing else may be waiting for an answer when it ends.
func (m *Monitor) Probe(ctx context.Context, read func(context.Context)) {
	const interval, timeout = 500 * time.Millisecond, 10 * time.Second
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		if m.unheard() {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			read(ctx)
		}
	}, interval)
}

func (m *Monitor) unheard() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !m.failingSince.IsZero() && m.recovered.IsZero()
}

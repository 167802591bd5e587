package apihealth

import (
	"cmp"
	"io"
	"net/http"
	"strings"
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

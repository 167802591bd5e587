package simulation

import (
	"context"
	"log/slog"
	"net/http"
	"syscall"

	"leaseguard.io/leaseguard/internal/bridge"
	"leaseguard.io/leaseguard/internal/bridge/bridgeconfig"
)

// sidecar is one process of the real bridge.
type sidecar struct {
	transport *bridge.Transport
	alive     context.Context
	kill      context.CancelFunc
	// connections has one for each process of the controller, by the context that ends with it.
	connections map[context.Context]*bridge.Connection
	stopping    bool
}

func (p *pod) startBridge() {
	alive, kill := context.WithCancel(p.w.ctx)
	options, upstream := bridgeconfig.Options{Leases: []string{namespace + "/" + lockName}, Duration: p.w.fleet.Duration}, link{p.w, p.site(), alive}
	transport := bridge.NewTransport(options, bridge.Upstream{Leases: upstream, Others: upstream}, p.sidecar != nil, slog.New(slog.DiscardHandler))
	p.sidecar = &sidecar{transport: transport, alive: alive, kill: kill, connections: map[context.Context]*bridge.Connection{}}
}

// stop is the kubelet's SIGTERM, once the controller has exited.
func (s *sidecar) stop() {
	if !s.stopping {
		s.stopping = true
		go func() { s.transport.Stop(s.alive, true); s.kill() }()
	}
}

func (s *sidecar) connection(process context.Context) *bridge.Connection {
	if s.connections[process] == nil {
		c := &bridge.Connection{}
		s.connections[process] = c
		context.AfterFunc(process, func() { s.transport.Disconnected(s.alive, c, bridge.DroppedHTTP2) })
	}
	return s.connections[process]
}

// loopback is a controller's connection to whichever bridge runs in its pod.
type loopback struct {
	pod   *pod
	alive context.Context
}

func (l loopback) RoundTrip(request *http.Request) (*http.Response, error) {
	w := l.pod.w
	w.Lock()
	s := l.pod.sidecar
	connection := s.connection(l.alive)
	w.Unlock()
	if l.alive.Err() != nil || s.alive.Err() != nil {
		return nil, syscall.ECONNREFUSED
	}
	ctx, cancel := context.WithCancel(connection.Context(request.Context()))
	defer cancel()
	defer context.AfterFunc(s.alive, cancel)()
	response, err := s.transport.RoundTrip(request.WithContext(ctx))

	w.Lock()
	defer w.Unlock()
	switch {
	case s.alive.Err() != nil:
		return nil, syscall.ECONNRESET
	case err != nil || request.Method != http.MethodPut || response.Header.Get(fromServer) != "":
	case response.StatusCode == http.StatusOK:
		w.tally[localAcknowledgements]++
	case response.StatusCode == http.StatusConflict && holderOf(w.server.lease()) != "" && !l.pod.leads():
		w.tally[refusedTakeovers]++
	}
	return response, err
}

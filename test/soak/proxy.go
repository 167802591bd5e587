package soak

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"leaseguard.io/leaseguard/test/cluster"
)

// interference is what a proxy does to the operator's calls. Its zero value does nothing.
type interference struct {
	// call stands in for the call to the API server, which next makes.
	call func(request *http.Request, next http.RoundTripper) (*http.Response, error)
	// delays picks the calls and the open watches that get no further until the interference ends.
	delays func(*http.Request) bool
}

// proxy stands between the operator and the API server. Calls keep the operator's own token.
type proxy struct {
	upstream http.RoundTripper

	mu      sync.Mutex
	current interference
	lifted  chan struct{}
	// watches ends those that are open.
	watches    context.Context //nolint:containedctx // It is the lifetime of many requests.
	endWatches context.CancelFunc
}

// startProxy serves until the listener is closed.
func startProxy(c *cluster.Cluster, listener net.Listener) (*proxy, error) {
	certificate, err := c.ServingCertificate()
	if err != nil {
		return nil, err
	}
	apiServer, err := url.Parse(c.Config.Host)
	if err != nil {
		return nil, err
	}
	p := &proxy{}
	p.watches, p.endWatches = context.WithCancel(context.Background())
	if p.upstream, err = rest.TransportFor(rest.AnonymousClientConfig(c.Config)); err != nil {
		return nil, err
	}
	// Broken calls are the point.
	quiet := log.New(io.Discard, "", 0)
	server := &http.Server{
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}}, ErrorLog: quiet, ReadHeaderTimeout: time.Minute,
		Handler: &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(apiServer) }, Transport: p, FlushInterval: -1, ErrorLog: quiet},
	}
	go func() {
		defer server.Close()
		_ = server.ServeTLS(listener, "", "")
	}()
	return p, nil
}

// interfere lasts until lift is called.
func (p *proxy) interfere(with interference) (lift func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current, p.lifted = with, make(chan struct{})
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.current = interference{}
		close(p.lifted)
	}
}

// breakWatches ends every open watch.
func (p *proxy) breakWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endWatches()
	p.watches, p.endWatches = context.WithCancel(context.Background())
}

func (p *proxy) delay(request *http.Request) {
	p.mu.Lock()
	delays, lifted := p.current.delays, p.lifted
	p.mu.Unlock()
	if delays != nil && delays(request) {
		select {
		case <-lifted:
		case <-request.Context().Done():
		}
	}
}

// RoundTrip implements http.RoundTripper.
func (p *proxy) RoundTrip(request *http.Request) (response *http.Response, err error) {
	p.delay(request)
	p.mu.Lock()
	call, watches := p.current.call, p.watches
	p.mu.Unlock()
	if call == nil {
		response, err = p.upstream.RoundTrip(request)
	} else {
		response, err = call(request, p.upstream)
	}
	if err == nil && isWatch(request) {
		events := response.Body
		response.Body = &watchBody{
			ReadCloser: events, life: watches, delay: func() { p.delay(request) }, forget: context.AfterFunc(watches, func() { events.Close() }),
		}
	}
	return response, err
}

func isWatch(request *http.Request) bool { return request.URL.Query().Get("watch") == "true" }

type watchBody struct {
	io.ReadCloser
	life   context.Context //nolint:containedctx // Read has no other way to get it.
	delay  func()
	forget func() bool
}

func (b *watchBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	b.delay()
	if err != nil && b.life.Err() != nil {
		err = io.EOF // As when the API server ends a watch, so that the client resumes it.
	}
	return n, err
}

func (b *watchBody) Close() error {
	b.forget()
	return b.ReadCloser.Close()
}

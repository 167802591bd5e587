// Package bridge is the sidecar that carries an unmodified controller through an API stall.
// It proxies every call, records a long duration on the guarded Leases, and answers their
// renewals itself for as long as that duration keeps standbys out.
package bridge

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"time"

	"leaseguard.io/leaseguard/internal/bridge/bridgeconfig"
)

// exitWait is how long a stopping bridge waits for the controller's exit. When the grace period runs out, the
// kubelet kills the controller and stops the sidecar together, and gives the sidecar two seconds.
const exitWait = time.Second

// Serve runs the bridge in front of the API server at host:port until the context ends, and then hands the Leases back.
func Serve(ctx context.Context, options bridgeconfig.Options, serving []byte, apiServer string, log *slog.Logger) error {
	certificate, err := tls.X509KeyPair(serving, serving)
	if err != nil {
		return fmt.Errorf("reading the certificate in $%s: %w", bridgeconfig.CertificateVariable, err)
	}
	bound, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Listen.String())
	if err != nil {
		return err
	}
	restarted := markStart(options.Root+bridgeconfig.PodMemory, certificate.Certificate[0])
	transport := NewTransport(options, newUpstream(filepath.Join(options.Root, bridgeconfig.AccountDirectory, bridgeconfig.CAFile)), restarted, log)
	listener := &watchedListener{Listener: bound, transport: transport, spares: spares{byLease: map[*keeper][]net.Conn{}}}
	server := &http.Server{
		Handler:           askToKeepAlive(newProxy(apiServer, transport), transport),
		TLSConfig:         withClientsProtocol(certificate),
		ReadHeaderTimeout: 30 * time.Second,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ConnContext:       listener.connContext,
		ConnState:         func(conn net.Conn, state http.ConnState) { listener.connState(ctx, conn, state) },
	}
	log.Info("Serving", "address", options.Listen, "apiServer", apiServer, "leases", options.Leases, "duration", options.Duration, "restarted", restarted)
	stopped := make(chan error, 1)
	go func() { stopped <- server.ServeTLS(listener, "", "") }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	for deadline := time.Now().Add(exitWait); listener.open.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	// Whoever is still connected may be the controller, whatever became of its other connections.
	transport.Stop(context.WithoutCancel(ctx), listener.open.Load() == 0)
	_ = server.Close()
	if err := <-stopped; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func newProxy(apiServer string, transport http.RoundTripper) http.Handler {
	return &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			connectionOf(r.In).closing.Store(r.In.Close)
			r.SetURL(&url.URL{Scheme: "https", Host: apiServer})
			r.Out.URL.RawQuery = r.In.URL.RawQuery
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			reply := unreachable(err)
			maps.Copy(w.Header(), reply.header)
			w.WriteHeader(reply.code)
			_, _ = w.Write(reply.body)
		},
		// The controller sees and logs every error itself, and each watch that it ends would count as one.
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
	}
}

// Wait returns once this pod's bridge serves. It does not depend on the API server.
func Wait(ctx context.Context, options bridgeconfig.Options, serving []byte) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(serving)
	dialer := tls.Dialer{Config: &tls.Config{RootCAs: roots}}
	for retry := time.Tick(10 * time.Millisecond); ; {
		connection, err := dialer.DialContext(ctx, "tcp", options.Listen.String())
		if err == nil {
			return connection.Close()
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the bridge does not serve on %s: %w", options.Listen, errors.Join(err, ctx.Err()))
		case <-retry:
		}
	}
}

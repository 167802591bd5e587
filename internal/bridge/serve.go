// Package bridge is the sidecar that carries an unmodified controller through an API stall.
// It proxies every call, records a long duration on the guarded Leases, and answers their
// renewals itself for as long as that duration keeps standbys out.
package bridge

import (
	"context"
	"crypto/tls"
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

// caRefresh is how soon a rotated cluster CA reaches the controller's bundle. The kubelet itself takes up to a minute.
const caRefresh = 5 * time.Second

// Serve runs the bridge in front of the API server at host:port until the context ends.
func Serve(ctx context.Context, options bridgeconfig.Options, apiServer string, log *slog.Logger) error {
	directories := options.Directories()
	certificate, restarted, err := loadCertificate(directories.Private, options.Listen.Addr())
	if err != nil {
		return fmt.Errorf("preparing the certificate: %w", err)
	}
	podCA := certificatePEM(certificate.Certificate[len(certificate.Certificate)-1])
	if err := publishAccount(directories, options.Files, podCA); err != nil {
		return fmt.Errorf("publishing the service account: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Listen.String())
	if err != nil {
		return err
	}
	transport := NewTransport(options, newUpstream(filepath.Join(directories.Account, bridgeconfig.CAFile)), restarted, log)
	server := &http.Server{
		Handler:           newProxy(apiServer, transport),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{certificate}},
		ReadHeaderTimeout: 30 * time.Second,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	log.Info("Serving", "address", options.Listen, "apiServer", apiServer, "leases", options.Leases, "duration", options.Duration, "restarted", restarted)
	stopped := make(chan error, 1)
	go func() { stopped <- server.ServeTLS(listener, "", "") }()
	for refresh := time.Tick(caRefresh); ; {
		select {
		case err := <-stopped:
			return err
		case <-ctx.Done():
			// The kubelet stops a sidecar after the controller, so there is nothing to drain.
			_ = server.Close()
			if err := <-stopped; !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		case <-refresh:
			if err := publishAccount(directories, options.Files, podCA); err != nil {
				log.Warn("Could not refresh the controller's CA bundle", "err", err)
			}
		}
	}
}

func newProxy(apiServer string, transport http.RoundTripper) http.Handler {
	return &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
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
func Wait(ctx context.Context, options bridgeconfig.Options) error {
	for retry := time.Tick(10 * time.Millisecond); ; {
		connection, err := dialTrusting(ctx, filepath.Join(options.Directories().View(), bridgeconfig.CAFile), options.Listen.String())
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

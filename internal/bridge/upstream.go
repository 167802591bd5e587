package bridge

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"
)

// dialTrusting reads the CA at every dial, so that a rotation needs no restart.
func dialTrusting(ctx context.Context, caFile, address string, protocols ...string) (net.Conn, error) {
	bundle, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("%s holds no certificate", caFile)
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: exchangeTimeout}, Config: &tls.Config{RootCAs: roots, NextProtos: protocols}}
	return dialer.DialContext(ctx, "tcp", address)
}

func newUpstream(caFile string) Upstream {
	transport := func(protocols ...string) *http.Transport {
		return &http.Transport{
			DialTLSContext: func(ctx context.Context, _, address string) (net.Conn, error) {
				return dialTrusting(ctx, caFile, address, protocols...)
			},
			ForceAttemptHTTP2:  true,
			DisableCompression: true,
			IdleConnTimeout:    90 * time.Second,
			// The pings are client-go's own. The window bounds what a slow reader makes the bridge hold.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second, PingTimeout: 15 * time.Second, MaxReceiveBufferPerStream: 1 << 20},
		}
	}
	// Over HTTP/1 a renewal never queues behind a list or a hung call, and its new connection may find a healthy API server.
	http1 := transport("http/1.1")
	return Upstream{Leases: http1, Others: byProtocol{upgrades: http1, plain: transport("h2", "http/1.1")}}
}

// byProtocol keeps exec and port-forward off HTTP/2, which has no upgrades.
type byProtocol struct{ upgrades, plain http.RoundTripper }

func (b byProtocol) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Header.Get("Upgrade") != "" {
		return b.upgrades.RoundTrip(request)
	}
	return b.plain.RoundTrip(request)
}

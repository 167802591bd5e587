package bridge

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"leaseguard.io/leaseguard/internal/bridge/bridgeconfig"
)

// pod is a bridge's volumes, in a temporary directory.
type pod struct {
	Gomega
	tb        testing.TB
	options   bridgeconfig.Options
	apiServer string
}

func newPod(tb testing.TB, apiServer string, clusterCA []byte, token string) *pod {
	p := &pod{Gomega: NewWithT(tb), tb: tb, apiServer: apiServer}
	free, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	p.Expect(err).NotTo(HaveOccurred())
	p.Expect(free.Close()).To(Succeed())
	p.options = bridgeconfig.Options{
		Listen: netip.MustParseAddrPort(free.Addr().String()), Root: tb.TempDir(),
		Leases: []string{"default/election"}, Duration: 137 * time.Second, Files: []string{"token", "service-ca.crt"},
	}
	d := p.options.Directories()
	for _, directory := range []string{d.Account, d.Original, d.Shared, d.Private} {
		p.Expect(os.MkdirAll(directory, 0o755)).To(Succeed())
	}
	p.project(d.Account, bridgeconfig.CAFile, string(clusterCA))
	p.project(d.Original, "token", token)
	p.project(d.Original, "service-ca.crt", "service CA")
	return p
}

// project replaces a file as the kubelet does: under the same name, with a new inode.
func (p *pod) project(directory, file, content string) {
	p.Expect(replaceFile(filepath.Join(directory, file), []byte(content), 0o644)).To(Succeed())
}

func (p *pod) inView(file string) string { return filepath.Join(p.options.Directories().View(), file) }

func (p *pod) startBridge() (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(p.tb.Context()))
	stopped := make(chan error)
	go func() {
		stopped <- Serve(ctx, p.options, p.apiServer, slog.New(slog.NewTextHandler(p.tb.Output(), nil)))
	}()
	stop = sync.OnceFunc(func() { cancel(); p.Expect(<-stopped).To(Succeed()) })
	p.tb.Cleanup(stop)
	p.awaitBridge()
	return stop
}

func (p *pod) awaitBridge() {
	ctx, cancel := context.WithTimeout(p.tb.Context(), 30*time.Second)
	defer cancel()
	p.Expect(Wait(ctx, p.options)).To(Succeed())
}

// config is what rest.InClusterConfig gives the controller.
func (p *pod) config() *rest.Config {
	return &rest.Config{
		Host: "https://" + p.options.Listen.String(), QPS: -1,
		BearerTokenFile: p.inView("token"), TLSClientConfig: rest.TLSClientConfig{CAFile: p.inView(bridgeconfig.CAFile)},
	}
}

func (p *pod) client(config *rest.Config) *http.Client {
	client, err := rest.HTTPClientFor(config)
	p.Expect(err).NotTo(HaveOccurred())
	return client
}

// newCertificate returns a loopback server's certificate, and its CA.
func newCertificate(tb testing.TB) (*tls.Certificate, []byte) {
	certificate, _, err := loadCertificate(tb.TempDir(), netip.MustParseAddr("127.0.0.1"))
	NewWithT(tb).Expect(err).NotTo(HaveOccurred())
	return &certificate, certificatePEM(certificate.Certificate[1])
}

// podBefore puts a running bridge in front of a handler that stands in for the API server.
func podBefore(tb testing.TB, handler http.Handler, token string) *pod {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	tb.Cleanup(server.Close)
	p := newPod(tb, server.Listener.Addr().String(), certificatePEM(server.Certificate().Raw), token)
	p.startBridge()
	return p
}

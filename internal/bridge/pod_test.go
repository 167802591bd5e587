package bridge

import (
	"context"
	"crypto/tls"
	"encoding/pem"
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
	"leaseguard.io/leaseguard/internal/bridge/certificate"
)

// pod is a bridge's volumes, in a temporary directory.
type pod struct {
	Gomega
	tb        testing.TB
	options   bridgeconfig.Options
	apiServer string
	// serving is the sidecar's variable, and account the controller's volume.
	serving    []byte
	account    string
	stopBridge func()
}

func newPod(tb testing.TB, apiServer string, clusterCA []byte, token string) *pod {
	p := &pod{Gomega: NewWithT(tb), tb: tb, apiServer: apiServer}
	free, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	p.Expect(err).NotTo(HaveOccurred())
	p.Expect(free.Close()).To(Succeed())
	p.options = bridgeconfig.Options{
		Listen: netip.MustParseAddrPort(free.Addr().String()), Root: tb.TempDir(),
		Leases: []string{"default/election"}, Duration: 137 * time.Second,
	}
	p.Expect(os.MkdirAll(p.options.Root+bridgeconfig.AccountDirectory, 0o755)).To(Succeed())
	p.Expect(os.MkdirAll(p.options.Root+bridgeconfig.PodMemory, 0o755)).To(Succeed())
	serving, podCA, err := certificate.Issue(p.options.Listen.Addr())
	p.Expect(err).NotTo(HaveOccurred())
	p.serving, p.account = serving, tb.TempDir()
	p.projectClusterCA(clusterCA)
	p.project(p.account, bridgeconfig.CAFile, podCA)
	p.project(p.account, "token", []byte(token))
	return p
}

// project replaces a file as the kubelet does: under the same name, with a new inode.
func (p *pod) project(directory, file string, content []byte) {
	file = filepath.Join(directory, file)
	p.Expect(os.WriteFile(file+".new", content, 0o644)).To(Succeed())
	p.Expect(os.Rename(file+".new", file)).To(Succeed())
}

func (p *pod) projectClusterCA(ca []byte) {
	p.project(p.options.Root+bridgeconfig.AccountDirectory, bridgeconfig.CAFile, ca)
}

func (p *pod) startBridge() {
	ctx, cancel := context.WithCancel(context.WithoutCancel(p.tb.Context()))
	stopped := make(chan error)
	go func() {
		stopped <- Serve(ctx, p.options, p.serving, p.apiServer, slog.New(slog.DiscardHandler))
	}()
	p.stopBridge = sync.OnceFunc(func() { cancel(); p.Expect(<-stopped).To(Succeed()) })
	p.tb.Cleanup(p.stopBridge)
	p.awaitBridge()
}

func (p *pod) awaitBridge() {
	ctx, cancel := context.WithTimeout(p.tb.Context(), 30*time.Second)
	defer cancel()
	p.Expect(Wait(ctx, p.options, p.serving)).To(Succeed())
}

// config is what rest.InClusterConfig gives the controller.
func (p *pod) config() *rest.Config {
	return &rest.Config{
		Host: "https://" + p.options.Listen.String(), QPS: -1,
		BearerTokenFile: filepath.Join(p.account, "token"), CAFile: filepath.Join(p.account, bridgeconfig.CAFile),
	}
}

func (p *pod) client(config *rest.Config) *http.Client {
	client, err := rest.HTTPClientFor(config)
	p.Expect(err).NotTo(HaveOccurred())
	return client
}

// newCertificate returns a loopback server's certificate, and its CA.
func newCertificate(tb testing.TB) (*tls.Certificate, []byte) {
	g := NewWithT(tb)
	serving, ca, err := certificate.Issue(netip.MustParseAddr("127.0.0.1"))
	g.Expect(err).NotTo(HaveOccurred())
	pair, err := tls.X509KeyPair(serving, serving)
	g.Expect(err).NotTo(HaveOccurred())
	return &pair, ca
}

// podBefore puts a running bridge in front of a handler that stands in for the API server.
func podBefore(tb testing.TB, handler http.Handler, token string) *pod {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	tb.Cleanup(server.Close)
	p := newPod(tb, server.Listener.Addr().String(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), token)
	p.startBridge()
	return p
}

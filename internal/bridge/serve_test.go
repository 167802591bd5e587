package bridge

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s %s %s [%s] %s", r.Proto, r.Method, r.RequestURI, r.Header.Get("Authorization"), body)
})

func (p *pod) request(method, uri, body string) *http.Request {
	request, err := http.NewRequestWithContext(p.tb.Context(), method, p.config().Host+uri, strings.NewReader(body))
	p.Expect(err).NotTo(HaveOccurred())
	request.Header.Set("Content-Type", "application/json")
	return request
}

func (p *pod) call(client *http.Client, method, uri, body string) (string, error) {
	return do(client, p.request(method, uri, body))
}

func do(client *http.Client, request *http.Request) (string, error) {
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s %s", response.StatusCode, response.Proto, answer), err
}

func TestOtherCallsPassUnchangedOverHTTP2(t *testing.T) {
	const leases, lease = leasesPrefix + "default/leases", `{"metadata":{"name":"%s"}, "spec":{"holderIdentity":"a","leaseDurationSeconds":15}}`
	p := podBefore(t, echo, "secret")
	client := p.client(p.config())
	for _, c := range []struct{ method, uri, body string }{
		{http.MethodGet, "/api/v1/pods/a%2Fb?labelSelector=a%3Db;c&timeout=5s", ""},
		{http.MethodPut, leases + "/other", fmt.Sprintf(lease, "other")},
		{http.MethodPost, leases, fmt.Sprintf(lease, "other")},
		{http.MethodPut, leases + "/election?dryRun=All", fmt.Sprintf(lease, "election")},
		{http.MethodPut, leases + "/election", "not a Lease"},
		{http.MethodPatch, leases + "/election", "{}"},
		{http.MethodGet, leases + "/election?resourceVersion=0", ""},
	} {
		p.Expect(p.call(client, c.method, c.uri, c.body)).To(Equal(fmt.Sprintf("200 HTTP/2.0 HTTP/2.0 %s %s [Bearer secret] %s", c.method, c.uri, c.body)))
	}
}

func TestRefusalOrAWriteThatCannotBeFollowedEndsLocalAnswers(t *testing.T) {
	const path = leasesPrefix + "default/leases/election"
	const lease = `{"metadata":{"name":"election"},"spec":{"holderIdentity":"a","leaseDurationSeconds":15}}`
	for _, c := range []struct {
		method string
		code   int
	}{
		{http.MethodPut, http.StatusUnauthorized}, {http.MethodPut, http.StatusForbidden}, {http.MethodGet, http.StatusForbidden},
		{http.MethodGet, http.StatusNotFound}, {http.MethodPatch, http.StatusServiceUnavailable}, {http.MethodDelete, http.StatusServiceUnavailable},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			var code atomic.Int32
			p := podBefore(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(int(code.Load()))
				_, _ = w.Write(body)
			}), "secret")
			client := p.client(p.config())
			expect := func(method string, upstream, want int) {
				code.Store(int32(upstream))
				p.Expect(p.call(client, method, path, lease)).To(HavePrefix(fmt.Sprint(want)))
			}
			expect(http.MethodPut, http.StatusOK, http.StatusOK)
			expect(http.MethodPut, http.StatusServiceUnavailable, http.StatusOK)
			expect(c.method, c.code, c.code)
			expect(http.MethodPut, http.StatusServiceUnavailable, http.StatusServiceUnavailable)
		})
	}
}

func TestUpgradeCarriesBytesBothWays(t *testing.T) {
	p := podBefore(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		connection, stream, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer connection.Close()
		fmt.Fprintf(connection, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", r.Header.Get("Upgrade"))
		_, _ = io.Copy(connection, stream)
	}), "secret")
	config := p.config()
	config.NextProtos = []string{"http/1.1"}
	for _, protocol := range []string{"SPDY/3.1", "websocket"} {
		request := p.request(http.MethodPost, "/api/v1/namespaces/default/pods/a/exec", "")
		request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {protocol}}
		response, err := p.client(config).Do(request)
		p.Expect(err).NotTo(HaveOccurred())
		p.Expect(response.StatusCode).To(Equal(http.StatusSwitchingProtocols))
		fmt.Fprintln(response.Body.(io.Writer), "ping")
		p.Expect(bufio.NewReader(response.Body).ReadString('\n')).To(Equal("ping\n"))
		p.Expect(response.Body.Close()).To(Succeed())
	}
}

func TestEachCallCarriesTheControllersCurrentToken(t *testing.T) {
	p := podBefore(t, echo, "first")
	p.project(p.account, "token", []byte("second"))
	p.Expect(p.call(p.client(p.config()), http.MethodGet, "/", "")).To(ContainSubstring("[Bearer second]"))

	anonymous := p.config()
	anonymous.BearerTokenFile = ""
	p.Expect(p.call(p.client(anonymous), http.MethodGet, "/", "")).To(ContainSubstring("[]"), "the bridge adds no credentials")
}

func TestTrustSurvivesARestartOfTheBridgeAndARotationOfTheClusterCA(t *testing.T) {
	var serving atomic.Pointer[tls.Certificate]
	certificate, ca := newCertificate(t)
	serving.Store(certificate)
	server := httptest.NewUnstartedServer(echo)
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		return &tls.Config{Certificates: []tls.Certificate{*serving.Load()}}, nil
	}}
	server.StartTLS()
	defer server.Close()
	p := newPod(t, server.Listener.Addr().String(), ca, "secret")
	p.startBridge()
	config := p.config()
	// An old client reads its CA only once.
	config.CAData, _ = os.ReadFile(config.CAFile)
	config.CAFile = ""
	client := p.client(config)
	get := func() (string, error) { return p.call(client, http.MethodGet, "/", "") }
	p.Expect(get()).To(HavePrefix("200"))

	p.stopBridge()
	p.startBridge()
	p.Eventually(get).Should(HavePrefix("200"))

	certificate, ca = newCertificate(t)
	serving.Store(certificate)
	server.CloseClientConnections()
	p.Eventually(get).Should(And(HavePrefix("502"), ContainSubstring("unknown authority")))
	p.projectClusterCA(ca)
	p.Expect(get()).To(HavePrefix("200"))
}

func TestBridgeOfAnotherPodOnTheAddressIsNotTakenForThisOne(t *testing.T) {
	other := podBefore(t, echo, "secret")
	p := newPod(t, other.apiServer, nil, "secret")
	p.options.Listen = other.options.Listen
	p.Expect(Serve(t.Context(), p.options, p.serving, p.apiServer, slog.New(slog.DiscardHandler))).To(MatchError(ContainSubstring("address already in use")))
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	p.Expect(Wait(ctx, p.options, p.serving)).To(MatchError(context.DeadlineExceeded))
}

package bridge

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestClientWithAConnectionForEveryCallIsCarriedUntilItExits(t *testing.T) {
	var down atomic.Bool
	p := podBefore(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"metadata":{"name":"election","resourceVersion":"1"},"spec":{"holderIdentity":"a","leaseDurationSeconds":137}}`)
	}), "secret")
	dialer := tls.Dialer{Config: &tls.Config{RootCAs: x509.NewCertPool(), NextProtos: []string{"http/1.1", "h2"}}}
	dialer.Config.RootCAs.AppendCertsFromPEM(p.serving)
	var connections []*tls.Conn
	renew := func() int {
		conn, err := dialer.DialContext(t.Context(), "tcp", p.options.Listen.String())
		p.Expect(err).NotTo(HaveOccurred())
		t.Cleanup(func() { conn.Close() })
		connections = append(connections, conn.(*tls.Conn))
		request := p.request(http.MethodPut, leasesPrefix+"default/leases/election", `{"spec":{"holderIdentity":"a","leaseDurationSeconds":15}}`)
		request.Header.Set("Content-Type", "application/json")
		p.Expect(request.Write(conn)).To(Succeed())
		response, err := http.ReadResponse(bufio.NewReader(conn), request)
		p.Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		p.Expect(io.ReadAll(response.Body)).NotTo(BeEmpty())
		p.Expect(response.Header.Get("Keep-Alive")).To(Equal("timeout=600"))
		return response.StatusCode
	}

	p.Expect(renew()).To(Equal(http.StatusOK))
	down.Store(true)
	for range 3 * maxSpares {
		p.Expect(renew()).To(Equal(http.StatusOK))
	}
	p.Expect(connections[0].SetReadDeadline(time.Now().Add(time.Minute))).To(Succeed())
	p.Expect(io.ReadAll(connections[0])).To(BeEmpty(), "the bridge closes the oldest")
	p.Expect(renew()).To(Equal(http.StatusOK))

	for _, conn := range connections {
		conn.NetConn().Close()
	}
	p.Eventually(renew, time.Minute).Should(Equal(http.StatusServiceUnavailable), "the next process must not lead on these renewals")
}

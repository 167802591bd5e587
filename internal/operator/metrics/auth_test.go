package metrics

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"leaseguard.io/leaseguard/test/kube"
)

// An apiServer answers both of a scrape's reviews alike.
type apiServer = kube.RoundTripper

func answering(status int, body string) apiServer {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}

func TestAKnownScraperIsAdmittedThroughAnOutageAndNobodyElse(t *testing.T) {
	var (
		allowing = answering(http.StatusOK, `{"status": {"authenticated": true, "allowed": true}}`)
		denying  = answering(http.StatusOK, `{"status": {"authenticated": true, "allowed": false}}`)
		failing  = answering(http.StatusInternalServerError, `{}`)
		refusing = answering(http.StatusForbidden, `{}`)
		hanging  = apiServer(func(request *http.Request) (*http.Response, error) {
			<-request.Context().Done()
			return nil, request.Context().Err()
		})
	)
	type scrape struct {
		after time.Duration
		api   apiServer
		want  int
	}
	admitted, due := scrape{0, allowing, http.StatusOK}, grantLifetime+time.Second
	for name, scrapes := range map[string][]scrape{
		"a stall":                 {admitted, {due, hanging, http.StatusOK}, {due, hanging, http.StatusOK}},
		"server errors":           {admitted, {due, failing, http.StatusOK}},
		"an outage without end":   {admitted, {time.Hour / 2, failing, http.StatusOK}, {time.Hour, failing, http.StatusServiceUnavailable}},
		"a stranger":              {{0, failing, http.StatusServiceUnavailable}},
		"revoked, then an outage": {admitted, {due, denying, http.StatusForbidden}, {0, failing, http.StatusServiceUnavailable}},
		"reviews are not allowed": {admitted, {due, refusing, http.StatusServiceUnavailable}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, api := NewWithT(t), apiServer(nil)
				filter, err := AuthorizedOnly(&rest.Config{}, &http.Client{Transport: apiServer(func(r *http.Request) (*http.Response, error) { return api(r) })})
				g.Expect(err).NotTo(HaveOccurred())
				handler, err := filter(logr.Discard(), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
				g.Expect(err).NotTo(HaveOccurred())
				for _, scrape := range scrapes {
					time.Sleep(scrape.after)
					api = scrape.api
					began, response, request := time.Now(), httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil)
					request.Header.Set("Authorization", "Bearer token")
					handler.ServeHTTP(response, request)
					g.Expect(response.Code).To(Equal(scrape.want))
					g.Expect(time.Since(began)).To(BeNumerically("<", 5*time.Second), "Prometheus gives up after 10 s")
				}
			})
		})
	}
}

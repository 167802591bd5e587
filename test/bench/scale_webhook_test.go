//go:build bench

package bench

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"leaseguard.io/leaseguard/internal/operator/podwebhook"
	"leaseguard.io/leaseguard/test/fixture"
)

// TestScaleWebhook times the handler, from the request's bytes to the answer's, on a small pod and a large one.
func TestScaleWebhook(t *testing.T) {
	g, handler := NewWithT(t), &webhook.Admission{Handler: podwebhook.Handler{}}
	for _, sidecars := range []int{0, 8} {
		var containers []corev1.Container
		for range sidecars {
			sidecar := corev1.Container{Name: rand.String(8)}
			for range 30 {
				sidecar.Env = append(sidecar.Env, corev1.EnvVar{Name: rand.String(20), Value: rand.String(60)})
			}
			containers = append(containers, sidecar)
		}
		body, err := fixture.StretchReview(containers...)
		g.Expect(err).NotTo(HaveOccurred())

		var times []time.Duration
		for range 2000 {
			request, response := httptest.NewRequestWithContext(t.Context(), http.MethodPost, podwebhook.Path, bytes.NewReader(body)), httptest.NewRecorder()
			request.Header.Set("Content-Type", "application/json")
			started := time.Now()
			handler.ServeHTTP(response, request)
			times = append(times, time.Since(started))
			g.Expect(response.Body.String()).To(ContainSubstring(`"patchType":"JSONPatch"`))
		}
		t.Logf("a pod of %d KiB: median %s, p99 %s", len(body)>>10, quantile(times, 0.5), quantile(times, 0.99))
	}
}

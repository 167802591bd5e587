//go:build bench

package bench

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/podwebhook"
	"leaseguard.io/leaseguard/internal/stretch"
	"leaseguard.io/leaseguard/test/fixture"
)

// TestScaleWebhook times the handler, from the request's bytes to the answer's, on a small pod and a large one.
func TestScaleWebhook(t *testing.T) {
	g, handler := NewWithT(t), &webhook.Admission{Handler: podwebhook.Handler{}}
	for _, sidecars := range []int{0, 8} {
		pod := fixture.Elector{}.Workload("default", "app").Pod("app")
		pod.Labels[v1alpha1.StretchedLabel] = "true"
		pod.Annotations = map[string]string{v1alpha1.StretchAnnotation: stretch.Setting{Containers: []stretch.ContainerSetting{{
			Name: fixture.ContainerName, Knobs: []stretch.Value{{Name: "--" + fixture.FlagLeaseDuration, Seconds: 137}, {Name: "--" + fixture.FlagRenewDeadline, Seconds: 65}},
		}}}.Encode()}
		for range sidecars {
			sidecar := corev1.Container{Name: rand.String(8)}
			for range 30 {
				sidecar.Env = append(sidecar.Env, corev1.EnvVar{Name: rand.String(20), Value: rand.String(60)})
			}
			pod.Spec.Containers = append(pod.Spec.Containers, sidecar)
		}
		body, err := json.Marshal(admissionv1.AdmissionReview{
			TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
			Request:  &admissionv1.AdmissionRequest{UID: "1", Object: runtime.RawExtension{Object: pod}},
		})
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

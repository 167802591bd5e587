package podwebhook

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"leaseguard.io/leaseguard/internal/bridge/inject"
)

const flagsAnnotation = `{"containers":[{"name":"manager","leaseSeconds":137,"knobs":[{"name":"--lease","seconds":137},{"name":"--renew","seconds":65}]}]}`

func podJSON(label, annotation, container string) string {
	return fmt.Sprintf(`{"metadata":{"labels":{"leaseguard.io/stretched":%q},"annotations":{"leaseguard.io/stretch":%q}},
		"spec":{"fieldOfTheFuture":true,"containers":[{"name":"proxy","args":["--lease=1s"]},{"name":"manager",%s}]}}`, label, annotation, container)
}

// admit returns the pod as the API server would store it.
func admit(t *testing.T, pod string) (admitted string, warnings []string) {
	return Handler{}.admit(t, pod)
}

func (h Handler) admit(t *testing.T, pod string) (admitted string, warnings []string) {
	g := NewWithT(t)
	response := h.Handle(t.Context(), admission.Request{Object: runtime.RawExtension{Raw: []byte(pod)}})
	g.Expect(response.Allowed).To(BeTrue())
	if len(response.Patches) == 0 {
		return pod, response.Warnings
	}
	encoded, err := json.Marshal(response.Patches)
	g.Expect(err).NotTo(HaveOccurred())
	patch, err := jsonpatch.DecodePatch(encoded)
	g.Expect(err).NotTo(HaveOccurred())
	patched, err := patch.Apply([]byte(pod))
	g.Expect(err).NotTo(HaveOccurred())
	return string(patched), response.Warnings
}

func TestTheWebhookSetsTheKnobsAndNothingElse(t *testing.T) {
	const variables = `{"containers":[{"name":"manager","knobs":[{"name":"LEASE_MS","seconds":137,"format":"Milliseconds"}]}]}`
	for name, test := range map[string]struct{ annotation, before, after string }{
		"added":          {flagsAnnotation, `"args":["run"]`, `"args":["run","--lease=137s","--renew=65s"]`},
		"replaced":       {flagsAnnotation, `"command":["app","--lease","15s"],"args":["--renew=10s"]`, `"command":["app","--lease","137s"],"args":["--renew=65s"]`},
		"longer already": {flagsAnnotation, `"args":["--lease=5m","--renew=10s"]`, `"args":["--lease=5m","--renew=65s"]`},
		"a variable":     {variables, `"image":"app"`, `"image":"app","env":[{"name":"LEASE_MS","value":"137000"}]`},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			admitted, warnings := admit(t, podJSON("true", test.annotation, test.before))
			g.Expect(warnings).To(BeEmpty())
			g.Expect(admitted).To(MatchJSON(podJSON("true", test.annotation, test.after)))
			again, _ := admit(t, admitted)
			g.Expect(again).To(Equal(admitted), "the API server may call it twice")
		})
	}
}

func TestAPodThatCannotBeStretchedStartsAsItIs(t *testing.T) {
	altered := func(from, to string) string {
		return podJSON("true", strings.Replace(flagsAnnotation, from, to, 1), `"args":["run"]`)
	}
	for name, test := range map[string]struct{ pod, warning string }{
		"no pod":            {`[]`, "reading the pod"},
		"no annotation":     {podJSON("true", "", `"args":["run"]`), "leaseguard.io/stretch"},
		"a huge annotation": {altered("manager", strings.Repeat("m", 9000)), "longer than"},
		"a free-form value": {altered("--lease", "--image=other"), "names and timings"},
		"negative seconds":  {altered("65", "-65"), "names and timings"},
		"another container": {altered("manager", "other"), "no container other"},
		"a shell script":    {podJSON("true", flagsAnnotation, `"command":["sh","-c","exec app"]`), "shell script"},
		"one knob of two":   {podJSON("true", flagsAnnotation, `"args":["--renew=$(ELSEWHERE)"]`), "ELSEWHERE"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			admitted, warnings := admit(t, test.pod)
			g.Expect(admitted).To(Equal(test.pod))
			g.Expect(warnings).To(HaveExactElements(ContainSubstring(test.warning)))
		})
	}
}

func TestAnAnnotationWithoutTheLabelDoesNothing(t *testing.T) {
	pod := podJSON("false", flagsAnnotation, `"args":["run"]`)
	admitted, _ := admit(t, pod)
	NewWithT(t).Expect(admitted).To(Equal(pod))
}

func TestEachBridgedPodTrustsItsOwnSidecarAndTheClustersCurrentCA(t *testing.T) {
	const pod = `{"metadata":{"labels":{"leaseguard.io/stretched":"true"},
		"annotations":{"leaseguard.io/stretch":"{\"containers\":[{\"name\":\"manager\",\"leaseSeconds\":137,\"bridged\":[\"ns/a\"]}]}"}},
		"spec":{"containers":[{"name":"manager","volumeMounts":[{"name":"token","mountPath":"/var/run/secrets/kubernetes.io/serviceaccount"}]}],
		"volumes":[{"name":"token","projected":{"sources":[{"serviceAccountToken":{"path":"token"}},{"configMap":{"name":"kube-root-ca.crt"}}]}}]}}`
	g := NewWithT(t)
	h := Handler{Bridge: "leaseguard", Cluster: rest.TLSClientConfig{CAFile: filepath.Join(t.TempDir(), "ca.crt")}}
	unchanged, warnings := h.admit(t, pod)
	g.Expect(unchanged).To(Equal(pod))
	g.Expect(warnings).To(HaveExactElements(ContainSubstring("no such file")))

	keys := map[string]bool{}
	for _, clusterCA := range []string{"first CA", "rotated CA"} {
		g.Expect(os.WriteFile(h.Cluster.CAFile, []byte(clusterCA), 0o600)).To(Succeed())
		admitted, _ := h.admit(t, pod)
		again, _ := h.admit(t, admitted)
		g.Expect(again).To(Equal(admitted), "the API server may call it twice")

		var bridged corev1.Pod
		g.Expect(json.Unmarshal([]byte(admitted), &bridged)).To(Succeed())
		trust, serving := bridged.Annotations[inject.TrustAnnotation], bridged.Spec.InitContainers[0].Env[0].Value
		g.Expect(trust).To(And(HaveSuffix(clusterCA), Not(ContainSubstring("PRIVATE KEY"))))
		pair, err := tls.X509KeyPair([]byte(serving), []byte(serving))
		g.Expect(err).NotTo(HaveOccurred())
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(trust))
		g.Expect(pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "127.0.0.1"})).Error().NotTo(HaveOccurred())
		keys[serving] = true
	}
	g.Expect(keys).To(HaveLen(2))
}

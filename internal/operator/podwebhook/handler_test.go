package podwebhook

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const flagsAnnotation = `{"containers":[{"name":"manager","leaseSeconds":137,"knobs":[{"name":"--lease","seconds":137},{"name":"--renew","seconds":65}]}]}`

func podJSON(label, annotation, container string) string {
	return fmt.Sprintf(`{"metadata":{"labels":{"leaseguard.io/stretched":%q},"annotations":{"leaseguard.io/stretch":%q}},
		"spec":{"fieldOfTheFuture":true,"containers":[{"name":"proxy","args":["--lease=1s"]},{"name":"manager",%s}]}}`, label, annotation, container)
}

// admit returns the pod as the API server would store it.
func admit(t *testing.T, pod string) (admitted string, warnings []string) {
	g := NewWithT(t)
	response := Handler{}.Handle(t.Context(), admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{Object: runtime.RawExtension{Raw: []byte(pod)}}})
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

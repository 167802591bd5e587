package integration

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

var _ = Describe("The API server, given a policy,", Label("policy"), func() {
	submit := func(ctx context.Context, document string) (*unstructured.Unstructured, error) {
		policy := &unstructured.Unstructured{}
		Expect(yaml.Unmarshal([]byte(document), policy)).To(Succeed())
		return policy, k8s.Create(ctx, policy, client.DryRunAll, client.FieldValidation("Strict"))
	}
	const header = "apiVersion: leaseguard.io/v1alpha1\nkind: LeaseGuardPolicy\n"

	It("makes one without a spec observe, and sets nothing else in its template", func(ctx context.Context) {
		Expect(submit(ctx, header+"metadata: {name: bare}")).To(HaveField("Object", HaveKeyWithValue("spec", HaveKeyWithValue("template", Equal(map[string]any{"mode": "Observe"})))))
	})

	It("accepts the examples", func(ctx context.Context) {
		text, err := os.ReadFile(filepath.Join("..", "..", "examples", "policy.yaml"))
		Expect(err).NotTo(HaveOccurred())
		for document := range strings.SplitSeq(string(text), "---\n") {
			Expect(submit(ctx, document)).Error().NotTo(HaveOccurred())
		}
	})

	DescribeTable("refuses an invalid one and says why", func(ctx context.Context, name, spec, complaint string) {
		_, err := submit(ctx, header+"metadata: {name: "+name+"}\nspec: {"+spec+"}")
		Expect(err).To(MatchError(ContainSubstring(complaint)))
	},
		Entry(nil, strings.Repeat("a", 64), "", "at most 63 characters"),
		Entry(nil, "bad", "maxGuards: 0", "spec.maxGuards"),
		Entry(nil, "bad", "template: {locks: []}", "spec.template.locks"),
		Entry(nil, "bad", "template: {stretch: {renewDeadline: 137s}}", "spec.template.stretch.renewDeadline"),
	)
})

package install

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/operator-framework/api/pkg/manifests"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/api/pkg/validation"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

func loadBundle(g Gomega) *manifests.Bundle {
	bundle, err := manifests.GetBundleFromDir(inModule("bundle"))
	g.Expect(err).NotTo(HaveOccurred())
	return bundle
}

// complaints leaves out the multi-arch validator, which needs Docker.
func complaints(bundle *manifests.Bundle) (all []string) {
	validators := validation.DefaultBundleValidators.WithValidators(
		validation.OperatorHubV2Validator, validation.StandardCapabilitiesValidator, validation.StandardCategoriesValidator,
		validation.GoodPracticesValidator, validation.AlphaDeprecatedAPIsValidator,
	)
	for _, result := range validators.Validate(bundle.ObjectsToValidate()...) {
		for _, complaint := range append(result.Errors, result.Warnings...) {
			all = append(all, complaint.Error())
		}
	}
	return all
}

func TestBundleDrawsNoErrorOrWarning(t *testing.T) {
	g := NewWithT(t)
	bundle := loadBundle(g)
	g.Expect(complaints(bundle)).To(BeEmpty())

	bundle.CSV.Spec.Provider.Name = ""
	g.Expect(complaints(bundle)).To(ContainElement(ContainSubstring("Provider")), "the validators do look")
}

func TestBundleKeepsToWhatOLMv1Accepts(t *testing.T) {
	g := NewWithT(t)
	bundle := loadBundle(g)
	g.Expect(bundle.CSV.Spec.InstallModes).To(ContainElement(operators.InstallMode{Type: operators.InstallModeTypeAllNamespaces, Supported: true}))
	g.Expect(bundle.CSV.Spec.CustomResourceDefinitions.Required).To(BeEmpty())
	g.Expect(bundle.CSV.Spec.APIServiceDefinitions).To(BeZero())
	g.Expect(bundle.Dependencies).To(BeEmpty())
}

func TestBundleWebhookFailsOpenAndSeesOnlyLabelledPods(t *testing.T) {
	g := NewWithT(t)
	g.Expect(loadBundle(g).CSV.Spec.WebhookDefinitions).To(ConsistOf(And(
		HaveField("FailurePolicy", HaveValue(Equal(admissionv1.Ignore))),
		HaveField("ObjectSelector.MatchLabels", Equal(map[string]string{v1alpha1.StretchedLabel: "true"})),
	)))
}

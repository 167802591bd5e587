package install

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/hack/packaging"
)

func specSchema(t *testing.T, plural string) apiextensionsv1.JSONSchemaProps {
	t.Helper()
	var crd apiextensionsv1.CustomResourceDefinition
	NewWithT(t).Expect(yaml.Unmarshal([]byte(read(t, "config/crd/bases/leaseguard.io_"+plural+".yaml")), &crd)).To(Succeed())
	return crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
}

// checks lists every field of a schema with its limits. A rule that spans fields is known by its message, since it may rely on a default.
func checks(path string, schema apiextensionsv1.JSONSchemaProps, into map[string]apiextensionsv1.JSONSchemaProps) map[string]apiextensionsv1.JSONSchemaProps {
	for name, field := range schema.Properties {
		checks(path+name+".", field, into)
		for i := range field.XValidations {
			if field.Type == "object" {
				field.XValidations[i].Rule = ""
			}
		}
		field.Description, field.Default, field.Properties = "", nil, nil
		into[path+name] = field
	}
	return into
}

func TestPolicyTemplateHasEveryFieldOfAGuardAndNoDefaultButTheMode(t *testing.T) {
	g := NewWithT(t)
	guard, template := specSchema(t, "leaseguards"), specSchema(t, "leaseguardpolicies").Properties["template"]
	delete(guard.Properties, "targetRef")
	delete(guard.Properties, "locks")
	for _, fields := range []apiextensionsv1.JSONSchemaProps{template, template.Properties["stretch"]} {
		for name, field := range fields.Properties {
			g.Expect(field.Default != nil).To(Equal(name == "mode"), name)
		}
	}
	g.Expect(checks("", template, map[string]apiextensionsv1.JSONSchemaProps{})).To(BeComparableTo(checks("", guard, map[string]apiextensionsv1.JSONSchemaProps{})))
}

func TestOneValueGivesTheChartAPolicy(t *testing.T) {
	g := NewWithT(t)
	var observing, enforcing v1alpha1.LeaseGuardPolicy
	g.Expect(packaging.Decode(render(t, "any", "policy.enabled=true"), "LeaseGuardPolicy/default", &observing)).To(Succeed())
	g.Expect(observing.Spec).To(BeZero())
	g.Expect(packaging.Decode(render(t, "any", "policy.enabled=true", "policy.spec.template.mode=Enforce"), "LeaseGuardPolicy/default", &enforcing)).To(Succeed())
	g.Expect(enforcing.Spec.Template.Mode).To(Equal(v1alpha1.ModeEnforce))
}

// That is what `helm upgrade --reuse-values` makes of a release from before policies.
func TestChartNeedsNoDefaultsForAPolicy(t *testing.T) {
	g := NewWithT(t)
	g.Expect(render(t, "any", "policy=null")).To(HaveLen(len(render(t, "any"))))
	g.Expect(packaging.Decode(render(t, "any", "policy.enabled=true", "policy.spec=null"), "LeaseGuardPolicy/default", &v1alpha1.LeaseGuardPolicy{})).To(Succeed())
}

func TestChartUpgradeSaysHowToAddThePolicyCRD(t *testing.T) {
	g := NewWithT(t)
	upgrade := []string{"template", "any", inModule(packaging.ChartDir), "--is-upgrade", "--set=policy.enabled=true"}
	_, err := runProgram(t, "helm", upgrade...)
	g.Expect(err).To(MatchError(ContainSubstring("helm show crds")))
	g.Expect(runProgram(t, "helm", append(upgrade, "--api-versions=leaseguard.io/v1alpha1/LeaseGuardPolicy")...)).To(ContainSubstring("kind: LeaseGuardPolicy"))
}

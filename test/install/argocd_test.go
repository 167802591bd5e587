package install

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// health runs a kind's script, on the interpreter that Argo CD uses, for an object of generation 2.
func health(t *testing.T, kind, status string) string {
	t.Helper()
	g, state := NewWithT(t), lua.NewState()
	defer state.Close()
	var patch corev1.ConfigMap
	g.Expect(yaml.UnmarshalStrict([]byte(read(t, "config/argocd/health.yaml")), &patch)).To(Succeed())
	g.Expect(state.DoString("obj = {metadata = {generation = 2}, status = " + status + "}")).To(Succeed())
	g.Expect(state.DoString(patch.Data["resource.customizations.health.leaseguard.io_"+kind])).To(Succeed())
	return state.GetField(state.Get(-1), "status").String()
}

func TestArgoCDHealthFollowsTheGuardOrPolicyAndNotItsTargets(t *testing.T) {
	g := NewWithT(t)
	status := func(observed int, ready, reason string) string {
		return fmt.Sprintf(`{observedGeneration = %d, conditions = {{type = "Other", status = "False"}, {type = "Ready", status = %q, reason = %q}}}`,
			observed, ready, reason)
	}
	for status, want := range map[string]string{
		"nil":                             "Progressing",
		"{observedGeneration = -1}":       "Progressing",
		status(1, "True", "Guarding"):     "Progressing",
		status(2, "True", "Guarding"):     "Healthy",
		status(2, "False", "InvalidSpec"): "Degraded",
	} {
		g.Expect(health(t, "LeaseGuard", status)).To(Equal(want), status)
		g.Expect(health(t, "LeaseGuardPolicy", status)).To(Equal(want), status)
	}
	g.Expect(health(t, "LeaseGuard", status(2, "False", "TargetNotFound"))).To(Equal("Progressing"))
}

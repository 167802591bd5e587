package install

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// The script runs on the interpreter that Argo CD uses.
func TestArgoCDHealthFollowsTheGuardAndNotItsTarget(t *testing.T) {
	g := NewWithT(t)
	var patch corev1.ConfigMap
	g.Expect(yaml.UnmarshalStrict([]byte(read(t, "config/argocd/health.yaml")), &patch)).To(Succeed())
	status := func(observed int, ready, reason string) string {
		return fmt.Sprintf(`{observedGeneration = %d, conditions = {{type = "LeaderElected", status = "False"}, {type = "Ready", status = %q, reason = %q}}}`,
			observed, ready, reason)
	}
	for status, health := range map[string]string{
		"nil":                                "Progressing",
		"{observedGeneration = -1}":          "Progressing",
		status(1, "True", "Guarding"):        "Progressing",
		status(2, "True", "Guarding"):        "Healthy",
		status(2, "False", "TargetNotFound"): "Progressing",
		status(2, "False", "NoLocks"):        "Degraded",
	} {
		state := lua.NewState()
		g.Expect(state.DoString("obj = {metadata = {generation = 2}, status = " + status + "}")).To(Succeed())
		g.Expect(state.DoString(patch.Data["resource.customizations.health.leaseguard.io_LeaseGuard"])).To(Succeed())
		g.Expect(state.GetField(state.Get(-1), "status")).To(BeEquivalentTo(health), status)
		state.Close()
	}
}

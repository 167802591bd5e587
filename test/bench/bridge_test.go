//go:build bench

package bench

import (
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"
)

// TestBridgeCost prints the bridge's own benchmark, which stays beside the helpers that stand in for its pod.
func TestBridgeCost(t *testing.T) {
	command := exec.CommandContext(t.Context(), "bash", "-ec",
		`assets=$(hack/envtest-assets.sh); KUBEBUILDER_ASSETS=$assets go test ./internal/bridge -run '^$' -bench Cost -benchtime 8s`)
	command.Dir = moduleRoot
	out, err := command.CombinedOutput()
	t.Logf("\n%s", out)
	NewWithT(t).Expect(string(out), err).To(ContainSubstring("BenchmarkCost/list"))
}

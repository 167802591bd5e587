package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/test/system"
)

// A real `go install ...@version` would leave a made-up version in the user's module cache.
func TestPluginInstallsFromACopyOfItsSources(t *testing.T) {
	g, module, bin := NewWithT(t), t.TempDir(), t.TempDir()
	g.Expect(read(t, "go.mod")).NotTo(MatchRegexp(`(?m)^(replace|exclude) `), "go install refuses such a module")
	for _, dir := range []string{"api", "cmd", "internal"} {
		g.Expect(os.CopyFS(filepath.Join(module, dir), os.DirFS(inModule(dir)))).To(Succeed())
	}
	for _, file := range []string{"go.mod", "go.sum"} {
		g.Expect(os.WriteFile(filepath.Join(module, file), []byte(read(t, file)), 0o600)).To(Succeed())
	}
	install := exec.CommandContext(t.Context(), "go", "install", "./cmd/kubectl-leaseguard")
	install.Dir, install.Env = module, append(os.Environ(), "GOBIN="+bin)
	g.Expect(system.Output(install)).To(BeEmpty())

	explain := exec.CommandContext(t.Context(), filepath.Join(bin, "kubectl-leaseguard"), "explain", "-")
	explain.Dir = bin
	explain.Stdin = strings.NewReader(`E0102 15:04:05.000000 1 leaderelection.go:332] error retrieving resource lock a/b: leases.coordination.k8s.io "b" is forbidden: ` +
		`User "system:serviceaccount:a:b" cannot get resource "leases" in API group "coordination.k8s.io" in the namespace "a"`)
	g.Expect(system.Output(explain)).To(ContainSubstring("Forbidden"))
}

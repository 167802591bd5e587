// Package install tests what LeaseGuard ships, as far as that needs no cluster.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/test/shipped"
	"leaseguard.io/leaseguard/test/system"
)

func inModule(path string) string { return filepath.Join(shipped.ModuleRoot, path) }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(inModule(path))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func runProgram(t *testing.T, name string, args ...string) (string, error) {
	t.Helper()
	program, err := shipped.Program(t.Context(), name)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return system.Output(exec.CommandContext(t.Context(), program, args...))
}

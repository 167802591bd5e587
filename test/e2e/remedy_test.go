//go:build e2e

package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// applyRemedy does exactly what a finding's remedy prints: it applies the manifest, or else pastes the command into a shell.
func applyRemedy(ctx context.Context, guard *v1alpha1.LeaseGuard, reason v1alpha1.FindingReason) (output string) {
	GinkgoHelper()
	var findings []v1alpha1.Finding
	Eventually(ctx, latest(guard)).Should(HaveField("Status.Findings", ContainElement(HaveField("Reason", reason), &findings)))
	remedy := findings[0].Remedy
	if remedy.Manifest != "" {
		remedy.Command = "kubectl apply -f -"
	}
	Expect(remedy.Command).NotTo(BeEmpty())
	return paste(ctx, remedy.Command, remedy.Manifest)
}

// paste runs a command line against the test cluster, as a user's shell would.
func paste(ctx context.Context, command, input string) (output string) {
	GinkgoHelper()
	shell := exec.CommandContext(ctx, "sh", "-c", command)
	bin := filepath.Dir(testCluster.KubectlCommand(ctx).Path)
	shell.Env = append(os.Environ(), "KUBECONFIG="+testCluster.Kubeconfig(), "KUBECACHEDIR="+GinkgoT().TempDir(),
		"PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	shell.Stdin = strings.NewReader(input)
	out, err := shell.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s\n%s", command, out)
	return string(out)
}

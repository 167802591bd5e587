// Package plugin runs the kubectl plugin within a spec.
package plugin

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/cli"
	"leaseguard.io/leaseguard/internal/rules/maintenance"
)

// Plugin is the flags that each of its runs begins with.
type Plugin []string

// Result is what a run printed, and its exit code.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// With adds flags.
func (p Plugin) With(flags ...string) Plugin { return slices.Concat(p, flags) }

func (p Plugin) run(ctx context.Context, stdout *gbytes.Buffer, args []string) Result {
	stderr := gbytes.NewBuffer()
	code := cli.Run(ctx, Plugin{"kubectl-leaseguard"}.With(p...).With(args...), genericiooptions.IOStreams{Out: stdout, ErrOut: stderr})
	result := Result{Code: code, Stdout: string(stdout.Contents()), Stderr: string(stderr.Contents())}
	ginkgo.GinkgoWriter.Printf("$ kubectl leaseguard %q\n%s%s", args, result.Stdout, result.Stderr)
	return result
}

// Run runs a command to its end.
func (p Plugin) Run(ctx context.Context, args ...string) Result {
	return p.run(ctx, gbytes.NewBuffer(), args)
}

// Start runs a command until the spec ends, and returns its output as it grows.
func (p Plugin) Start(args ...string) *gbytes.Buffer {
	ctx, cancel := context.WithCancel(context.Background())
	stdout, done := gbytes.NewBuffer(), make(chan Result)
	go func() { done <- p.run(ctx, stdout, args) }()
	ginkgo.DeferCleanup(func() {
		cancel()
		gomega.Expect((<-done).Code).To(gomega.BeZero())
	})
	return stdout
}

// Elections is doctor's result.
func (p Plugin) Elections(ctx context.Context, args ...string) []cli.Election {
	ginkgo.GinkgoHelper()
	var decoded struct{ Elections []cli.Election }
	result := p.With("doctor", "--output=json").Run(ctx, args...)
	gomega.Expect(json.Unmarshal([]byte(result.Stdout), &decoded)).To(gomega.Succeed(), result.Stderr)
	return decoded.Elections
}

// Election matches the election of a workload whose locks are all in one state, and whose findings have exactly these reasons.
func Election(workload string, state cli.State, reasons ...v1alpha1.FindingReason) gomega.OmegaMatcher {
	findings := make([]gomega.OmegaMatcher, len(reasons))
	for i, reason := range reasons {
		findings[i] = gomega.HaveField("Reason", reason)
	}
	return gomega.And(
		gomega.HaveField("Workload", workload),
		gomega.HaveField("Locks", gomega.HaveEach(gomega.HaveField("State", state))),
		gomega.HaveField("Findings", gomega.ConsistOf(findings)),
	)
}

// Maintenance decodes what a maintenance command printed as JSON.
func (r Result) Maintenance() (decoded cli.Maintenance) {
	ginkgo.GinkgoHelper()
	gomega.Expect(json.Unmarshal([]byte(r.Stdout), &decoded)).To(gomega.Succeed(), r.Stderr)
	return decoded
}

// Guard matches a guard in the result of a maintenance command. Its message must contain the phrase.
func Guard(name string, state maintenance.State, phrase string) gomega.OmegaMatcher {
	return gomega.And(gomega.HaveField("Name", name), gomega.HaveField("State", state), gomega.HaveField("Message", gomega.ContainSubstring(phrase)))
}

// Package cli is the kubectl plugin: its commands, and how they print.
package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// completionProgram is what kubectl runs to complete the plugin's arguments. A link to the plugin serves as it.
const completionProgram = "kubectl_complete-leaseguard"

// exitError ends a command whose output has said it all. Its value is the exit code.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// Run runs a command line, program name first, and returns its exit code.
func Run(ctx context.Context, commandLine []string, streams genericiooptions.IOStreams) int {
	args := commandLine[1:]
	if strings.TrimSuffix(filepath.Base(commandLine[0]), ".exe") == completionProgram {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root := newRoot(streams)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if code, said := errors.AsType[exitError](err); said {
		return int(code)
	} else if err != nil {
		fmt.Fprint(streams.ErrOut, "error: ", safeLines(err.Error(), ""))
		return 1
	}
	return 0
}

func newRoot(streams genericiooptions.IOStreams) *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-leaseguard",
		Short: "Say why a controller's leader election fails, and how to fix it",
		Long: `Say why a controller's leader election fails, and how to fix it. Only "maintenance" writes to a cluster, and only to guards.

To have kubectl complete these commands, put a link to this program named ` + completionProgram + ` on your PATH.`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl leaseguard"},
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	})

	kubeconfig := genericclioptions.NewConfigFlags(true)
	kubeconfig.AddFlags(root.PersistentFlags())

	root.AddCommand(newDoctor(streams, kubeconfig), newDiscover(streams, kubeconfig), newExplain(streams), newStatus(streams, kubeconfig))
	root.AddCommand(newMaintenance(streams, kubeconfig), newHistory(streams, kubeconfig))
	return root
}

func version() string {
	if info, found := debug.ReadBuildInfo(); found && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

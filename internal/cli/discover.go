package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/manifest"
	"leaseguard.io/leaseguard/internal/observe/discover"
)

type discoverCommand struct {
	genericiooptions.IOStreams
	scope  scope
	output format
	mode   string
}

func newDiscover(streams genericiooptions.IOStreams, kubeconfig *genericclioptions.ConfigFlags) *cobra.Command {
	d := &discoverCommand{IOStreams: streams, scope: scope{kubeconfig: kubeconfig}}
	cmd := &cobra.Command{
		Use:   "discover",
		Short: "Print a guard for each election that has none",
		Long:  "Print a LeaseGuard for each workload that holds leader elections and has no guard yet.",
		Example: `  # Watch every controller, and change nothing
  kubectl leaseguard discover -A | kubectl apply -f -

  # Guards that also repair, to review and commit
  kubectl leaseguard discover -n my-system --mode Enforce > guards.yaml`,
		Args: cobra.NoArgs,
		RunE: d.run,
	}
	d.scope.addFlag(cmd)
	d.output.addFlag(cmd)
	cmd.Flags().Lookup("output").Usage = "Output format: json or yaml. The default is yaml"
	cmd.Flags().StringVar(&d.mode, "mode", string(v1alpha1.ModeObserve), "The guards' mode: Observe or Enforce")
	modes := []string{string(v1alpha1.ModeObserve), string(v1alpha1.ModeEnforce)}
	utilruntime.Must(cmd.RegisterFlagCompletionFunc("mode", cobra.FixedCompletions(modes, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (d *discoverCommand) run(cmd *cobra.Command, _ []string) error {
	mode := v1alpha1.Mode(d.mode)
	if mode != v1alpha1.ModeObserve && mode != v1alpha1.ModeEnforce {
		return fmt.Errorf("--mode is %q: use %s or %s", d.mode, v1alpha1.ModeObserve, v1alpha1.ModeEnforce)
	}
	cluster, namespace, err := d.scope.connect()
	if err != nil {
		return err
	}
	progress := newProgress(d.ErrOut)
	progress.show("Looking for elections...")
	found, err := discover.Find(cmd.Context(), cluster, namespace, discover.Subject{})
	if progress.show(""); err != nil {
		return err
	}
	guards := found.NewGuards(mode)
	warnUnseen(d.ErrOut, found.Unseen())
	if len(guards) == 0 {
		fmt.Fprintf(d.ErrOut, "No workload with an unguarded election found %s.\n", where(namespace))
	}
	if d.output == formatJSON {
		return d.output.encode(d.Out, guardList{APIVersion: "v1", Kind: "List", Items: guards})
	}
	objects := make([]runtime.Object, len(guards))
	for i, guard := range guards {
		objects[i] = guard
	}
	_, err = io.WriteString(d.Out, manifest.YAML(objects...))
	return err
}

// guardList is several guards as kubectl prints and applies them.
type guardList struct {
	APIVersion string                 `json:"apiVersion"`
	Kind       string                 `json:"kind"`
	Items      []*v1alpha1.LeaseGuard `json:"items"`
}

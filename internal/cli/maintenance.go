package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"leaseguard.io/leaseguard/internal/rules/maintenance"
)

const errNotDone exitError = 2

func newMaintenance(streams genericiooptions.IOStreams, kubeconfig *genericclioptions.ConfigFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "maintenance",
		Short: "Prepare controllers for planned stalls of the API server, and end that",
		Args:  cobra.NoArgs,
		// Without a subcommand it must not exit 0, which a script would take for "safe to begin".
		RunE: func(cmd *cobra.Command, _ []string) error {
			return fmt.Errorf("use `%[1]s prepare` or `%[1]s end`", cmd.CommandPath())
		},
	}
	cmd.AddCommand(newPrepare(streams, kubeconfig), newEnd(streams, kubeconfig))
	return cmd
}

func newPrepare(streams genericiooptions.IOStreams, kubeconfig *genericclioptions.ConfigFlags) *cobra.Command {
	var length, survive time.Duration
	var until string
	c := &campaign{IOStreams: streams, choice: guardChoice{scope: scope{kubeconfig: kubeconfig}}}
	cmd := &cobra.Command{
		Use:   "prepare [NAME...] (--for DURATION | --until TIME)",
		Short: "Stretch the guarded controllers for a window, and wait until it is safe to begin",
		Long: `Stretch the controllers of the chosen guards for a window, and wait until each leads with the longer timings.
That restarts their pods. It writes only annotations on guards, shortens no window, and can be run again.

It exits 0 if every chosen guard is ready, 2 if one is not, and 1 if it could not look.`,
		Example: `  # What would happen?
  kubectl leaseguard maintenance prepare -A --for 2h --dry-run

  # Upgrade the control plane only once all but one controller are ready
  kubectl leaseguard maintenance prepare -A --for 2h --except kube-system/kube-vip && ./upgrade`,
		RunE: func(cmd *cobra.Command, names []string) error {
			end, err := time.Parse(time.RFC3339, until)
			switch timed := cmd.Flags().Changed("until"); {
			case timed && err != nil:
				return fmt.Errorf("--until is %q: use a time with its zone, such as 2030-01-31T22:00:00Z", until)
			case !timed && length <= 0:
				return errors.New("say how long the maintenance lasts, with --for 2h or --until 2030-01-31T22:00:00Z")
			case survive <= 0:
				return errors.New("--survive needs a positive length, such as 30s")
			}
			return c.run(cmd.Context(), names, func(owner string, now time.Time) (goal, error) {
				if length > 0 {
					end = now.Add(length)
				}
				if !end.After(now) {
					return nil, fmt.Errorf("--until is in the past: the API server's time is %s", now.UTC().Format(time.RFC3339))
				}
				// A status keeps whole seconds.
				return preparation{maintenance.Preparation{Owner: owner, Until: end.Add(time.Second - 1).Truncate(time.Second).UTC(), Survive: survive}}, nil
			})
		},
	}
	c.addFlags(cmd)
	cmd.Flags().DurationVar(&length, "for", 0, "How long the window lasts, from now")
	cmd.Flags().StringVar(&until, "until", "", "When the window ends, such as 2030-01-31T22:00:00Z")
	cmd.Flags().DurationVar(&survive, "survive", time.Minute, "The API stall that a controller must be known to survive to be ready")
	cmd.MarkFlagsMutuallyExclusive("for", "until")
	return cmd
}

func newEnd(streams genericiooptions.IOStreams, kubeconfig *genericclioptions.ConfigFlags) *cobra.Command {
	var e ending
	c := &campaign{IOStreams: streams, choice: guardChoice{scope: scope{kubeconfig: kubeconfig}}}
	cmd := &cobra.Command{
		Use:   "end [NAME...]",
		Short: "End your window, and wait until every controller leads again",
		Long: `End your window on the chosen guards, and wait until each controller leads again with its own timings.
That restarts their pods. A stretch stays if it is pinned, if somebody else's window is open, or if timeouts started it.

It exits 0 if every controller leads and no stretch is left without such a reason, 2 if not, and 1 if it could not look.`,
		Example: `  # After the maintenance
  kubectl leaseguard maintenance end -A

  # The cause of one controller's timeouts is fixed
  kubectl leaseguard maintenance end -n my-system my-controller --relax`,
		RunE: func(cmd *cobra.Command, names []string) error {
			return c.run(cmd.Context(), names, func(owner string, _ time.Time) (goal, error) {
				e.Owner = owner
				return e, nil
			})
		},
	}
	c.addFlags(cmd)
	cmd.Flags().BoolVar(&e.AllOwners, "all-owners", false, "Also end other people's windows, and those that were set by hand")
	cmd.Flags().BoolVar(&e.Relax, "relax", false, "Also end a stretch that timeouts started, and forget those timeouts")
	return cmd
}

func (c *campaign) addFlags(cmd *cobra.Command) {
	c.choice.addFlags(cmd)
	c.output.addFlag(cmd)
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "Say what would happen, and change nothing")
	cmd.Flags().DurationVar(&c.timeout, "timeout", 10*time.Minute, "How long to wait. LeaseGuard goes on afterwards")
	cmd.Flags().StringVar(&c.owner, "owner", "", "Whose window it is. The default is your user name in the cluster")
}

// run makes the goal once the caller and the API server's time are known.
func (c *campaign) run(ctx context.Context, names []string, newGoal func(owner string, now time.Time) (goal, error)) (err error) {
	if c.timeout < 0 {
		return errors.New("--timeout must not be negative")
	}
	if err := c.choice.connect(ctx, names); err != nil {
		return err
	}
	if c.owner == "" {
		if c.owner, err = c.choice.cluster.User(ctx); err != nil {
			return fmt.Errorf("cannot tell who you are, so name the window's owner with --owner: %w", err)
		}
	}
	if c.goal, err = newGoal(c.owner, c.choice.cluster.Now()); err != nil {
		return err
	}
	result, err := c.pursue(ctx)
	if err != nil {
		return err
	}
	err = c.output.print(c.Out, result)
	if warnUnseen(c.ErrOut, result.Unseen); err == nil && result.Done < len(result.Guards) {
		return errNotDone
	}
	return err
}

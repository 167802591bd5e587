package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/timeline"
)

type historyCommand struct {
	genericiooptions.IOStreams
	scope  scope
	output format
	since  time.Duration
}

func newHistory(streams genericiooptions.IOStreams, kubeconfig *genericclioptions.ConfigFlags) *cobra.Command {
	h := &historyCommand{IOStreams: streams, scope: scope{kubeconfig: kubeconfig}}
	cmd := &cobra.Command{
		Use:   "history [NAME]",
		Short: "Draw a timeline of leaders, stalls and repairs, and list the incidents",
		Long: "Draw one row for each guarded controller: its leaders, its time without one, the stalls that it lost or survived, and what LeaseGuard did.\n" +
			"Below that are the incidents, as text for a post-mortem. Guards keep up to 14 days. Times are in UTC.",
		Example: `  # What happened in the cluster last night
  kubectl leaseguard history -A --since 12h`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: h.scope.completeGuard,
		RunE:              h.run,
	}
	h.scope.addFlag(cmd)
	h.output.addFlag(cmd)
	cmd.Flags().DurationVar(&h.since, "since", time.Hour, "How far back the timeline begins, such as 30m or 72h")
	return cmd
}

func (h *historyCommand) run(cmd *cobra.Command, args []string) error {
	if h.since < time.Second {
		return fmt.Errorf("--since must be at least 1s, not %s", h.since)
	}
	name := guardName(args)
	found, err := h.scope.readGuards(cmd.Context(), name)
	switch {
	case err != nil:
		return err
	case len(found.guards) == 0 && name != "":
		return found.missing(name)
	case len(found.guards) == 0 && h.output == formatText:
		fmt.Fprintf(h.ErrOut, "No guards found %s, and only a guard keeps a history. A LeaseGuardPolicy makes guards, and `kubectl leaseguard discover` prints them.\n", where(found.namespace))
		return nil
	}
	sources, err := h.sources(cmd.Context(), found)
	if err != nil {
		return err
	}
	now := found.cluster.Now()
	return h.output.print(h.Out, chronicle{
		Timeline: timeline.Build(sources, snapshot.Interval{From: now.Add(-h.since), To: now}), width: widthOf(h.Out), allNamespaces: h.scope.allNamespaces,
	})
}

// sources tells, of each guard, until when LeaseGuard kept its status.
func (h *historyCommand) sources(ctx context.Context, found selection) ([]timeline.Source, error) {
	stale, attended := found.checkOperators(ctx, h.ErrOut, true), map[string]time.Time{}
	var failures error
	for lease, why := range stale {
		if why != "" {
			renewed, err := found.cluster.LastRenewal(ctx, lease)
			attended[lease], failures = renewed, errors.Join(failures, err)
		}
	}
	sources := make([]timeline.Source, len(found.guards))
	for i, guard := range found.guards {
		lease := guard.Status.OperatorLease
		sources[i] = timeline.Source{Guard: guard, Stale: stale[lease] != "", Attended: attended[lease]}
	}
	return sources, failures
}

// widthOf is the terminal's width, or else that of $COLUMNS or of a page.
func widthOf(out io.Writer) int {
	const narrowest, page, widest = 40, 80, 400
	width, _ := strconv.Atoi(os.Getenv("COLUMNS")) // Unset or malformed, it is 0.
	if file, ok := out.(*os.File); ok {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
			width = columns
		}
	}
	if width <= 0 {
		return page
	}
	return min(max(width, narrowest), widest)
}

// chronicle is a timeline with what it takes to print it.
type chronicle struct {
	timeline.Timeline
	width         int
	allNamespaces bool
}

func (c chronicle) describe(p *page) {
	c.chart(p)
	p.blank()
	c.incidents(p)
	p.blank()
	c.totals(p)
}

func (c chronicle) name(namespace, guard string) string {
	if c.allNamespaces {
		return namespace + "/" + guard
	}
	return guard
}

package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/rules/diagnose"
)

func newExplain(streams genericiooptions.IOStreams) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:   "explain FILE|- [FILE...]",
		Short: "Diagnose a controller's log, without a cluster",
		Long: `Diagnose the leader election in a controller's log. It needs no cluster and no kubeconfig.

It knows the messages of client-go, operator-lib, fabric8 and the Kubernetes Java client, and reads the API errors of any
other library. A log may be a node's journal or an export, newest first, wrapped or compressed with gzip.
It exits 0 whenever it could read the logs, whatever it found.`,
		Example: `  # Why did the controller restart?
  kubectl logs -n my-system deploy/my-controller --previous | kubectl leaseguard explain -

  # The findings of saved logs, for a script
  kubectl leaseguard explain controller.log controller.log.1.gz -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name one or more log files, or - for standard input")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, paths []string) error {
			files, closeFiles, err := openLogs(paths, streams.In)
			defer closeFiles()
			if err != nil {
				return err
			}
			summary, readErr := electionlog.ReadSaved(files...)
			result := explanation{Findings: diagnose.FromLog(summary), summary: summary}
			if readErr != nil && len(result.Findings) == 0 {
				return readErr
			}
			if output != formatText {
				fmt.Fprint(streams.ErrOut, safeLines(strings.Join(result.caveats(), "\n"), ""))
			}
			return errors.Join(output.print(streams.Out, result), readErr)
		},
	}
	output.addFlag(cmd)
	return cmd
}

type explanation struct {
	Findings []v1alpha1.Finding `json:"findings"`
	summary  electionlog.Summary
}

const askDoctor = "To check the cluster as it is now, run: kubectl leaseguard doctor -A"

func (e explanation) describe(p *page) {
	for i, finding := range e.Findings {
		if i > 0 {
			p.blank()
		}
		p.finding(finding)
	}
	caveats := e.caveats()
	if len(e.Findings) > 0 && len(caveats) > 0 {
		p.blank()
	}
	if len(e.Findings) == 0 && len(caveats) == 0 {
		p.lines("", uneventful(e.summary)+"\n"+askDoctor)
	}
	p.lines("", strings.Join(caveats, "\n"))
}

// caveats say what keeps the findings from being the whole story.
func (e explanation) caveats() (caveats []string) {
	if e.summary.CutLines > 0 {
		caveats = append(caveats, "Some lines about the election seem to be cut off, which can hide or change the cause. "+
			"Save the log again with kubectl logs or journalctl --no-pager.")
	}
	if e.summary.OldestUnread {
		caveats = append(caveats, "The log runs from new to old and is long, so only its newest election lines were read. To read all, reverse it with tac.")
	}
	switch {
	case len(e.Findings) > 0:
		return caveats
	case e.summary.Unfamiliar:
		caveats = append(caveats, "The log mentions leader election in a wording that LeaseGuard does not know, so it cannot tell how that election went.")
	case e.summary.Lines == 0:
		caveats = append(caveats, "LeaseGuard found no leader election lines in this log. Try the controller's own container, "+
			"with --previous if it has restarted, and check that the lines are whole: not cut off, wrapped or encoded.")
	case len(caveats) == 0:
		return nil
	}
	return append(caveats, askDoctor)
}

// uneventful says what a log without findings shows, and no more.
func uneventful(summary electionlog.Summary) string {
	switch {
	case summary.ShuttingDown:
		return "The controller gave up leadership while it was shutting down, which is an ordinary handover."
	case summary.Acquired:
		return "The controller became the leader, and this log shows no unplanned loss of leadership."
	default:
		return "This log does not show the controller becoming the leader, nor an error that would prevent it. " +
			"That is normal for a standby, but the log cannot show whether another replica leads."
	}
}

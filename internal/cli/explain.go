package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/rules/diagnose"
)

const noElectionLines = "This log has no leader election lines. Try the controller's own container, with --previous if it has restarted."

func newExplain(streams genericiooptions.IOStreams) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:   "explain FILE|-",
		Short: "Diagnose a controller's log, without a cluster",
		Long: `Diagnose the leader election in a controller's log. It needs no cluster and no kubeconfig.

It understands client-go, operator-lib and fabric8 in the common log formats, also behind the prefixes that kubectl
and log collectors add. It exits 0 whenever it could read the log, whatever it found.`,
		Example: `  # Why did the controller restart?
  kubectl logs -n my-system deploy/my-controller --previous | kubectl leaseguard explain -

  # The findings of a saved log, for a script
  kubectl leaseguard explain controller.log -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("explain takes one log: a file, or - for standard input")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			summary, err := readLog(args[0], streams.In)
			if err != nil {
				return err
			}
			if summary.Lines == 0 && output != formatText {
				fmt.Fprintln(streams.ErrOut, noElectionLines)
			}
			return output.print(streams.Out, explanation{Findings: diagnose.FromLog(summary), summary: summary})
		},
	}
	output.addFlag(cmd)
	return cmd
}

func readLog(path string, stdin io.Reader) (electionlog.Summary, error) {
	if path == "-" {
		return electionlog.Read(stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return electionlog.Summary{}, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return electionlog.Summary{}, fmt.Errorf("%s is a directory: name one log file in it", path)
	}
	return electionlog.Read(file)
}

type explanation struct {
	Findings []v1alpha1.Finding `json:"findings"`
	summary  electionlog.Summary
}

func (e explanation) describe(p *page) {
	for i, finding := range e.Findings {
		if i > 0 {
			p.blank()
		}
		p.finding(finding)
	}
	if len(e.Findings) == 0 {
		p.lines("", allClear(e.summary))
	}
}

func allClear(summary electionlog.Summary) string {
	const nothingWrong = "Nothing is wrong with the election in this log. "
	switch {
	case summary.Lines == 0:
		return noElectionLines
	case summary.ShuttingDown:
		return nothingWrong + "It gave up leadership as it shut down, which is an ordinary handover."
	case summary.Acquired:
		return nothingWrong + "It became the leader."
	default:
		return nothingWrong + "It does not show the controller taking the lead, which is right for a standby."
	}
}

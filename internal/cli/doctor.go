package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/observe/discover"
)

const (
	errCritical exitError = 2
	errTooWeak  exitError = 3
)

type doctor struct {
	genericiooptions.IOStreams
	scope    scope
	output   format
	remedies bool
	options  discover.Options
	gate     gate
}

func newDoctor(streams genericiooptions.IOStreams, kubeconfig *genericclioptions.ConfigFlags) *cobra.Command {
	d := &doctor{IOStreams: streams, scope: scope{kubeconfig: kubeconfig}}
	cmd := &cobra.Command{
		Use:   "doctor [TYPE/NAME]",
		Short: "Diagnose every leader election, and say what it would survive",
		Long: `Diagnose every leader election in the namespace or the cluster, worst first. It needs nothing installed.
It ends with the risk of each controller, weakest first: the API stall that it survives, how long a crash and
a lost node leave it without a leader, and what a stretch would change.

TYPE is deployment, statefulset, daemonset, pod, lease, configmap or leaseguard.
It exits 2 if a finding is Critical, 3 if the check of --survive fails, 1 if it could not look, and 0 otherwise.`,
		Example: `  # What is wrong anywhere?
  kubectl leaseguard doctor -A

  # In CI: fail unless every controller is known to survive an API stall of 30s
  kubectl leaseguard doctor -A --survive 30s

  # Give one controller the permissions that its election lacks
  kubectl leaseguard doctor -n my-system deploy/my-controller --remedies | kubectl apply -f -`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: completeSubject,
		RunE:              d.run,
	}
	d.scope.addFlag(cmd)
	d.output.addFlag(cmd)
	cmd.Flags().BoolVar(&d.remedies, "remedies", false, "Print only the remedies' manifests, for kubectl apply -f -")
	cmd.Flags().DurationVar(&d.options.Wait, "wait", 20*time.Second, "How long to watch a lock that may be stale, if the API server cannot tell")
	cmd.Flags().DurationVar(&d.options.Since, "since", time.Hour, "How far back lost leadership counts, for an election that has no guard")
	cmd.Flags().DurationVar(&d.gate.survive, "survive", 0, "Exit 3 unless every controller is known to survive an API stall of this length")
	cmd.Flags().BoolVar(&d.gate.allowUnknown, "allow-unknown", false, "Let --survive pass what is not known or could not be read")
	cmd.MarkFlagsMutuallyExclusive("remedies", "output")
	cmd.MarkFlagsMutuallyExclusive("remedies", "survive")
	return cmd
}

func (d *doctor) run(cmd *cobra.Command, args []string) error {
	subject, err := parseSubject(args)
	if err != nil {
		return err
	}
	if d.options.Wait < 0 || d.options.Since <= 0 {
		return errors.New("--since must be positive, and --wait must not be negative")
	}
	if d.gate.survive <= 0 && (cmd.Flags().Changed("survive") || d.gate.allowUnknown) {
		return errors.New("--survive needs a positive length, such as 30s")
	}
	result, err := d.examine(cmd, subject)
	if err != nil {
		return err
	}
	named := subject != discover.Subject{}
	result.predict(d.gate.survive)
	if d.remedies {
		err = d.printRemedies(result.Elections, named)
	} else if len(result.Elections) > 0 || d.output != formatText {
		err = d.output.print(d.Out, result)
	}
	warnUnseen(d.ErrOut, result.Unseen)
	switch {
	case err != nil:
		return err
	case len(result.Elections) == 0 && named:
		return fmt.Errorf("found no election of %s/%s %s", subject.Kind, subject.Name, where(result.namespace))
	case len(result.Elections) == 0:
		fmt.Fprintf(d.ErrOut, "No elections found %s.\n", where(result.namespace))
	}
	passed := d.gate.check(d.ErrOut, result)
	if len(result.Elections) > 0 && result.Elections[0].Worst() == v1alpha1.SeverityCritical {
		return errCritical
	} else if !passed {
		return errTooWeak
	}
	return nil
}

func (d *doctor) examine(cmd *cobra.Command, subject discover.Subject) (checkup, error) {
	cluster, namespace, err := d.scope.connect()
	if err != nil {
		return checkup{}, err
	}
	progress := newProgress(d.ErrOut)
	defer progress.show("")
	progress.show("Looking for elections...")
	found, err := discover.Find(cmd.Context(), cluster, namespace, subject)
	if err != nil {
		return checkup{}, err
	}
	d.options.Progress = func(done, total int) { progress.show(fmt.Sprintf("Diagnosed %d of %d elections...", done, total)) }
	observations, err := found.Observe(cmd.Context(), d.options)
	operators := newOperators(cluster)
	elections := diagnoseAll(observations, func(guard *v1alpha1.LeaseGuard) bool { return operators.stopped(cmd.Context(), guard) != "" })
	unseen := found.Unseen()
	return checkup{Elections: elections, Unseen: append(unseen, operators.unseen...), namespace: namespace, incomplete: len(unseen) > 0}, err
}

func (d *doctor) printRemedies(elections []Election, named bool) error {
	var manifests []string
	for _, e := range elections {
		// A workload's author chooses its flags and its log, and must not get rights in another namespace by naming a lock there.
		unvouched := !named && e.Guard == "" &&
			(len(e.Locks) == 0 || slices.ContainsFunc(e.Locks, func(l Lock) bool { return l.Namespace != e.Namespace }))
		for _, finding := range e.Findings {
			switch manifest := finding.Remedy.Manifest; {
			case manifest == "" || finding.Severity == v1alpha1.SeverityInfo || slices.Contains(manifests, manifest):
			case unvouched:
				fmt.Fprintf(d.ErrOut, "Left out a remedy that reaches beyond its namespace. Read it with: kubectl leaseguard doctor -n %s %s\n", e.Namespace, e.Workload)
			default:
				manifests = append(manifests, manifest)
			}
		}
	}
	if len(manifests) == 0 {
		fmt.Fprintln(d.ErrOut, "No manifest to apply. Without --remedies, doctor also shows commands and advice.")
	}
	_, err := io.WriteString(d.Out, strings.Join(manifests, "---\n"))
	return err
}

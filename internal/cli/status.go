package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/observe/discover"
)

type status struct {
	genericiooptions.IOStreams
	scope  scope
	output format
	watch  bool
}

func newStatus(streams genericiooptions.IOStreams, kubeconfig *genericclioptions.ConfigFlags) *cobra.Command {
	s := &status{IOStreams: streams, scope: scope{kubeconfig: kubeconfig}}
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show a guard's conditions, and a timeline of leaders, losses and actions",
		Long: "Show a guard's conditions and findings, and a timeline of leaders, losses and actions. Several guards are shown as a table.\n" +
			"A status is marked as stale if no LeaseGuard operator is running.",
		Example: `  # Follow one guard
  kubectl leaseguard status -n my-system my-controller --watch`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: s.scope.completeGuard,
		RunE:              s.run,
	}
	s.scope.addFlag(cmd)
	s.output.addFlag(cmd)
	cmd.Flags().BoolVarP(&s.watch, "watch", "w", false, "Go on to print each change")
	return cmd
}

// selection is the guards that a command line names.
type selection struct {
	*cache.ListWatch
	namespace string
	guards    []*v1alpha1.LeaseGuard
	cluster   *discover.Cluster
}

func (s *scope) readGuards(ctx context.Context, name string) (selection, error) {
	cluster, namespace, err := s.connect()
	if err != nil {
		return selection{}, err
	}
	selector := fields.Everything()
	if name != "" {
		selector = fields.OneTermEqualSelector("metadata.name", name)
	}
	found := selection{
		ListWatch: cache.NewListWatchFromClient(cluster.Guards, discover.GuardResource, namespace, selector),
		namespace: namespace, guards: []*v1alpha1.LeaseGuard{}, cluster: cluster,
	}
	object, err := found.ListWithContext(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return found, errors.New("LeaseGuard is not installed in this cluster; `kubectl leaseguard doctor` works without it")
	}
	if list, ok := object.(*v1alpha1.LeaseGuardList); ok {
		for i := range list.Items {
			found.guards = append(found.guards, forOutput(&list.Items[i]))
		}
	}
	return found, err
}

func (found selection) missing(name string) error {
	return fmt.Errorf("no guard is named %q %s", name, where(found.namespace))
}

func forOutput(guard *v1alpha1.LeaseGuard) *v1alpha1.LeaseGuard {
	guard = guard.DeepCopy()
	guard.ManagedFields = nil
	guard.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(discover.KindGuard))
	return guard
}

// guardName reads NAME or leaseguard/NAME. It is empty if there is no argument.
func guardName(args []string) string {
	if subject, err := parseSubject(args); err == nil && subject.Kind == discover.KindGuard {
		return subject.Name
	}
	return strings.Join(args, "")
}

func (s *status) run(cmd *cobra.Command, args []string) error {
	name := guardName(args)
	found, err := s.scope.readGuards(cmd.Context(), name)
	if err != nil {
		return err
	}
	stale := found.checkOperators(cmd.Context(), s.ErrOut, s.output != formatText)
	switch {
	case len(found.guards) == 0 && name != "":
		return found.missing(name)
	case len(found.guards) == 0 && s.output == formatText:
		fmt.Fprintf(s.ErrOut, "No guards found %s. `kubectl leaseguard discover` writes them.\n", where(found.namespace))
	case s.output == formatText:
		err = s.output.print(s.Out, overview{guards: found.guards, stale: stale, allNamespaces: s.scope.allNamespaces})
	case s.watch:
	case name != "" && len(found.guards) == 1:
		err = s.output.encode(s.Out, found.guards[0])
	default:
		err = s.output.encode(s.Out, guardList{APIVersion: "v1", Kind: "List", Items: found.guards})
	}
	if err != nil || !s.watch {
		return err
	}
	return s.follow(cmd.Context(), found)
}

// checkOperators returns why a status is stale, by the operator's Lease that it names. With warn, it prints that too.
func (found selection) checkOperators(ctx context.Context, stderr io.Writer, warn bool) (stale map[string]string) {
	running := newOperators(found.cluster)
	for _, guard := range found.guards {
		running.stopped(ctx, guard)
	}
	for _, note := range running.unseen {
		fmt.Fprint(stderr, safeLines(note, ""))
	}
	for _, why := range slices.Sorted(maps.Values(running.why)) {
		if why != "" && warn {
			fmt.Fprint(stderr, safeLines(staleWarning(why), ""))
		}
	}
	return running.why
}

// follow prints changes until ctx ends. It sits through an outage of the API server, which is when one watches.
func (s *status) follow(ctx context.Context, found selection) error {
	shown := map[string]*v1alpha1.LeaseGuard{}
	for _, guard := range found.guards {
		shown[string(guard.UID)] = guard
	}
	_, err := watchtools.UntilWithSync(logr.NewContext(ctx, logr.Discard()), found.ListWatch, &v1alpha1.LeaseGuard{}, nil, func(event watch.Event) (bool, error) {
		guard, ok := event.Object.(*v1alpha1.LeaseGuard)
		if !ok {
			return false, nil
		}
		before := shown[string(guard.UID)]
		if shown[string(guard.UID)] = guard; event.Type == watch.Deleted {
			delete(shown, string(guard.UID))
		}
		switch s.output {
		case formatText:
			return false, s.output.print(s.Out, change{before: before, after: guard, deleted: event.Type == watch.Deleted})
		case formatYAML:
			if _, err := io.WriteString(s.Out, "---\n"); err != nil {
				return false, err
			}
		default:
		}
		return false, s.output.encode(s.Out, forOutput(guard))
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // An interrupt is how a watch ends.
	}
	return err
}

func (s *scope) completeGuard(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		// Completion has nowhere to show an error.
		found, _ := s.readGuards(cmd.Context(), "")
		for _, guard := range found.guards {
			names = append(names, guard.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

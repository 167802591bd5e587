package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/observe/discover"
	"leaseguard.io/leaseguard/internal/rules/maintenance"
)

// guardChoice is the guards that a maintenance command is about. It makes the plugin's only writes.
type guardChoice struct {
	scope         scope
	selector      string
	names, except []string

	cluster   *discover.Cluster
	namespace string
}

func (g *guardChoice) addFlags(cmd *cobra.Command) {
	g.scope.addFlag(cmd)
	cmd.Flags().StringVarP(&g.selector, "selector", "l", "", "Choose guards by their labels")
	cmd.Flags().StringSliceVar(&g.except, "except", nil, "Guards to leave out, each as NAME or NAMESPACE/NAME")
	cmd.ValidArgsFunction = func(cmd *cobra.Command, chosen []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		// Completion has nowhere to show an error.
		if g.except = append(g.except, chosen...); g.connect(cmd.Context(), nil) == nil {
			guards, _ := g.list(cmd.Context())
			for _, guard := range guards {
				names = append(names, guard.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func (g *guardChoice) connect(ctx context.Context, names []string) (err error) {
	if _, err := labels.Parse(g.selector); err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	for _, name := range names {
		if subject, err := parseSubject([]string{name}); err == nil && subject.Kind == discover.KindGuard {
			name = subject.Name
		}
		g.names = append(g.names, name)
	}
	if g.cluster, g.namespace, err = g.scope.connect(); err != nil {
		return err
	}
	all, err := g.selected(ctx)
	if err != nil {
		return err
	}
	return g.allExist(all, slices.Concat(g.names, g.except))
}

// allExist keeps a typing error, or a guard that was deleted, from passing for one that is ready or left out.
func (g *guardChoice) allExist(guards []*v1alpha1.LeaseGuard, names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(guards, func(guard *v1alpha1.LeaseGuard) bool { return named(guard, name) }) {
			return fmt.Errorf("no guard is named %q %s. `kubectl leaseguard status` lists them", name, g.where())
		}
	}
	return nil
}

func (g *guardChoice) where() string {
	if g.selector != "" {
		return where(g.namespace) + " with labels " + g.selector
	}
	return where(g.namespace)
}

func named(guard *v1alpha1.LeaseGuard, names ...string) bool {
	return slices.Contains(names, guard.Name) || slices.Contains(names, guard.Namespace+"/"+guard.Name)
}

func (g *guardChoice) selected(ctx context.Context) (guards []*v1alpha1.LeaseGuard, err error) {
	list := &v1alpha1.LeaseGuardList{}
	err = g.cluster.Guards.Get().Namespace(g.namespace).Resource(discover.GuardResource).Param("labelSelector", g.selector).Do(ctx).Into(list)
	if apierrors.IsNotFound(err) {
		return nil, errors.New("LeaseGuard is not installed in this cluster; `kubectl leaseguard doctor` shows the risk without it")
	}
	for i := range list.Items {
		guards = append(guards, &list.Items[i])
	}
	return guards, err
}

// list returns at least one guard, or an error.
func (g *guardChoice) list(ctx context.Context) ([]*v1alpha1.LeaseGuard, error) {
	guards, err := g.selected(ctx)
	if err == nil {
		err = g.allExist(guards, g.names)
	}
	guards = slices.DeleteFunc(guards, func(guard *v1alpha1.LeaseGuard) bool {
		return len(g.names) > 0 && !named(guard, g.names...) || named(guard, g.except...)
	})
	if err == nil && len(guards) == 0 {
		err = fmt.Errorf("no guard is chosen %s. A LeaseGuardPolicy makes guards, and `kubectl leaseguard discover` prints them", g.where())
	}
	return guards, err
}

// whole reports whether the command is about all of a namespace or the cluster.
func (g *guardChoice) whole() bool { return len(g.names) == 0 && g.selector == "" }

// subject spares a command about one guard the look at every other election.
func (g *guardChoice) subject() discover.Subject {
	if len(g.names) == 1 && !strings.Contains(g.names[0], "/") {
		return discover.Subject{Kind: discover.KindGuard, Name: g.names[0]}
	}
	return discover.Subject{}
}

// conflicts come of the operator's status writes, several of which may follow each other.
var conflicts = wait.Backoff{Steps: 12, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

// annotate returns the guard as changed. Its version is a precondition, or a window that was opened meanwhile could be lost.
func (g *guardChoice) annotate(ctx context.Context, guard *v1alpha1.LeaseGuard, change func(*v1alpha1.LeaseGuard) maintenance.Change, dryRun bool) (*v1alpha1.LeaseGuard, error) {
	type metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     maintenance.Change `json:"annotations"`
	}
	err := retry.RetryOnConflict(conflicts, func() error {
		annotations := change(guard)
		if len(annotations) == 0 {
			return nil
		}
		patch, err := json.Marshal(map[string]metadata{"metadata": {guard.ResourceVersion, annotations}})
		if err != nil {
			return err
		}
		request := g.cluster.Guards.Patch(types.MergePatchType).Namespace(guard.Namespace).Resource(discover.GuardResource).Name(guard.Name).
			Param("fieldManager", "kubectl-leaseguard").Body(patch)
		if dryRun {
			request.Param("dryRun", "All")
		}
		latest := &v1alpha1.LeaseGuard{}
		if err = request.Do(ctx).Into(latest); apierrors.IsConflict(err) {
			if err := g.cluster.Guards.Get().Namespace(guard.Namespace).Resource(discover.GuardResource).Name(guard.Name).Do(ctx).Into(latest); err != nil {
				return err
			}
		} else if err != nil {
			return err
		}
		guard = latest
		return err
	})
	return guard, err
}

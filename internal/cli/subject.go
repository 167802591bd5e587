package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/observe/discover"
)

// subjectKinds are the kinds that doctor takes, with kubectl's short names.
var subjectKinds = []struct{ kind, short string }{
	{string(v1alpha1.KindDeployment), "deploy"},
	{string(v1alpha1.KindStatefulSet), "sts"},
	{string(v1alpha1.KindDaemonSet), "ds"},
	{string(v1alpha1.KindPod), "po"},
	{string(v1alpha1.KindLease), "lease"},
	{string(v1alpha1.KindConfigMap), "cm"},
	{discover.KindGuard, "lg"},
}

// parseSubject reads TYPE/NAME or TYPE NAME, as kubectl does.
func parseSubject(args []string) (discover.Subject, error) {
	if len(args) == 0 {
		return discover.Subject{}, nil
	}
	given, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	if name == "" || strings.Contains(name, "/") {
		return discover.Subject{}, fmt.Errorf("%q is not TYPE/NAME, as in deployment/my-controller", strings.Join(args, " "))
	}
	resource, _, _ := strings.Cut(strings.ToLower(given), ".")
	var known []string
	for _, k := range subjectKinds {
		singular := strings.ToLower(k.kind)
		if resource == singular || resource == singular+"s" || resource == k.short {
			return discover.Subject{Kind: k.kind, Name: name}, nil
		}
		known = append(known, singular)
	}
	return discover.Subject{}, fmt.Errorf("unknown type %q: use one of %s", given, strings.Join(known, ", "))
}

func completeSubject(_ *cobra.Command, args []string, _ string) (types []string, _ cobra.ShellCompDirective) {
	for _, k := range subjectKinds {
		if len(args) == 0 {
			types = append(types, strings.ToLower(k.kind)+"/")
		}
	}
	return types, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

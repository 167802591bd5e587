package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"leaseguard.io/leaseguard/internal/observe/discover"
)

// scope is the cluster and the namespaces that a command reads.
type scope struct {
	kubeconfig    *genericclioptions.ConfigFlags
	allNamespaces bool
}

func (s *scope) addFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "Look in every namespace")
}

// connect returns an empty namespace for all of them.
func (s *scope) connect() (cluster *discover.Cluster, namespace string, err error) {
	// Left alone, the flags fall back to a server on localhost, whose refusal explains nothing.
	loader := s.kubeconfig.ToRawKubeConfigLoader()
	if raw, err := loader.RawConfig(); err == nil && len(raw.Clusters) == 0 && *s.kubeconfig.APIServer == "" && !inCluster() {
		return nil, "", fmt.Errorf("no cluster is configured: set %s or --kubeconfig", clientcmd.RecommendedConfigPathEnvVar)
	}
	config, err := s.kubeconfig.ToRESTConfig()
	if err != nil {
		return nil, "", err
	}
	if !s.allNamespaces {
		if namespace, _, err = loader.Namespace(); err != nil {
			return nil, "", err
		}
	}
	cluster, err = discover.Connect(config)
	return cluster, namespace, err
}

func inCluster() bool {
	_, err := rest.InClusterConfig()
	return err == nil
}

func where(namespace string) string {
	if namespace == "" {
		return "in any namespace"
	}
	return "in namespace " + namespace
}

func warnUnseen(out io.Writer, unseen []string) {
	for _, note := range unseen {
		fmt.Fprint(out, "Incomplete: ", safeLines(note, ""))
	}
}

// LeaseGuard keeps other people's Kubernetes controllers leading.
package main

import (
	"flag"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"leaseguard.io/leaseguard/internal/operator"
)

func main() {
	operator.PreferSmallHeap()
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	if err := run(logger); err != nil {
		logger.Error(err, "LeaseGuard stopped")
		os.Exit(1)
	}
}

func run(logger logr.Logger) error {
	flags := flag.NewFlagSet("leaseguard", flag.ExitOnError)
	var settings operator.Settings
	settings.Bind(flags)
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	flags.StringVar(&rules.ExplicitPath, "kubeconfig", "", "Path of a kubeconfig file. (default KUBECONFIG, or the pod's ServiceAccount)")
	if err := flags.Parse(os.Args[1:]); err != nil {
		return err
	}
	if err := operator.FromEnv(flags); err != nil {
		return err
	}

	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	config, err := loader.ClientConfig()
	if err != nil {
		return err
	}
	if settings.Namespace, _, err = loader.Namespace(); err != nil {
		return err
	}
	return operator.Run(logr.NewContext(signals.SetupSignalHandler(), logger), config, settings)
}

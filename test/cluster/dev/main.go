// Command dev keeps a test cluster running between runs of the e2e suite.
//
//	dev up            start an empty cluster and keep it until interrupted
//	dev install DIR   build the operator and the fixtures, and install them in the cluster at DIR
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	switch {
	case len(args) == 1 && args[0] == "up":
		return up(ctx)
	case len(args) == 2 && args[0] == "install":
		return install(ctx, args[1])
	default:
		return errors.New("usage: dev up | dev install DIR")
	}
}

func up(ctx context.Context) error {
	c, err := cluster.Start(ctx, os.Stderr)
	if err != nil {
		return err
	}
	fmt.Printf("export E2E_CLUSTER=%s KUBECONFIG=%s\n", c.Dir(), c.Kubeconfig())
	fmt.Fprintf(os.Stderr, "Ready for `make e2e-install`. Ctrl-C or `kill %d` removes the cluster.\n", os.Getpid())
	<-ctx.Done()
	return c.Stop()
}

func install(ctx context.Context, dir string) error {
	c, err := cluster.Attach(dir)
	if err != nil {
		return err
	}
	return fixture.Install(ctx, c)
}

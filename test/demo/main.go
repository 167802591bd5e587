// Demo takes a few controllers on a throwaway cluster through a risk report, two incidents, planned maintenance and their history.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
)

func main() {
	log.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	started := time.Now()
	c, err := cluster.Start(ctx, os.Stdout)
	if err != nil {
		return err
	}
	defer func() {
		fmt.Printf("\nRemoving the cluster, after %s.\n", time.Since(started).Round(time.Second))
		err = errors.Join(err, c.Stop())
	}()
	s, err := newStage(c)
	if err != nil {
		return err
	}
	if err := s.during(ctx, "Building LeaseGuard and installing it from config/default", func(ctx context.Context) error {
		return fixture.Install(ctx, c)
	}); err != nil {
		return err
	}
	began := time.Now()
	for _, act := range []func(context.Context, *stage) error{knowTheRisk, orphanedLock, unplannedStall, plannedMaintenance} {
		if err := act(ctx, s); err != nil {
			return err
		}
	}
	return readTheHistory(ctx, s, began)
}

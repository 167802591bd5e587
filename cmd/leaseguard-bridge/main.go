// Command leaseguard-bridge is the sidecar that LeaseGuard injects. See docs/bridge.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"leaseguard.io/leaseguard/internal/bridge"
	"leaseguard.io/leaseguard/internal/bridge/bridgeconfig"
)

const (
	waitTimeout = 30 * time.Second
	// maxThreads keeps the sidecar as small on a large node as on a small one.
	maxThreads = 4
)

var errUsage = fmt.Errorf("usage: leaseguard-bridge %s|%s --lease=NAMESPACE/NAME... --listen=ADDRESS:PORT --duration=D",
	bridgeconfig.CommandServe, bridgeconfig.CommandWait)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	options, err := bridgeconfig.ParseOptions(args[1:])
	if err != nil {
		return errors.Join(err, errUsage)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	serving := []byte(os.Getenv(bridgeconfig.CertificateVariable))
	switch args[0] {
	case bridgeconfig.CommandServe:
		host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
		if host == "" || port == "" {
			return errors.New("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT must name the API server")
		}
		runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), maxThreads))
		return bridge.Serve(ctx, options, serving, net.JoinHostPort(host, port), slog.New(slog.NewTextHandler(os.Stderr, nil)))
	case bridgeconfig.CommandWait:
		ctx, cancel := context.WithTimeout(ctx, waitTimeout)
		defer cancel()
		return bridge.Wait(ctx, options, serving)
	}
	return errUsage
}

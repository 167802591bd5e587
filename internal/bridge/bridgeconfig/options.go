// Package bridgeconfig is what the webhook and the bridge agree on: its command line, its variable and its directories.
package bridgeconfig

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"strings"
	"time"
)

// The sidecar's commands.
const (
	Binary = "/leaseguard-bridge"
	// CommandServe runs the proxy.
	CommandServe = "serve"
	// CommandWait returns once the proxy serves.
	CommandWait = "wait"
)

// CAFile is the name under which clients look for the API server's CA.
const CAFile = "ca.crt"

// CertificateVariable holds the sidecar's key and certificate chain.
const CertificateVariable = "LEASEGUARD_BRIDGE_CERTIFICATE"

const (
	// AccountDirectory is where clients look for the service account. In the sidecar it holds only the cluster's CA.
	AccountDirectory = "/var/run/secrets/kubernetes.io/serviceaccount"
	// PodMemory belongs to the pod's sandbox, so it outlasts a container without being a volume.
	PodMemory = "/dev/shm"
)

// Options are the sidecar's command line.
type Options struct {
	Listen netip.AddrPort
	// Leases are the guarded Leases, as namespace/name.
	Leases []string
	// Duration is what standbys are told to wait.
	Duration time.Duration
	// Root precedes every directory, for running outside a pod.
	Root string
}

// Args is the inverse of ParseOptions.
func (o Options) Args() []string {
	args := []string{"--listen=" + o.Listen.String(), "--duration=" + o.Duration.String()}
	for _, lease := range o.Leases {
		args = append(args, "--lease="+lease)
	}
	if o.Root != "" {
		args = append(args, "--root="+o.Root)
	}
	return args
}

// ParseOptions reads and validates a command line.
func ParseOptions(args []string) (Options, error) {
	var o Options
	flags := flag.NewFlagSet(Binary, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.TextVar(&o.Listen, "listen", netip.AddrPort{}, "")
	flags.DurationVar(&o.Duration, "duration", 0, "")
	flags.Func("lease", "", func(lease string) error { o.Leases = append(o.Leases, lease); return nil })
	// A pod that an earlier release bridged has this flag, and still counts as bridged.
	flags.String("file", "", "")
	flags.StringVar(&o.Root, "root", "", "")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	return o, o.Validate()
}

// Validate refuses options that the sidecar must not run with.
func (o Options) Validate() error {
	switch {
	case !o.Listen.Addr().IsLoopback():
		return errors.New("the bridge listens only on a loopback address")
	case o.Duration < time.Second || o.Duration > 24*time.Hour:
		return fmt.Errorf("duration %s is not between 1s and 24h", o.Duration)
	case len(o.Leases) == 0:
		return errors.New("there is no Lease to bridge")
	}
	for _, lease := range o.Leases {
		if strings.Count(lease, "/") != 1 || !fs.ValidPath(lease) {
			return fmt.Errorf("lease %q is not namespace/name", lease)
		}
	}
	return nil
}

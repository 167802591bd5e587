// Package bridgeconfig is what the webhook and the bridge agree on: its command line and its directories.
package bridgeconfig

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"path/filepath"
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

// SharedSubPath is the directory of the shared volume that the controller mounts. The volume's
// root is sticky and world-writable, where Linux follows only links of the reader's own UID.
const SharedSubPath = "serviceaccount"

// Directories are the places where the sidecar's volumes are mounted.
type Directories struct {
	// Account is where clients look for the service account. In the sidecar it holds only the cluster's CA.
	Account string
	// Original is where the controller finds the real service account volume.
	Original string
	// Shared is written by the sidecar. Its SharedSubPath takes the place of Account in the controller.
	Shared string
	// Private holds the sidecar's key, and is mounted nowhere else.
	Private string
}

// InPod is the layout that the webhook sets up.
var InPod = Directories{
	Account:  "/var/run/secrets/kubernetes.io/serviceaccount",
	Original: "/var/run/secrets/leaseguard.io/serviceaccount",
	Shared:   "/leaseguard/shared",
	Private:  "/leaseguard/private",
}

// Options are the sidecar's command line.
type Options struct {
	Listen netip.AddrPort
	// Leases are the guarded Leases, as namespace/name.
	Leases []string
	// Duration is what standbys are told to wait.
	Duration time.Duration
	// Files are the service account's files, other than the CA.
	Files []string
	// Root precedes every directory, for running outside a pod.
	Root string
}

// Args is the inverse of ParseOptions.
func (o Options) Args() []string {
	args := []string{"--listen=" + o.Listen.String(), "--duration=" + o.Duration.String()}
	for _, lease := range o.Leases {
		args = append(args, "--lease="+lease)
	}
	for _, file := range o.Files {
		args = append(args, "--file="+file)
	}
	if o.Root != "" {
		args = append(args, "--root="+o.Root)
	}
	return args
}

// ParseOptions reads and validates a command line.
func ParseOptions(args []string) (Options, error) {
	var o Options
	appendTo := func(list *[]string) func(string) error {
		return func(value string) error { *list = append(*list, value); return nil }
	}
	flags := flag.NewFlagSet(Binary, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.TextVar(&o.Listen, "listen", netip.AddrPort{}, "")
	flags.DurationVar(&o.Duration, "duration", 0, "")
	flags.Func("lease", "", appendTo(&o.Leases))
	flags.Func("file", "", appendTo(&o.Files))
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
	for _, file := range o.Files {
		if strings.Contains(file, "/") || !fs.ValidPath(file) || file == "." || file == CAFile {
			return fmt.Errorf("%q cannot be linked into the service account's directory", file)
		}
	}
	return nil
}

// Directories is the layout under Root.
func (o Options) Directories() Directories {
	return Directories{Account: o.Root + InPod.Account, Original: o.Root + InPod.Original, Shared: o.Root + InPod.Shared, Private: o.Root + InPod.Private}
}

// View is the directory that the controller takes for its service account.
func (d Directories) View() string { return filepath.Join(d.Shared, SharedSubPath) }

// Command candidate stands in for the programs of package fixture, takes their flags, and tells a witness when it leads.
package main

import (
	"context"
	"errors"
	"flag"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/operator-framework/operator-lib/leader"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/skew"
	"leaseguard.io/leaseguard/test/soak/witness"
)

type candidate struct {
	fixture.Elector
	forLife fixture.LeaderForLife
	skew    time.Duration
	witness net.Conn
}

func main() {
	var c candidate
	flag.StringVar(&c.LeaseNamespace, fixture.FlagLeaseNamespace, "", "namespace of the lock")
	flag.StringVar(&c.LeaseName, fixture.FlagLeaseName, "", "name of the Lease")
	flag.DurationVar(&c.LeaseDuration, fixture.FlagLeaseDuration, 0, "lease duration")
	flag.DurationVar(&c.RenewDeadline, fixture.FlagRenewDeadline, 0, "renew deadline")
	flag.DurationVar(&c.RetryPeriod, fixture.FlagRetryPeriod, 0, "retry period")
	flag.BoolVar(&c.BareIdentity, "bare-identity", false, "lead under the pod's name alone")
	flag.BoolVar(&c.ReleaseOnExit, "release-on-exit", false, "clear the Lease before exiting")
	flag.StringVar(&c.forLife.LockName, "lock-name", "", "lead for life, on this ConfigMap")
	flag.DurationVar(&c.forLife.MaxBackoff, "max-backoff", 0, "longest pause between attempts on the ConfigMap")
	flag.DurationVar(&c.skew, "clock-skew", 0, "how far ahead the times in the Lease are")
	flag.Parse()
	log.SetLogger(klog.Background())
	if err := c.run(); err != nil {
		klog.Exit(err)
	}
}

func (c *candidate) run() (err error) {
	life, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	// Before the election, so that nothing leads unseen.
	if c.witness, err = new(net.Dialer).DialContext(life, "tcp", os.Getenv(witness.Variable)); err != nil {
		return err
	}
	pod, err := os.Hostname()
	if err != nil {
		return err
	}
	term := witness.Term{Pod: pod, Identity: pod, Bridged: net.ParseIP(os.Getenv("KUBERNETES_SERVICE_HOST")).IsLoopback()}
	if c.forLife.LockName != "" {
		return c.leadForLife(life, term)
	}
	return c.elect(life, term)
}

func (c *candidate) leadForLife(life context.Context, term witness.Term) error {
	err := leader.Become(life, c.forLife.LockName, func(config *leader.Config) error {
		config.MaxBackoffInterval = c.forLife.MaxBackoff
		return nil
	})
	if err != nil {
		return err
	}
	term.Lock = c.LeaseNamespace + "/" + c.forLife.LockName
	return witness.Report(life, life, c.witness, term)
}

func (c *candidate) elect(life context.Context, term witness.Term) error {
	if term.Lock = c.LeaseNamespace + "/" + c.LeaseName; !c.BareIdentity {
		term.Identity += "_" + string(uuid.NewUUID())
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, c.LeaseNamespace, c.LeaseName,
		resourcelock.ResourceLockConfig{Identity: term.Identity}, config, c.RenewDeadline)
	if err != nil {
		return err
	}
	reported := make(chan error, 1)
	leaderelection.RunOrDie(life, leaderelection.LeaderElectionConfig{
		Lock: skew.Lock{Interface: lock, By: c.skew}, ReleaseOnCancel: c.ReleaseOnExit,
		LeaseDuration: c.LeaseDuration, RenewDeadline: c.RenewDeadline, RetryPeriod: c.RetryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { reported <- witness.Report(life, leading, c.witness, term) },
			OnStoppedLeading: func() {},
		},
	})
	select {
	case <-life.Done():
		return nil
	default:
		return errors.Join(<-reported, errors.New(fixture.LogLost))
	}
}

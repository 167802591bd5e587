package electionlog

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// outageLock names till-0 until an outage, in which every call times out, and the given holder after it.
type outageLock struct {
	resourcelock.LeaseLock
	from, to time.Time
	after    string
}

func (l *outageLock) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	holder := l.Identity()
	switch now := time.Now(); {
	case now.After(l.to):
		holder = l.after
	case now.After(l.from):
		return nil, nil, errors.New("etcdserver: request timed out")
	}
	return &resourcelock.LeaderElectionRecord{HolderIdentity: holder, LeaseDurationSeconds: 15}, []byte(holder), nil
}

func (l *outageLock) Update(ctx context.Context, _ resourcelock.LeaderElectionRecord) error {
	_, _, err := l.Get(ctx)
	return err
}

func TestLogsOfTheRealElectorInRecovery(t *testing.T) {
	for name, c := range map[string]struct {
		after  string
		outage time.Duration
		lost   bool
	}{
		"it recovers":                {"till-0", 30 * time.Second, false},
		"another has taken over":     {"till-1", 30 * time.Second, true},
		"the Lease was released":     {"", 30 * time.Second, true},
		"its recovery deadline ends": {"till-0", time.Hour, true},
	} {
		for loggerName, newLogger := range realLoggers {
			t.Run(name+"/"+loggerName, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					var log bytes.Buffer
					ctx, cancel := context.WithCancel(logr.NewContext(t.Context(), newLogger(&log)))
					lock := &outageLock{from: time.Now().Add(5 * time.Second), to: time.Now().Add(c.outage), after: c.after}
					lock.LeaseMeta.Namespace, lock.LeaseMeta.Name, lock.LockConfig.Identity = "shop", "cart", "till-0"
					go leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
						Lock: lock, LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
						Recovery:  &leaderelection.RecoveryConfig{RecoveryDeadline: new(time.Minute)},
						Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) {}, OnStoppedLeading: func() {}},
					})
					time.Sleep(2 * time.Minute)
					synctest.Wait()
					text := log.String()
					cancel()

					summary, err := Read(strings.NewReader(text), "shop/cart")
					var losses []v1alpha1.FindingReason
					for _, incident := range summary.Incidents {
						losses = append(losses, slices.Repeat([]v1alpha1.FindingReason{incident.Reason}, incident.Losses)...)
					}
					if err != nil || summary.Lost != c.lost || !summary.HonorsRecord || !slices.Equal(losses, []v1alpha1.FindingReason{v1alpha1.ReasonAPITimeout}) {
						t.Errorf("got %+v and %v, in:\n%s", summary, err, text)
					}
				})
			})
		}
	}
}

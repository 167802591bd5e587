package simulation

import (
	"context"
	"errors"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// runClientGo runs client-go's own elector.
func (p *process) runClientGo() {
	w, timings := p.w, p.pod.timings
	config := leaderelection.LeaderElectionConfig{
		Lock:          p.newLock(),
		LeaseDuration: timings.Lease, RenewDeadline: timings.Renew, RetryPeriod: timings.Retry,
		ReleaseOnCancel: w.fleet.ReleaseOnExit,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) {
				w.Lock()
				defer w.Unlock()
				if p.working.Err() == nil {
					p.logElection("leaderelection.go:271] successfully acquired lease %s/%s")
					w.startsLeading(p)
				}
			},
			OnStoppedLeading: func() {},
		},
	}
	if w.fleet.Recovers {
		config.Recovery, config.Lock = &leaderelection.RecoveryConfig{}, recoveringLock{config.Lock, p}
	}
	p.logElection("leaderelection.go:257] attempting to acquire leader lease %s/%s...")
	w.unlocked(func() { leaderelection.RunOrDie(p.working, config) })
	if p.working.Err() != nil {
		return
	}
	if p.logElection("leaderelection.go:297] failed to renew lease %s/%s: context deadline exceeded"); p.pod.bridged {
		w.tally[bridgedLosses]++
	}
}

// recoveringLock follows the Events that client-go records as it closes and opens its write gate.
type recoveringLock struct {
	resourcelock.Interface
	process *process
}

func (l recoveringLock) RecordEvent(what string) {
	p, w := l.process, l.process.w
	w.Lock()
	defer w.Unlock()
	switch {
	case p.working.Err() != nil:
	case what == "stopped leading":
		p.logElection(`leaderelection.go:440] "Failed to renew lease" lock="%s/%s" err="context deadline exceeded"`)
		w.stopsLeading(p)
	case what == "resumed leading":
		p.logElection(`leaderelection.go:460] "Successfully recovered lease" lock="%s/%s"`)
		w.tally[recoveries]++
		w.startsLeading(p)
	}
}

func (p *process) logElection(format string) {
	if !p.w.fleet.QuietLog {
		p.logf(format, namespace, lockName)
	}
}

func (p *process) newLock() resourcelock.Interface {
	f := p.w.fleet
	client := &http.Client{Transport: link{p.w, p.pod.site(), p.alive}}
	if p.pod.bridged {
		client.Transport = loopback{p.pod, p.alive}
	}
	if f.HalfTimeout {
		client.Timeout = p.pod.timings.Renew / 2
	}
	config := restConfig(runtime.ContentTypeProtobuf)
	if f.JSON {
		config.ContentType = runtime.ContentTypeJSON
	}
	return &nodeLock{process: p, old: f.OldClient, own: p.pod.timings.Lease, Interface: &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: namespace, Name: lockName}, Client: must(coordinationclient.NewForConfigAndClient(config, client)),
		LockConfig: resourcelock.ResourceLockConfig{Identity: p.identity},
	}}
}

// nodeLock writes times by the node's clock, notes the elector's last write, and can make it behave as an old release did.
type nodeLock struct {
	resourcelock.Interface
	process   *process
	own       time.Duration
	old, read bool
	// acquired is the elector's own note of its acquisition, and acquiredOnNode how that was written.
	acquired, acquiredOnNode metav1.Time
}

func (l *nodeLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err != nil {
		return nil, nil, err
	}
	if l.read = true; l.old {
		record.LeaseDurationSeconds = int(l.own / time.Second)
	}
	return record, raw, nil
}

func (l *nodeLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

func (l *nodeLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if l.old && !l.read {
		return errors.New("an old client has no fast path")
	}
	return l.write(ctx, record, l.Interface.Update)
}

func (l *nodeLock) write(ctx context.Context, record resourcelock.LeaderElectionRecord,
	send func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	w, began := l.process.w, record.RenewTime.Time
	w.Lock()
	onNode := metav1.NewTime(began.Add(l.process.pod.node.skew))
	w.Unlock()
	if record.AcquireTime.Equal(&record.RenewTime) {
		l.acquired, l.acquiredOnNode = record.AcquireTime, onNode
	}
	if record.AcquireTime.Equal(&l.acquired) {
		record.AcquireTime = l.acquiredOnNode
	}
	record.RenewTime, l.read = onNode, false
	err := send(ctx, record)
	if err == nil && record.HolderIdentity != "" {
		w.Lock()
		defer w.Unlock()
		l.process.lastWrite = began
	}
	return err
}

package simulation

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"

	"leaseguard.io/leaseguard/test/skew"
)

// process is one run of the controller.
type process struct {
	pod      *pod
	identity string
	// stop is SIGTERM, and kill SIGKILL.
	stop, kill func()
	// lastWrite is when it began the last write that it saw succeed.
	lastWrite      time.Time
	clearedByStock bool
}

func (p *process) String() string { return p.identity + " in " + p.pod.String() }

// runProcess runs client-go's elector, and returns when the process has exited.
func (p *pod) runProcess() {
	w := p.w
	alive, kill := context.WithCancel(klog.NewContext(w.ctx, klog.Logger{}))
	working, stop := context.WithCancel(alive)
	proc := &process{pod: p, identity: p.hostname()}
	if !w.fleet.Reused {
		proc.identity += fmt.Sprintf("_%08x-0000-4000-8000-000000000000", w.random.Uint32())
	}
	proc.stop = func() { stop(); w.stopsLeading(proc) }
	proc.kill = func() { kill(); proc.stop() }
	p.process = proc

	config := leaderelection.LeaderElectionConfig{
		Lock:          proc.newLock(alive),
		LeaseDuration: w.fleet.Timings.Lease, RenewDeadline: w.fleet.Timings.Renew, RetryPeriod: w.fleet.Timings.Retry,
		ReleaseOnCancel: w.fleet.ReleaseOnExit,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) {
				w.Lock()
				defer w.Unlock()
				if working.Err() == nil {
					w.startsLeading(proc)
				}
			},
			OnStoppedLeading: func() {
				w.Lock()
				defer w.Unlock()
				if working.Err() == nil && p.bridged {
					w.BridgedLosses++
				}
				proc.kill()
			},
		},
	}
	go leaderelection.RunOrDie(working, config)
	w.unlocked(func() { <-alive.Done() })
	p.process = nil
}

func (p *process) newLock(alive context.Context) resourcelock.Interface {
	f := p.pod.w.fleet
	client := &http.Client{Transport: link{p.pod, alive}}
	if p.pod.bridged {
		client.Transport = loopback{p.pod, alive}
	}
	if f.HalfTimeout {
		client.Timeout = f.Timings.Renew / 2
	}
	config := &rest.Config{Host: "https://api.invalid", QPS: -1, ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeProtobuf}}
	if f.JSON {
		config.ContentType = runtime.ContentTypeJSON
	}
	leases, err := coordinationclient.NewForConfigAndClient(config, client)
	if err != nil {
		panic(err)
	}
	return &nodeLock{process: p, old: f.OldClient, own: f.Timings.Lease, Interface: skew.Lock{By: f.Skews[p.pod.node], Interface: &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: namespace, Name: leaseName}, Client: leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: p.identity},
	}}}
}

// nodeLock notes the elector's last write, and can make it behave as an old release did.
type nodeLock struct {
	resourcelock.Interface
	process   *process
	own       time.Duration
	old, read bool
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
	l.read = false
	err := send(ctx, record)
	if err == nil && record.HolderIdentity != "" {
		l.process.pod.w.Lock()
		defer l.process.pod.w.Unlock()
		l.process.lastWrite = record.RenewTime.Time
	}
	return err
}

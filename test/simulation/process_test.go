package simulation

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
)

// process is one run of the controller.
type process struct {
	w        *world
	pod      *pod
	identity string
	// working ends when it stops its work, and alive when it exits. In between it may release its Lease.
	working, alive context.Context
	// stop is a SIGTERM that it heeds, and kill any exit.
	stop, kill func()
	exit       *corev1.ContainerStateTerminated
	log        []logLine
	// boot is the node's boot in which it ran.
	boot int

	leading bool
	// lastWrite is when it began the last write that it saw succeed.
	lastWrite time.Time
	// lostLock says who took the lock from under it since its last write landed.
	lostLock cause
	// hasTwin means that it used the lock while another live process had its identity, or the other way round.
	hasTwin bool
}

func (p *process) String() string { return p.identity + " in " + p.pod.String() }

func (p *pod) newIdentity() string {
	switch f, random := p.w.fleet, p.w.random; {
	case f.Identity == suffixed:
		return fmt.Sprintf("%s-%010d", p.hostname(), random.Uint32())
	case f.Identity == anonymous:
		return fmt.Sprintf("%d-%d-driver", p.node.now().UnixMilli(), random.Uint32())
	case f.Identity == inherited:
		return fmt.Sprintf("id%x", p.hostname())
	case f.Identity == byHostname && f.Reused:
		return p.hostname()
	default:
		return fmt.Sprintf("%s_%08x-0000-4000-8000-000000000000", p.hostname(), random.Uint32())
	}
}

func (p *pod) startProcess() *process {
	w, status := p.w, p.containerStatus()
	proc := &process{w: w, pod: p, identity: p.newIdentity(), boot: p.node.boots}
	exit := corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", ContainerID: status.ContainerID, StartedAt: status.State.Running.StartedAt}
	alive, kill := context.WithCancel(klog.NewContext(w.ctx, klog.Logger{}))
	working, stop := context.WithCancel(alive)
	proc.alive, proc.working = alive, working
	proc.stop = func() { stop(); w.stopsLeading(proc) }
	proc.kill = func() {
		if proc.exit == nil {
			w.tracef("%s exits", proc)
			exit.FinishedAt = p.node.stamp()
			proc.exit, p.startAt = &exit, later(p.startAt, time.Now().Add(upTo(w.random, time.Second)))
		}
		kill()
		proc.stop()
	}
	w.processes = append(w.processes, proc)
	proc.logf(`main.go:90] "Starting manager"`)
	w.spawn(func() {
		defer proc.kill()
		switch w.fleet.Elector {
		case clientGo:
			proc.runClientGo()
		case fabric8:
			proc.runFabric8()
		case leaderForLife:
			proc.runLeaderForLife()
		}
	})
	return proc
}

// pause reports whether the process still works after the time.
func (p *process) pause(d time.Duration) bool {
	p.w.unlocked(func() {
		select {
		case <-time.After(d):
		case <-p.working.Done():
		}
	})
	return p.working.Err() == nil
}

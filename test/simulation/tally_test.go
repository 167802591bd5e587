package simulation

import (
	"slices"

	"leaseguard.io/leaseguard/internal/model/workload"
)

// event is something that a campaign must bring about, or it has not tested the code that it is meant to.
type event string

type tally map[event]int

const (
	localAcknowledgements event = "renewals acknowledged by the bridge"
	bridgedLosses         event = "bridged leaders that gave up"
	refusedTakeovers      event = "takeovers refused by the bridge"
	mixedHandovers        event = "handovers between a bridged and an unbridged pod"
	exitReleases          event = "releases by a candidate"
	conflicts             event = "conflicts"
	expiredWatches        event = "expired watches"
	refusedStatuses       event = "refused status writes"
	logsRead              event = "logs read"
	fences                event = "leaders fenced"
	refusedWrites         event = "writes refused to a fenced leader that had a successor"
	deposedPods           event = "pods deleted that had lost the Lease"
	unnamedReleases       event = "releases of a holder whose identity names no pod"
	recoveries            event = "leaders that stopped and resumed"
	standbyRepairs        event = "repairs by the operator's standby"
)

// A repair is named for what had really become of the holder, whatever the operator concluded.
const (
	released event = "releases after "
	deleted  event = "deletes after "

	containerExit event = "a container's exit"
	podEnd        event = "a pod's end"
	eviction      event = "an eviction"
	forcedDelete  event = "a force delete"
	reboot        event = "a reboot"
	taint         event = "an out-of-service taint"
	fencing       event = "fencing"
	expiry        event = "the lease ran out"
)

var expectedEvents = []event{
	localAcknowledgements, bridgedLosses, refusedTakeovers, mixedHandovers, exitReleases, conflicts, expiredWatches, refusedStatuses, logsRead,
	fences, refusedWrites, standbyRepairs, unnamedReleases, recoveries, released + fencing, released + expiry,
	released + containerExit, released + podEnd, released + eviction, released + forcedDelete, released + reboot, released + taint,
	deleted + podEnd, deleted + eviction, deleted + forcedDelete, deleted + reboot, deleted + taint,
}

func (w *world) repairOf(holder string) event {
	repair := released
	if w.fleet.Elector == leaderForLife {
		repair = deleted
	}
	for _, p := range slices.Backward(w.processes) {
		if p.identity == holder && (p.alive.Err() != nil || p.pod.stored() == nil) {
			return repair + p.fate()
		}
	}
	return repair + "no death"
}

func (p *process) fate() event {
	node := p.pod.node
	switch stored := p.pod.stored(); {
	case p.pod.fenced:
		return fencing
	case node.off && outOfService(node.object()):
		return taint
	case stored != nil && !workload.Terminal(stored):
		return containerExit
	case p.pod.evicted && workload.Terminal(p.pod.object):
		return eviction
	case stored != nil || p.pod.deletedByKubelet:
		return podEnd
	case p.boot != node.boots:
		return reboot
	}
	return forcedDelete
}

package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// cause is what let two processes lead.
type cause string

const (
	byOperator cause = "the operator"
	// unexplained is held against LeaseGuard, as the bridge may be to blame.
	unexplained cause = "nothing else"

	// byFencing leaves a process that believes that it leads. That is harmless as long as none of its writes is accepted.
	byFencing cause = "fencing"

	byGarbageCollector cause = "the garbage collector"
	byCandidate        cause = "a candidate without the bridge"
	byTwin             cause = "two live processes with one identity"
)

// outcome is what the checker saw, on the one true clock.
type outcome struct {
	// overlaps are the times that two led and LeaseGuard is to blame.
	overlaps []string
	// otherOverlaps would have happened without LeaseGuard.
	otherOverlaps map[cause]int
	// wrongWrites took the lock or the pod from a process that led, whether or not another then did, or are a fenced leader's.
	wrongWrites []string
	terms       []term
	leading     int
	tally       tally
	trace       []string
}

// term is a time in which a process led. To is zero while it lasts.
type term struct {
	process  *process
	from, to time.Duration
}

func (o outcome) String() string { return strings.Join(o.trace, "\n") }

func (o outcome) violations() []string { return slices.Concat(o.wrongWrites, o.overlaps) }

func (w *world) leaders() []*process {
	return slices.DeleteFunc(slices.Clone(w.processes), func(p *process) bool { return !p.leading })
}

// named returns the live processes with an identity.
func (w *world) named(identity string) []*process {
	return slices.DeleteFunc(slices.Clone(w.processes), func(p *process) bool { return p.identity != identity || p.alive.Err() != nil })
}

func (w *world) startsLeading(p *process) {
	if p.leading || p.working.Err() != nil {
		return
	}
	w.tracef("%s leads", p)
	w.noteTwins(p.identity)
	// It leads on an answer that was under way when the operator wrote.
	if p.lostLock == byOperator {
		w.wrongWrite(p)
	}
	for _, other := range w.leaders() {
		switch why := causeOfOverlap(p, other); why {
		case byOperator, unexplained:
			w.overlaps = append(w.overlaps, fmt.Sprintf("at %s, %s began to lead beside %s, because of %s", w.elapsed(), p, other, why))
		case byFencing:
		default:
			w.otherOverlaps[why]++
		}
	}
	if n := len(w.terms); n > 0 && w.terms[n-1].process.pod.bridged != p.pod.bridged {
		w.tally[mixedHandovers]++
	}
	p.leading, w.terms = true, append(w.terms, term{process: p, from: w.elapsed()})
	if w.fleet.kubernetesOnly() {
		w.spawn(p.work)
	}
}

func (w *world) stopsLeading(p *process) {
	for i, t := range w.terms {
		if t.process == p && t.to == 0 {
			w.tracef("%s stops leading", p)
			p.leading, w.terms[i].to = false, w.elapsed()
		}
	}
}

func causeOfOverlap(a, b *process) cause {
	switch {
	case a.lostLock == byOperator || b.lostLock == byOperator:
		return byOperator
	case a.lostLock == byFencing || b.lostLock == byFencing:
		return byFencing
	case a.hasTwin || b.hasTwin:
		return byTwin
	case a.outlivedOwnLease() || b.outlivedOwnLease():
		return byCandidate
	}
	return cmp.Or(a.lostLock, b.lostLock, unexplained)
}

// outlivedOwnLease is true of client-go that leads past the duration that it wrote itself, since its release hangs
// or its acquisition is answered late. Standbys compare whole seconds, which costs up to one.
func (p *process) outlivedOwnLease() bool {
	return p.w.fleet.Elector == clientGo && !p.pod.bridged && time.Since(p.lastWrite) > p.pod.timings.Lease-time.Second
}

func (w *world) noteTwins(identity string) {
	if twins := w.named(identity); len(twins) > 1 {
		for _, p := range twins {
			p.hasTwin = true
		}
	}
}

// claimed is called as a pod's write that names a holder lands.
func (w *world) claimed(identity string, author *pod) {
	w.noteTwins(identity)
	for _, p := range w.named(identity) {
		if p.pod == author {
			p.lostLock = ""
		}
	}
}

// leaseWrites is what has really been written to the Lease.
type leaseWrites struct {
	// leaseAuthor made the last write, at leaseWritten.
	leaseAuthor  *pod
	leaseWritten time.Time
	// longestSilence is the longest time between two writes of the present holder.
	longestSilence time.Duration
}

func (w *world) noteLeaseWrite(before, after string, author *pod) {
	if w.longestSilence = max(w.longestSilence, time.Since(w.leaseWritten)); before != after {
		w.longestSilence = 0
	}
	w.leaseAuthor, w.leaseWritten = author, time.Now()
}

func (w *world) leaseRanOut() bool {
	return time.Since(w.leaseWritten) >= time.Duration(*w.server.lease().Spec.LeaseDurationSeconds)*time.Second
}

// checkLeaseWrite is called as an update of the Lease lands, with a nil author for the operator.
func (w *world) checkLeaseWrite(before, after string, author *pod) {
	switch {
	case before == after || before == "":
	case author == nil && w.leaseRanOut():
		// Any standby could have taken it by now, so an overlap is blamed as after a takeover.
		w.tracef("the operator releases the Lease of %s, which has run out", before)
		w.tally[released+expiry]++
		w.checkTakeover(before)
	case author == nil:
		w.checkRemoval(before, byOperator)
	case after == "" && author.bridged:
		w.tally[exitReleases]++
		w.checkBridgedRelease(before, author)
	case after == "":
		// After a failed renewal, client-go clears the Lease while it still works, even another's.
		w.tally[exitReleases]++
		w.checkRemoval(before, byCandidate)
	case !author.bridged:
		w.checkTakeover(before)
	}
	if after != "" {
		w.claimed(after, author)
	}
}

// checkTakeover excuses an overlap in which no bridge is involved. A wrong clock can make fabric8 take a live holder's Lease,
// and client-go overlook a renewal.
func (w *world) checkTakeover(holder string) {
	if !slices.ContainsFunc(w.named(holder), func(p *process) bool { return p.pod.bridged }) {
		w.checkRemoval(holder, byCandidate)
	}
}

// checkBridgedRelease holds the bridge to passing on no release of a leader's Lease, but for a twin's, which it cannot tell from its own.
func (w *world) checkBridgedRelease(holder string, author *pod) {
	w.tracef("%s releases the Lease of %s", author, holder)
	for _, p := range w.named(holder) {
		if p.leading && !p.hasTwin {
			w.wrongWrite(p)
		}
	}
}

// checkRemoval is called as a lock is deleted, or stops naming its holder.
func (w *world) checkRemoval(holder string, by cause) {
	w.tracef("%s takes the lock from %s", by, holder)
	if by == byOperator {
		w.tally[w.repairOf(holder)]++
		if w.fleet.Identity == anonymous || w.fleet.Identity == inherited {
			w.tally[unnamedReleases]++
		}
	}
	for _, p := range w.named(holder) {
		// A leader that had lost an earlier lock does not hold this one.
		if p.leading && p.lostLock != "" {
			continue
		}
		if p.lostLock = by; by == byOperator && w.fleet.kubernetesOnly() && p.pod.stored() == nil {
			p.lostLock = byFencing
		}
		if p.leading && p.lostLock == byOperator {
			w.wrongWrite(p)
		}
	}
}

func (w *world) wrongWrite(p *process) {
	w.wrongWrites = append(w.wrongWrites, fmt.Sprintf("at %s, LeaseGuard had taken the lock from %s, which led %s", w.elapsed(), p, p.circumstance()))
}

// circumstance is what may have made a leader look dead.
type circumstance string

const (
	asNamesake       circumstance = "from outside the workload"
	afterClockStep   circumstance = "on a clock that was stepped back"
	withoutKubelet   circumstance = "without an object, while its kubelet was stopped"
	onCutOffNode     circumstance = "without an object, on a node that was cut off"
	onReturnedNode   circumstance = "without an object, on a node that had just returned"
	inGracePeriod    circumstance = "without an object, in its grace period"
	withNothingAmiss circumstance = "in a pod that exists"

	withValidToken  circumstance = "with a token that an API server still accepted"
	withSideEffects circumstance = "with side effects outside the cluster"
	withinDeadline  circumstance = "within its own renew deadline"
)

func (p *process) circumstance() circumstance {
	switch n, exists := p.pod.node, p.pod.stored() != nil; {
	case p.pod.object.Namespace != namespace:
		return asNamesake
	case exists && p.pod.clockSteppedBack:
		return afterClockStep
	case exists:
		return withNothingAmiss
	case !n.kubeletRuns():
		return withoutKubelet
	case !p.w.reachable(site{node: n}):
		return onCutOffNode
	case !n.watchBroke.IsZero():
		return onReturnedNode
	}
	return inGracePeriod
}

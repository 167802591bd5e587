package simulation

import (
	"fmt"
	"strings"
	"time"
)

// outcome is what the checker saw, on the one true clock.
type outcome struct {
	// overlaps are the times that two led and LeaseGuard may be to blame.
	overlaps []string
	// stockOverlaps are those that a pod without the bridge brought about by itself.
	stockOverlaps []string
	// wrongReleases took the Lease from a process that led, whether or not another then did.
	wrongReleases []string
	terms         []term
	leading       int
	tally
	trace []string
}

// tally shows that a run reached the code that it is meant to test.
type tally struct {
	LocalAcknowledgements, BridgedLosses, RefusedTakeovers, Releases, ExitReleases, Conflicts, MixedHandovers int
}

func (t *tally) add(other tally) {
	t.LocalAcknowledgements += other.LocalAcknowledgements
	t.BridgedLosses += other.BridgedLosses
	t.RefusedTakeovers += other.RefusedTakeovers
	t.Releases += other.Releases
	t.ExitReleases += other.ExitReleases
	t.Conflicts += other.Conflicts
	t.MixedHandovers += other.MixedHandovers
}

// term is a time in which a process led. To is zero while it lasts.
type term struct {
	process  *process
	from, to time.Duration
}

func (o outcome) String() string { return strings.Join(o.trace, "\n") }

func (w *world) leaders() (leaders []*process) {
	for _, t := range w.terms {
		if t.to == 0 {
			leaders = append(leaders, t.process)
		}
	}
	return leaders
}

func (w *world) startsLeading(p *process) {
	w.tracef("%s leads", p)
	for _, other := range w.leaders() {
		overlap := fmt.Sprintf("at %s, %s began to lead beside %s", w.elapsed(), p, other)
		if p.undoneByStock() || other.undoneByStock() {
			w.stockOverlaps = append(w.stockOverlaps, overlap)
		} else {
			w.overlaps = append(w.overlaps, overlap)
		}
	}
	if n := len(w.terms); n > 0 && w.terms[n-1].process.pod.bridged != p.pod.bridged {
		w.MixedHandovers++
	}
	w.terms = append(w.terms, term{process: p, from: w.elapsed()})
}

func (w *world) stopsLeading(p *process) {
	for i, t := range w.terms {
		if t.process == p && t.to == 0 {
			w.tracef("%s stops leading", p)
			w.terms[i].to = w.elapsed()
		}
	}
}

// undoneByStock names the two ways in which client-go overlaps with nothing else in the cluster. It leads past
// the duration that it wrote itself, since its release hangs or its acquisition is answered late; and after a failed
// renewal it clears the Lease while it still works, even another's. Standbys compare whole seconds, which costs up to one.
func (p *process) undoneByStock() bool {
	return p.clearedByStock || !p.pod.bridged && time.Since(p.lastWrite) > p.pod.w.fleet.Timings.Lease-time.Second
}

// checkRelease is called as a write empties the Lease, with a nil author for the operator.
func (w *world) checkRelease(holder string, author *pod) {
	if author == nil {
		w.Releases++
	} else {
		w.ExitReleases++
	}
	w.tracef("the Lease of %s is released by %s", holder, author)
	for _, p := range w.pods {
		switch {
		case p.process == nil || p.process.identity != holder:
		case author != nil && !author.bridged:
			p.process.clearedByStock = p.process.clearedByStock || p != author || p.leads()
		case p.leads():
			w.wrongReleases = append(w.wrongReleases, fmt.Sprintf("at %s, the Lease was taken from %s", w.elapsed(), p.process))
		}
	}
}

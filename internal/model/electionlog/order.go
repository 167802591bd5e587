package electionlog

import "slices"

const (
	// maxHeldEvents bounds the election lines that are held back until the order of a file is known,
	// and so those that are read of one that runs from new to old.
	maxHeldEvents  = 5000
	maxHeldSources = 1000
)

// orderer hands a file's events to the reader from old to new, whichever way the file runs.
type orderer struct {
	reader *reader
	// start counts the entries of earlier files.
	start int

	held []heldEvent
	// extents say how far each source's lines go on beyond its events.
	extents map[string]*extent
	// forwards is by how many steps the timestamps have gone up more often than down.
	forwards int
	// streaming says that the file has turned out to run from old to new.
	streaming bool
}

type heldEvent struct {
	event
	source string
	at     position
}

type extent struct{ first, last position }

// add takes every entry, also one with no event.
func (o *orderer) add(e *entry, happened *event) {
	r := o.reader
	if o.streaming {
		r.take(e, happened)
		return
	}
	at := r.position(e)
	o.extend(e.source, at)
	switch {
	case happened.kind == unrelated:
	case len(o.held) < maxHeldEvents:
		o.held = append(o.held, heldEvent{event: *happened, source: string(e.source), at: at})
	case o.newestFirst():
		r.summary.OldestUnread = true
	default:
		o.release()
		r.take(e, happened)
	}
}

func (o *orderer) extend(source []byte, at position) {
	known := o.extents[string(source)]
	switch {
	case known == nil && len(o.extents) < maxHeldSources:
		o.extents[string(source)] = &extent{first: at, last: at}
	case known == nil:
	case known.first.time.period == 0:
		if known.last = at; at.time.period != 0 {
			known.first = at
		}
	case at.time.period != 0:
		o.forwards += at.time.compare(known.last.time)
		known.last = at
	}
}

func (o *orderer) newestFirst() bool {
	if o.forwards != 0 {
		return o.forwards < 0
	}
	// Where times do not tell, a log that starts with a loss and goes on to its cause runs backwards.
	return len(o.held) > 1 && o.held[1].leadsTo(&o.held[0]) && o.held[0].kind >= renewalFailed
}

func (o *orderer) release() {
	r := o.reader
	reversed := o.newestFirst()
	if reversed {
		o.reverse()
	}
	for i := range o.held {
		h := &o.held[i]
		r.apply([]byte(h.source), &h.event, h.at)
	}
	for source, lines := range o.extents {
		if p := r.find([]byte(source)); p != nil && lines.last.entry > p.now.entry {
			p.carryOn(lines.last)
		}
	}
	o.held, o.extents, o.streaming = nil, nil, true
}

func (o *orderer) reverse() {
	mirrored := func(at position) position {
		return position{entry: o.start + o.reader.entries + 1 - at.entry, time: at.time}
	}
	for _, lines := range o.extents {
		lines.last = mirrored(lines.first)
	}
	slices.Reverse(o.held)
	for i := range o.held {
		o.held[i].at = mirrored(o.held[i].at)
		// An export may keep the lines of one instant in their own order, which has just been reversed.
		for j := i; j > 0 && o.held[j].precedesAtOnce(&o.held[j-1]); j-- {
			o.held[j].event, o.held[j-1].event = o.held[j-1].event, o.held[j].event
		}
	}
}

// stepsOfLoss are in the order in which an elector logs them.
var stepsOfLoss = []eventKind{failed, deadlineSpent, renewalFailed, exited}

func (h *heldEvent) leadsTo(other *heldEvent) bool {
	step := slices.Index(stepsOfLoss, h.kind)
	return step >= 0 && step < slices.Index(stepsOfLoss, other.kind) && h.source == other.source
}

func (h *heldEvent) precedesAtOnce(other *heldEvent) bool {
	return h.leadsTo(other) && h.at.time.period != 0 && h.at.time == other.at.time
}

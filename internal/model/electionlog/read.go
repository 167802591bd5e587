package electionlog

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"leaseguard.io/leaseguard/internal/model/safetext"
)

// maxProcesses bounds how many pods of an interleaved log are followed at once.
const maxProcesses = 64

// Read streams a log as a container wrote it. With locks ("namespace/name") given, lines that name another lock are ignored.
// On a read error, the summary covers what came before it.
func Read(r io.Reader, locks ...string) (Summary, error) {
	log := reader{}
	for _, name := range locks {
		log.wanted = append(log.wanted, lockFromKey(name))
	}
	return log.read(r, func(e *entry) { log.observe(e) })
}

func (r *reader) read(log io.Reader, emit func(*entry)) (Summary, error) {
	entries := assembler{matcher: wording(), emit: emit, opens: reportsFailedCall}
	err := eachLine(log, nil, entries.add)
	entries.finish()
	if err != nil {
		err = fmt.Errorf("reading the log: %w", err)
	}
	return r.summarize(), err
}

// reader hands each entry to the process that wrote it.
type reader struct {
	wanted  []lockName
	named   []lockName
	entries int
	// input numbers the file that is being read.
	input     int
	processes []*process
	// latest wrote the last election line.
	latest  *process
	history history
	summary Summary
}

func (r *reader) observe(e *entry) event {
	r.entries++
	happened := r.parse(e)
	// Taking an event completes its lock from earlier lines.
	asWritten := happened
	r.take(e, &happened)
	return asWritten
}

func (r *reader) take(e *entry, happened *event) {
	if happened.kind != unrelated && r.wants(happened.lock) {
		r.apply(e.source, happened, r.position(e))
	} else if p := r.find(e.source); p != nil && p.undecided() {
		p.carryOn(r.position(e))
	}
}

// parse returns what a known elector says in an entry.
func (r *reader) parse(e *entry) event {
	if e.has(rejectsCredentials) && bytes.Contains(e.text, []byte("x509: ")) {
		r.summary.RejectedCertificate = excerpt(e.text, e.spans[rejectsCredentials].start)
	}
	if !e.hasAny(messageTerms) {
		return event{}
	}
	return parseEvent(e)
}

func (r *reader) apply(source []byte, happened *event, at position) {
	p := r.find(source)
	if p == nil {
		p = r.follow(source, happened, at)
	}
	p.apply(happened, at)
	r.count(happened, p)
}

func (r *reader) count(happened *event, p *process) {
	if happened.kind == stopping || happened.origin != Elector {
		return
	}
	r.latest = p
	r.summary.Lines++
	r.summary.ForLife = r.summary.ForLife || happened.terms&forLifeTerms != 0
	if lock := happened.lock; lock.complete() && len(r.named) < maxStreaks && !slices.Contains(r.named, lock) {
		r.named = append(r.named, lock)
	}
	r.summary.Acquired = r.summary.Acquired || happened.provesLeading()
	r.summary.HonorsRecord = r.summary.HonorsRecord || happened.honorsRecord
}

func (r *reader) position(e *entry) position {
	return position{entry: r.entries, time: timeIn(e.text, e.body)}
}

func (r *reader) wants(lock lockName) bool {
	return len(r.wanted) == 0 || slices.ContainsFunc(r.wanted, lock.mayBe)
}

func (r *reader) find(source []byte) *process {
	for _, p := range r.processes {
		if p.input == r.input && p.source == string(source) {
			return p
		}
	}
	return nil
}

func (r *reader) follow(source []byte, first *event, at position) *process {
	for _, p := range r.processes {
		if p.source == string(source) && p.goesOnWith(first, at) {
			p.input = r.input
			return p
		}
	}
	if len(r.processes) == maxProcesses {
		r.finish(r.processes[0])
		r.processes = slices.Delete(r.processes, 0, 1)
	}
	p := &process{source: string(source), input: r.input, history: &r.history}
	r.processes = append(r.processes, p)
	return p
}

func (r *reader) finish(p *process) {
	p.finish()
	r.summary.Unfamiliar = r.summary.Unfamiliar || p.guesses.mentioned && !p.familiar
}

func (r *reader) summarize() Summary {
	for _, p := range r.processes {
		r.finish(p)
	}
	if r.latest != nil {
		r.latest.describe(&r.summary)
	}
	for _, lock := range r.named {
		if path := lock.validated().String(); path != "" {
			r.summary.Locks = append(r.summary.Locks, path)
		}
	}
	r.summary.RejectedCertificate = safetext.Line(r.summary.RejectedCertificate, maxEvidenceBytes)
	r.summary.Incidents = r.history.incidents()
	return r.summary
}

package electionlog

import (
	"fmt"
	"io"
	"slices"
)

// maxProcesses bounds how many pods of an interleaved log are followed at once.
const maxProcesses = 64

// Read streams r. With locks ("namespace/name") given, lines that name another lock are ignored.
// On a read error, the summary covers what came before it.
func Read(r io.Reader, locks ...string) (Summary, error) {
	log := reader{}
	for _, name := range locks {
		log.wanted = append(log.wanted, lockFromKey(name))
	}
	entries := assembler{matcher: wording(), emit: log.observe}
	err := eachLine(r, entries.add)
	entries.finish()
	if err != nil {
		err = fmt.Errorf("reading the log: %w", err)
	}
	return log.summarize(), err
}

// reader hands each entry to the process that wrote it.
type reader struct {
	wanted    []lockName
	named     []lockName
	entries   int
	processes []*process
	// latest wrote the last election line.
	latest  *process
	history history
	summary Summary
}

func (r *reader) observe(e *entry) {
	r.entries++
	p := r.find(e.source)
	if e.hasAny(messageTerms) {
		if happened := parseEvent(e); happened.kind != unrelated && r.wants(happened.lock) {
			if p == nil {
				p = r.follow(e.source)
			}
			p.apply(&happened, r.position(e))
			r.count(&happened, p)
			return
		}
	}
	if p != nil && len(p.open) > 0 {
		p.carryOn(r.position(e))
	}
}

func (r *reader) count(happened *event, p *process) {
	if happened.kind == stopping {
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
	return position{entry: r.entries, time: timestampOf(e)}
}

func (r *reader) wants(lock lockName) bool {
	return len(r.wanted) == 0 || slices.ContainsFunc(r.wanted, lock.mayBe)
}

func (r *reader) find(source []byte) *process {
	for _, p := range r.processes {
		if p.source == string(source) {
			return p
		}
	}
	return nil
}

func (r *reader) follow(source []byte) *process {
	if len(r.processes) == maxProcesses {
		r.processes[0].finish()
		r.processes = slices.Delete(r.processes, 0, 1)
	}
	p := &process{source: string(source), history: &r.history}
	r.processes = append(r.processes, p)
	return p
}

func (r *reader) summarize() Summary {
	for _, p := range r.processes {
		p.finish()
	}
	if r.latest != nil {
		r.latest.describe(&r.summary)
	}
	for _, lock := range r.named {
		if path := lock.validated().String(); path != "" {
			r.summary.Locks = append(r.summary.Locks, path)
		}
	}
	r.summary.Incidents = r.history.incidents()
	return r.summary
}

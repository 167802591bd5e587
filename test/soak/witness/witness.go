// Package witness collects from each candidate when it leads. The reports bypass the API server and the kubelet,
// so they survive every fault, and all their times are from the machine's one clock.
package witness

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	// Variable names the environment variable that tells a candidate where to report.
	Variable = "WITNESS"
	// beat is the time between a leader's reports, and so the most by which a killed leader's term is cut short.
	beat = 100 * time.Millisecond
)

// Term is a time in which one process certainly led.
type Term struct {
	// Lock is the lock, as namespace/name.
	Lock     string
	Pod      string
	Identity string
	Bridged  bool
	From, To time.Time
	// Lost means that the process gave up after failed renewals.
	Lost bool
	// Over means that the process has stopped leading, or is gone.
	Over bool
}

func (t Term) String() string {
	const clock = "15:04:05.000"
	return fmt.Sprintf("%s (bridged: %t) from %s to %s", t.Identity, t.Bridged, t.From.Format(clock), t.To.Format(clock))
}

// Report tells the witness of a term that begins now and lasts as long as leading does. The term counts as
// lost unless life has ended too.
func Report(life, leading context.Context, conn net.Conn, term Term) error {
	term.From = time.Now()
	term.To = term.From
	for encoder := json.NewEncoder(conn); ; {
		if err := encoder.Encode(term); err != nil || term.Over {
			return err
		}
		select {
		case <-leading.Done():
		case <-time.After(beat):
		}
		// The time is taken first, so that a process that was held up claims no more than it led.
		if now := time.Now(); leading.Err() == nil {
			term.To = now
		} else {
			term.Over, term.Lost = true, life.Err() == nil
		}
	}
}

// Witness keeps the latest report of each process.
type Witness struct {
	mu    sync.Mutex
	terms []Term
}

// Serve takes reports until the listener is closed.
func (w *Witness) Serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go w.follow(conn)
	}
}

func (w *Witness) follow(conn net.Conn) {
	defer conn.Close()
	decoder := json.NewDecoder(conn)
	var term Term
	if decoder.Decode(&term) != nil {
		return // It never led.
	}
	w.mu.Lock()
	index := len(w.terms)
	w.terms = append(w.terms, term)
	w.mu.Unlock()
	for !term.Over {
		if decoder.Decode(&term) != nil {
			term.Over = true
		}
		w.mu.Lock()
		w.terms[index] = term
		w.mu.Unlock()
	}
}

// Terms returns every term so far, in the order in which they began.
func (w *Witness) Terms() []Term {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(w.terms), func(a, b Term) int { return a.From.Compare(b.From) })
}

// Latest returns the last term on a lock. One that was never held has a term that is over.
func (w *Witness) Latest(lock string) Term {
	for _, term := range slices.Backward(w.Terms()) {
		if term.Lock == lock {
			return term
		}
	}
	return Term{Lock: lock, Over: true}
}

// Package witness collects from each candidate when it leads. The reports bypass the API server, the kubelet and the
// network between nodes, so they survive every fault, and all their times are from the machine's one clock.
package witness

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	// AddressVariable gives a candidate its own node's address and [Witness.Port].
	AddressVariable = "WITNESS_ADDRESS"
	// Every native node relays relayPort to socketName. A hostPath would be simpler, but LeaseGuard fences no pod that has one.
	relayPort  = 7070
	socketName = "witness.sock"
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

// Dial connects a candidate to the witness, through its own node.
func Dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", os.Getenv(AddressVariable))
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
	// Port is where each node takes its own pods' reports.
	Port int

	listener net.Listener
	mu       sync.Mutex
	terms    []Term
}

// Start takes the reports of one cluster's candidates, until [Witness.Close].
func Start(ctx context.Context, clusterDir string) (*Witness, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", filepath.Join(clusterDir, socketName))
	if err != nil {
		return nil, err
	}
	w := &Witness{Port: relayPort, listener: listener}
	go w.serve()
	return w, nil
}

// Close turns new candidates away.
func (w *Witness) Close() error { return w.listener.Close() }

func (w *Witness) serve() {
	for {
		conn, err := w.listener.Accept()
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

// TermsOn returns the terms on one lock, in the order in which they began.
func (w *Witness) TermsOn(lock string) []Term {
	return slices.DeleteFunc(w.Terms(), func(term Term) bool { return term.Lock != lock })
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

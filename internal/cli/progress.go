package cli

import (
	"fmt"
	"io"
	"sync"

	"k8s.io/cli-runtime/pkg/printers"
)

// progress is one line on a terminal that is rewritten, and nothing anywhere else.
type progress struct {
	mu  sync.Mutex
	out io.Writer
}

func newProgress(out io.Writer) *progress {
	if !printers.IsTerminal(out) {
		out = io.Discard
	}
	return &progress{out: out}
}

// show replaces the line. Empty text removes it.
func (p *progress) show(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.out, "\r%-50s\r", text)
}

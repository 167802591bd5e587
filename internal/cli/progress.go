package cli

import (
	"fmt"
	"io"
	"sync"

	"k8s.io/cli-runtime/pkg/printers"

	"leaseguard.io/leaseguard/internal/model/safetext"
)

// progress is one line on a terminal that is rewritten.
type progress struct {
	mu       sync.Mutex
	out      io.Writer
	terminal bool
	last     string
}

func newProgress(out io.Writer) *progress {
	return &progress{out: out, terminal: printers.IsTerminal(out)}
}

// show replaces the line, and writes nothing to a pipe or a file. Empty text removes it.
func (p *progress) show(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal {
		fmt.Fprintf(p.out, "\r%-*s\r", len(p.last), text)
	}
	p.last = text
}

// step is show for a wait that is long enough for a CI log to need a line at each change.
func (p *progress) step(text string) {
	const fitsALine = 79
	if p.terminal {
		p.show(safetext.Line(text, fitsALine))
		return
	}
	if text != p.last {
		fmt.Fprint(p.out, safeLines(text, ""))
	}
	p.show(text)
}

// note prints text that stays, above the line.
func (p *progress) note(text string) {
	line := p.last
	p.show("")
	fmt.Fprint(p.out, safeLines(text, ""))
	p.show(line)
}

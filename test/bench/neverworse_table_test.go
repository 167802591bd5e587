//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"leaseguard.io/leaseguard/test/fleet"
)

// precision is the time between a leader's reports to the witness.
const precision = 100 * time.Millisecond

type cell struct {
	entrant
	time time.Duration
}

// goal judges a guarded cell, given the time of the twin with the same identity.
type goal struct {
	text string
	met  func(c cell, twin time.Duration) bool
}

var (
	thirdOfTwin    = goal{"twin / 3", func(c cell, twin time.Duration) bool { return c.time <= twin/3 }}
	fifthOfTwin    = goal{"twin / 5", func(c cell, twin time.Duration) bool { return c.time <= twin/5 }}
	noMoreThanTwin = goal{"twin", func(c cell, twin time.Duration) bool { return c.time <= twin }}
	twinPlusTen    = goal{"twin + 10", func(c cell, twin time.Duration) bool { return c.time <= twin+10*time.Second }}
	tenSeconds     = goal{"10", func(c cell, _ time.Duration) bool { return c.time <= 10*time.Second }}
	// leaseOnce allows for two polls of the standby: one to see the last renewal, and one to take over.
	leaseOnce = goal{"its lease + 10", func(c cell, _ time.Duration) bool {
		if c.variant == fleet.Unstretched {
			return c.time <= stockElection.LeaseDuration+10*time.Second
		}
		return c.time <= stretchedLease+10*time.Second
	}}
)

// table is Markdown, as docs/performance.md has it.
type table struct {
	mu         sync.Mutex
	rows       []string
	met, cells int
	// twins has the twins' times of each event, by whether the identity is bare.
	twins map[string]map[bool]time.Duration
}

// add returns the new row.
func (t *table) add(event string, g goal, cells []cell) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	undisturbed, _, isDisturbed := strings.Cut(event, disturbed)
	if !isDisturbed {
		t.twins[event] = map[bool]time.Duration{}
	}
	twins, columns := t.twins[undisturbed], map[fleet.Variant][]string{}
	for _, c := range cells {
		c.time = c.time.Round(precision)
		text := fmt.Sprintf("%.1f", c.time.Seconds())
		switch {
		case c.variant == fleet.Twin:
			twins[c.bare] = c.time
		case g.met(c, twins[c.bare]):
			t.met, t.cells, text = t.met+1, t.cells+1, text+" met"
		default:
			t.cells, text = t.cells+1, "**"+text+" missed**"
		}
		columns[c.variant] = append(columns[c.variant], text)
	}
	row := fmt.Sprintf("| %s | %s |", event, g.text)
	for _, variant := range variants {
		row += " " + strings.Join(columns[variant], " / ") + " |"
	}
	t.rows = append(t.rows, row)
	return row
}

func (t *table) String() string {
	return fmt.Sprintf("| Event | Goal: at most | Twin | Unstretched | Stretched | Bridged |\n|---|---|---|---|---|---|\n%s\n%d of %d goals met",
		strings.Join(slices.Sorted(slices.Values(t.rows)), "\n"), t.met, t.cells)
}

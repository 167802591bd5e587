package witness

import (
	"fmt"
	"time"
)

// Overlap is two processes that led on one lock at the same time.
type Overlap struct{ Earlier, Later Term }

// Length is how long both led.
func (o Overlap) Length() time.Duration {
	return min(o.Earlier.To.Sub(o.Later.From), o.Later.To.Sub(o.Later.From))
}

func (o Overlap) String() string {
	return fmt.Sprintf("%s had two leaders for %s: %s, and %s", o.Earlier.Lock, o.Length().Round(time.Millisecond), o.Earlier, o.Later)
}

// Overlaps returns each term that began before an earlier one on its lock had ended. The terms must be in the order of [Witness.Terms].
func Overlaps(terms []Term) (overlaps []Overlap) {
	// furthest is the term on each lock that ends last so far.
	furthest := map[string]Term{}
	for _, term := range terms {
		earlier, succeeds := furthest[term.Lock]
		if succeeds && !term.From.After(earlier.To) {
			overlaps = append(overlaps, Overlap{earlier, term})
		}
		if term.To.After(earlier.To) {
			furthest[term.Lock] = term
		}
	}
	return overlaps
}

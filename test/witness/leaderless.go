package witness

import "time"

// Leaderless adds up the time without a leader, from since to the start of the last term.
// The terms must be on one lock, in the order of [Witness.Terms].
func Leaderless(terms []Term, since time.Time) (total time.Duration) {
	for _, term := range terms {
		total += max(term.From.Sub(since), 0)
		if term.To.After(since) {
			since = term.To
		}
	}
	return total
}

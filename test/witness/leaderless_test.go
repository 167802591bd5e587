package witness

import (
	"testing"
	"time"
)

func TestLeaderlessAddsUpTheGapsAfterAGivenTime(t *testing.T) {
	term := func(from, to int64) Term { return Term{From: time.Unix(from, 0), To: time.Unix(to, 0)} }
	terms := []Term{term(0, 10), term(13, 30), term(15, 20), term(35, 40)}
	for since, want := range map[int64]time.Duration{5: 8 * time.Second, 12: 6 * time.Second, 36: 0} {
		if got := Leaderless(terms, time.Unix(since, 0)); got != want {
			t.Errorf("since second %d: got %s, want %s", since, got, want)
		}
	}
}

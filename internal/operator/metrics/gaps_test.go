package metrics

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/internal/model/lock"
)

func TestLongestGapRemembersWhatAScrapeWouldMiss(t *testing.T) {
	now := time.Now()
	gap := func(ago, length time.Duration) lock.Silence {
		return lock.Silence{From: now.Add(-ago - length), To: now.Add(-ago)}
	}
	unwatched := gap(time.Second, time.Hour)
	unwatched.Unwatched = true
	for wanted, history := range map[time.Duration]lock.History{
		2 * time.Second:  {Changed: now, Period: 2 * time.Second, Silences: []lock.Silence{gap(gapMemory+time.Second, time.Minute), unwatched}},
		9 * time.Second:  {Changed: now, Silences: []lock.Silence{gap(time.Minute, 9*time.Second), gap(time.Second, 6*time.Second)}},
		40 * time.Second: {Changed: now.Add(-40 * time.Second), Silences: []lock.Silence{gap(time.Minute, 9*time.Second)}},
	} {
		NewWithT(t).Expect(longestGapIn(history, now)).To(Equal(wanted))
	}
}

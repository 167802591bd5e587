package simulation

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	schedules   = flag.Uint64("schedules", 200, "how many seeded schedules to run")
	firstSeed   = flag.Uint64("seed", 1, "the first schedule's seed")
	maxFailures = flag.Int("failures", 1, "how many failing schedules end a campaign")
)

// campaign runs the seeded schedules that prepare accepts, on every core. It hands each outcome to judge, one at a time, until that returns false.
func campaign(t *testing.T, prepare func(*fleet) bool, judge func(schedule, outcome) bool) {
	var started atomic.Uint64
	var judging sync.Mutex
	var workers sync.WaitGroup
	for worker := range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			t.Run(fmt.Sprint("worker", worker), func(t *testing.T) {
				for n := started.Add(1); n <= *schedules; n = started.Add(1) {
					s := seeded(*firstSeed + n - 1)
					if !prepare(&s.Fleet) {
						continue
					}
					result := simulate(t, s)
					judging.Lock()
					if !judge(s, result) {
						started.Store(*schedules)
					}
					judging.Unlock()
				}
			})
		})
	}
	workers.Wait()
}

func TestCampaignNeverCausesTwoLeaders(t *testing.T) {
	total, otherOverlaps := tally{}, map[cause]int{}
	var faults, terms, failures int
	campaign(t, func(*fleet) bool { return true }, func(s schedule, result outcome) bool {
		if violations := result.violations(); len(violations) > 0 {
			failures++
			t.Errorf("seed %d: %q\n%+v\n%s", s.Seed, violations, s.Fleet, result)
		}
		for event, count := range result.tally {
			total[event] += count
		}
		for why := range result.otherOverlaps {
			otherOverlaps[why]++
		}
		faults, terms = faults+len(s.Faults), terms+len(result.terms)
		return failures < *maxFailures
	})
	t.Logf("%d schedules, %d faults, %d terms", *schedules, faults, terms)
	for _, event := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%7d %s", total[event], event)
	}
	for _, why := range slices.Sorted(maps.Keys(otherOverlaps)) {
		t.Logf("%7d schedules with an overlap caused by %s", otherOverlaps[why], why)
	}
	for _, event := range expectedEvents {
		want := int(*schedules / 1000)
		if event == released+fencing {
			// Even the short campaign must fence.
			want = int(*schedules / 200)
		}
		if !t.Failed() && total[event] < want {
			t.Errorf("the schedules led to %d %s, want at least %d", total[event], event, want)
		}
	}
}

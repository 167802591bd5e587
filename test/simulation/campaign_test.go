package simulation

import (
	"flag"
	"reflect"
	"slices"
	"testing"
)

var (
	schedules = flag.Uint64("schedules", 150, "how many seeded schedules to run")
	firstSeed = flag.Uint64("seed", 1, "the first schedule's seed")
)

func TestCampaignNeverCausesTwoLeaders(t *testing.T) {
	var total tally
	var faults, terms, withStockOverlap int
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		s := seeded(seed)
		result := simulate(t, s, weakness{})
		if violations := slices.Concat(result.overlaps, result.wrongReleases); len(violations) > 0 {
			t.Fatalf("seed %d: %q\n%+v\n%s", seed, violations, s.Fleet, result)
		}
		total.add(result.tally)
		faults, terms, withStockOverlap = faults+len(s.Faults), terms+len(result.terms), withStockOverlap+min(1, len(result.stockOverlaps))
	}
	t.Logf("%d schedules, %d faults, %d terms: %+v", *schedules, faults, terms, total)
	t.Logf("in %d schedules a pod without the bridge caused an overlap by itself", withStockOverlap)
	if *schedules < 100 {
		return
	}
	for field, count := range reflect.ValueOf(total).Fields() {
		if count.Int() < int64(*schedules/20) {
			t.Errorf("the schedules led to only %d %s", count.Int(), field.Name)
		}
	}
}

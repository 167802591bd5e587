package simulation

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	weaken   = flag.Bool("weaken", false, "build the simulation once for each weakened rule, and require that it fails")
	weakened = flag.String("weakened", "", "the rule that this build lacks; -weaken sets it")
)

// edit replaces text that occurs exactly once in a file under internal/.
type edit struct{ file, old, new string }

// weakening takes a safety rule out of the real code.
type weakening struct {
	edits []edit
	// story comes to no harm with the rule, and harms a leader without it.
	story story
	// shows is the kind of leader that must come to harm. Empty is any.
	shows circumstance
}

func (wk weakening) foundIn(result outcome) bool {
	return slices.ContainsFunc(result.wrongWrites, func(write string) bool { return strings.HasSuffix(write, string(wk.shows)) })
}

// sources returns the edited files by their absolute paths.
func (wk weakening) sources(t *testing.T) map[string]string {
	sources := map[string]string{}
	for _, e := range wk.edits {
		path := must(filepath.Abs(filepath.Join("..", "..", "internal", e.file)))
		if sources[path] == "" {
			sources[path] = string(must(os.ReadFile(path)))
		}
		if n := strings.Count(sources[path], e.old); n != 1 {
			t.Fatalf("internal/%s has %q %d times; bring this weakening up to date with the rule", e.file, e.old, n)
		}
		sources[path] = strings.Replace(sources[path], e.old, e.new, 1)
	}
	return sources
}

// overlay returns a file for the go command's -overlay flag.
func (wk weakening) overlay(t *testing.T) string {
	write := func(name string, content []byte) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	replace := map[string]string{}
	for path, source := range wk.sources(t) {
		replace[path] = write(filepath.Base(path), []byte(source))
	}
	return write("overlay.json", must(json.Marshal(struct{ Replace map[string]string }{replace})))
}

func TestEachWeakeningStillFitsTheCode(t *testing.T) {
	for name, weakening := range weakenings {
		t.Run(name, func(t *testing.T) { weakening.sources(t) })
	}
}

func TestEachWeakenedRuleIsFound(t *testing.T) {
	if !*weaken {
		t.Skip("needs -weaken")
	}
	for _, name := range slices.Sorted(maps.Keys(weakenings)) {
		t.Run(name, func(t *testing.T) {
			output, err := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", weakenings[name].overlay(t), "-v", "-timeout=0",
				"-run=^TestWeakenedBuild$", "-weakened", name, "-schedules", strconv.FormatUint(*schedules, 10)).CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			for line := range strings.Lines(string(output)) {
				if _, found, ok := strings.Cut(line, foundPrefix); ok {
					t.Log(foundPrefix + strings.TrimSpace(found))
				}
			}
		})
	}
}

const foundPrefix = "found in "

func TestWeakenedBuild(t *testing.T) {
	if *weakened == "" {
		t.Skip("is run by TestEachWeakenedRuleIsFound")
	}
	weakening := weakenings[*weakened]
	expectFound(t, weakening.story, func(*fleet) {}, weakening.foundIn)
}

// The bridge's bound is loosened from outside, so this needs no build of its own.
func TestLateBoundOfTheBridgeIsFound(t *testing.T) {
	expectFound(t, cutOffBridge, func(f *fleet) { f.Shortfall = lateBound }, func(result outcome) bool { return len(result.overlaps) > 0 })
}

// resembles reports whether a fleet has each of the other's traits that choose the rule for a repair.
func (f fleet) resembles(other fleet) bool {
	return f.Elector == other.Elector && f.Identity == other.Identity && f.Proxy == other.Proxy &&
		(f.Bridged || !other.Bridged) && (f.Reused || !other.Reused) && (f.Recognised || !other.Recognised) &&
		(f.Namesake || !other.Namesake) && (f.Stretched || !other.Stretched) && (f.kubernetesOnly() || !other.kubernetesOnly())
}

// expectFound requires harm both in the story and in the seeded schedules. Those know nothing of the weakness,
// so this shows that a clean campaign means something.
func expectFound(t *testing.T, s story, adjust func(*fleet), harmed func(outcome) bool) {
	found := 0
	for seed := range uint64(takes) {
		schedule := s.schedule(seed)
		if adjust(&schedule.Fleet); harmed(simulate(t, schedule)) {
			found++
		}
	}
	if t.Logf(foundPrefix+"%d of %d takes of its scenario", found, takes); found == 0 {
		t.Error("the scenario came to no harm")
	}
	if !*weaken && *weakened == "" {
		return
	}
	var seeds []uint64
	// Fleets like the story's go first, which only saves time.
	for _, alike := range []bool{true, false} {
		if len(seeds) > 0 {
			break
		}
		campaign(t, func(f *fleet) bool { adjust(f); return f.resembles(s.schedule(0).Fleet) == alike }, func(s schedule, result outcome) bool {
			if harmed(result) {
				seeds = append(seeds, s.Seed)
			}
			return len(seeds) == 0
		})
	}
	if len(seeds) == 0 {
		t.Fatalf("none of %d seeded schedules came to harm", *schedules)
	}
	t.Logf(foundPrefix+"the schedule of seed %d", slices.Min(seeds))
}

package electionlog

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand"
	"slices"
	"strings"
	"testing"
	"testing/quick"
	"unicode"
	"unicode/utf8"
)

var (
	electionMessages = []string{
		attempt, won, notRenewed, exit, stop, fastPath(conflict), fastPath(timeout), updateFailed + denied("update"),
		updateFailed + webhook, readFailed + timeout, readFailed + deadline, readFailed + refused, readFailed + limited, readFailed + expired,
	}
	noise = []string{otherWork, "listing orders: " + refused, "syncing: " + timeout, strings.ReplaceAll(denied("list"), "leases", "secrets")}
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.Intn(len(from))] }

func forAllSeeds(t *testing.T, property func(r *rand.Rand) bool) {
	t.Helper()
	seeded := func(seed int64) bool { return property(rand.New(rand.NewSource(seed))) }
	if err := quick.Check(seeded, &quick.Config{MaxCount: 1000, Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

func randomStory(r *rand.Rand, messages []string) []said {
	story := make([]said, 1+r.Intn(12))
	second := 0
	for i := range story {
		second += pick(r, []int{0, 2, 2, 2, 10, 600})
		story[i] = said{second, pick(r, messages)}
	}
	return story
}

func TestEncodingAndNoiseDoNotChangeTheEnding(t *testing.T) {
	// zerolog's timestamps have no seconds, so it tells less.
	loggerNames := slices.DeleteFunc(slices.Sorted(maps.Keys(loggers)), func(name string) bool { return name == "zerolog" })
	forAllSeeds(t, func(r *rand.Rand) bool {
		story := randomStory(r, electionMessages)
		var noisy []said
		for _, line := range story {
			for range r.Intn(3) {
				noisy = append(noisy, said{line.second, pick(r, noise)})
			}
			noisy = append(noisy, line)
		}
		last := said{story[len(story)-1].second, otherWork}
		e := loggers[pick(r, loggerNames)].collectedBy(collectors[pick(r, slices.Sorted(maps.Keys(collectors)))])
		wantEnding(t, e.log(append(noisy, last)...), ending(read(t, klogOf(append(story, last)...))))
		return !t.Failed()
	})
}

func TestNothingBeforeAnAcquisitionExplainsALoss(t *testing.T) {
	forAllSeeds(t, func(r *rand.Rand) bool {
		story := randomStory(r, electionMessages)
		end := story[len(story)-1].second
		wantEnding(t, klogOf(append(story, said{end, won}, said{end + 1, pick(r, noise)}, said{end + 10, notRenewed})...), "lost")
		return !t.Failed()
	})
}

func TestMatcherAgreesWithASearchForEachPhrase(t *testing.T) {
	all := slices.Concat(phrases[:]...)
	forAllSeeds(t, func(r *rand.Rand) bool {
		var text string
		for range 5 {
			phrase := pick(r, all)
			text += phrase[:r.Intn(len(phrase))] + pick(r, all) + " "
		}
		var got matches
		wording().find([]byte(strings.ToUpper(text)), &got)
		for i, texts := range phrases {
			contained := slices.ContainsFunc(texts, func(p string) bool { return strings.Contains(text, p) })
			required := slices.ContainsFunc(texts, func(p string) bool { return strings.Contains(p, " ") && strings.Contains(text, p) })
			if got.has(term(i)) && !contained || required && !got.has(term(i)) {
				t.Errorf("term %d in %q: found = %t", i, text, got.has(term(i)))
			}
		}
		return !t.Failed()
	})
}

func TestStateIsBoundedWhateverTheLogNames(t *testing.T) {
	var log strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&log, "[pod/till-%d/manager] error retrieving resource lock shop/cart-%d: %s\n", i/50, i, denied("get"))
	}
	if s := read(t, log.String()); s.Lines != 5000 || len(s.Incidents) > maxStreaks || len(s.Failures) > maxStreaks {
		t.Errorf("%d lines gave %d incidents and %d failures", s.Lines, len(s.Incidents), len(s.Failures))
	}
}

func FuzzRead(f *testing.F) {
	for _, logger := range loggers {
		for _, collector := range collectors {
			f.Add([]byte(logger.collectedBy(collector).log(said{0, updateFailed + denied("update")}, said{1, notRenewed})))
		}
	}
	for _, text := range slices.Concat(slices.Concat(phrases[:]...), electionMessages) {
		f.Add([]byte(text + "\n" + readFailed + text))
	}
	f.Fuzz(func(t *testing.T, log []byte) {
		summary := read(t, string(log))
		if cause, decided := summary.Cause(); decided && (cause.Reason == "" || summary.Lines == 0) {
			t.Errorf("cause %+v in %d lines", cause, summary.Lines)
		}
		if summary.ShuttingDown && !summary.Lost {
			t.Error("a shutdown without an end of term")
		}
		for _, i := range slices.Concat(summary.Incidents, readSaved(t, string(log)).Incidents) {
			text := i.Line + i.Lock + i.Webhook + i.Denial.User + i.Denial.Name + i.Denial.Namespace
			if len(i.Line) > maxEvidenceBytes || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
				t.Errorf("unsafe incident %+v", i)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const size = 8 << 20
	nested := loggers["zap JSON"].collectedBy(collectors["Docker"])
	for _, c := range []struct{ name, unit string }{
		{"other lines", klogOf(said{0, otherWork}, said{0, noise[1]})},
		{"refusals", klogOf(said{0, readFailed + denied("get")})},
		{"restarts", klogOf(said{0, attempt}, said{1, won}, said{2, readFailed + timeout}, said{3, notRenewed}, said{3, exit})},
		{"nested JSON", nested.log(said{0, readFailed + denied("get")})},
		{"one line", "x"},
		{"short lines", "a short line\n"},
	} {
		log := bytes.Repeat([]byte(c.unit), size/len(c.unit))
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(log)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Read(bytes.NewReader(log)); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(c.name+", saved", func(b *testing.B) {
			b.SetBytes(int64(len(log)))
			for b.Loop() {
				if _, err := ReadSaved(File{Reader: bytes.NewReader(log)}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

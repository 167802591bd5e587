package electionlog

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func readSaved(t testing.TB, logs ...string) Summary {
	t.Helper()
	var files []File
	for i, log := range logs {
		files = append(files, File{Name: fmt.Sprint("file", i), Reader: strings.NewReader(log)})
	}
	summary, err := ReadSaved(files...)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

// account is what explain goes by.
func account(s Summary) string {
	told := []string{ending(s)}
	for _, i := range s.Incidents {
		told = append(told, fmt.Sprintf("%s outcome %d count %d losses %d", i.Reason, i.Outcome, i.Count, i.Losses))
	}
	return strings.Join(told, "; ")
}

var stories = map[string][]said{
	"healthy":    {{0, attempt}, {1, won}, {30, otherWork}},
	"a handover": {{0, attempt}, {1, won}, {30, stop}, {31, exit}},
	"recovered":  {{0, attempt}, {1, readFailed + refused}, {600, otherWork}},
	"refused":    {{0, attempt}, {1, won}, {60, readFailed + denied("get")}, {62, readFailed + denied("get")}, {64, notRenewed}, {64, exit}},
	"a webhook":  {{0, won}, {60, updateFailed + webhook}, {62, updateFailed + webhook}, {64, notRenewed}, {64, exit}},
	"a restart":  {{0, won}, {60, readFailed + timeout}, {60, notRenewed}, {60, exit}, {70, attempt}, {90, won}},
}

func linesOf(log string) []string { return strings.Split(strings.TrimSuffix(log, "\n"), "\n") }

func reversed(log string) string {
	lines := linesOf(log)
	slices.Reverse(lines)
	return strings.Join(lines, "\n") + "\n"
}

func wrapped(log string, width int, format string) string {
	var rows strings.Builder
	for _, line := range linesOf(log) {
		for row := range slices.Chunk([]byte(line), width) {
			fmt.Fprintf(&rows, format, row)
		}
	}
	return rows.String()
}

func wrappedAtWords(log string, width int) string {
	var rows []string
	for _, line := range linesOf(log) {
		words := strings.Fields(line)
		rows = append(rows, words[0])
		for _, word := range words[1:] {
			if last := &rows[len(rows)-1]; len(*last)+1+len(word) <= width {
				*last += " " + word
			} else {
				rows = append(rows, word)
			}
		}
	}
	return strings.Join(rows, "\n")
}

func TestHowALogWasSavedDoesNotChangeItsAccount(t *testing.T) {
	zapJSON := loggers["zap JSON"]
	fields := func(format string) encoding {
		return func(at time.Time, m string) string { return fmt.Sprintf(format, m, at.Format(time.RFC3339)) }
	}
	shapes := map[string]func(...said) string{
		"as written":           klogOf,
		"newest first":         func(s ...said) string { return reversed(klogOf(s...)) },
		"newest first, JSON":   func(s ...said) string { return reversed(zapJSON.log(s...)) },
		"journalctl -r":        func(s ...said) string { return reversed(loggers["klog"].collectedBy(collectors["journal"]).log(s...)) },
		"a JSON array":         func(s ...said) string { return `{"hits":[` + strings.Join(linesOf(zapJSON.log(s...)), ",") + "]}" },
		"JSON without breaks":  func(s ...said) string { return strings.Join(linesOf(zapJSON.log(s...)), "") },
		"one JSON string":      func(s ...said) string { return `{"output":` + jsonString(klogOf(s...)) + "}" },
		"no line breaks":       func(s ...said) string { return strings.Join(linesOf(klogOf(s...)), " ") },
		"fields":               fields("level: error\nmsg: %q\ntime: %s\n").log,
		"fields in a list":     fields("- message: %s\n  time: %s\n").log,
		"a journal's export":   fields("MESSAGE=%s\r\nTIME=%s\r\n\r\n").log,
		"plain output between": func(s ...said) string { return strings.ReplaceAll(klogOf(s...), "\n", "\nserving on port 80\n") },
		"an array of strings": func(s ...said) string {
			lines, _ := json.Marshal(linesOf(zapJSON.log(s...)))
			return string(lines)
		},
		"wrapped and padded": func(s ...said) string { return wrapped(klogOf(s...), 100, "%-104s\n") },
		"a hanging indent": func(s ...said) string {
			return regexp.MustCompile(`\n([^E]|E\D)`).ReplaceAllString(wrappedAtWords(klogOf(s...), 80), "\n    $1")
		},
		"Loki's pairs": func(s ...said) string {
			pair := encoding(func(at time.Time, m string) string { return fmt.Sprintf("[\"%d\",%s]\n", at.UnixNano(), jsonString(m)) })
			return `{"values":[` + strings.Join(linesOf(reversed(pair.log(s...))), ",") + "]}"
		},
		"CSV": encoding(func(at time.Time, m string) string {
			return at.Format(time.RFC3339) + `,n1,"` + strings.ReplaceAll(m, `"`, `""`) + "\"\n"
		}).log,
	}
	for width := 60; width <= 200; width += 3 {
		shapes[fmt.Sprint("wrapped at ", width)] = func(s ...said) string { return wrapped(klogOf(s...), width, "%s\n") }
		shapes[fmt.Sprint("JSON wrapped at ", width)] = func(s ...said) string { return wrapped(zapJSON.log(s...), width, "%s\n") }
		shapes[fmt.Sprint("framed at ", width)] = func(s ...said) string { return wrapped(klogOf(s...), width, fmt.Sprintf("│ %%-%ds │\n", width)) }
		shapes[fmt.Sprint("words wrapped at ", width)] = func(s ...said) string { return wrappedAtWords(klogOf(s...), width) }
	}
	for storyName, story := range stories {
		want := account(read(t, klogOf(story...)))
		for shapeName, shape := range shapes {
			if got := account(readSaved(t, shape(story...))); got != want {
				t.Errorf("%s, %s: got %q, want %q", storyName, shapeName, got, want)
			}
		}
	}
}

func TestSavedLogsOfEveryLoggerAndCollector(t *testing.T) {
	for loggerName, logger := range loggers {
		for collectorName, collector := range collectors {
			for storyName, story := range stories {
				log := logger.collectedBy(collector).log(story...)
				if got, want := account(readSaved(t, log)), account(read(t, log)); got != want {
					t.Errorf("%s, %s, %s: got %q, want %q", storyName, loggerName, collectorName, got, want)
				}
			}
		}
	}
}

func TestNewestFirstWithoutTimes(t *testing.T) {
	if got := ending(readSaved(t, notRenewed+"\n"+readFailed+timeout+"\n"+won)); got != "lost APITimeout" {
		t.Errorf("ending = %q", got)
	}
}

func TestAnErrorCutBeforeItsMessageStillCounts(t *testing.T) {
	s := readSaved(t, klogOf(said{0, won})+"E0101 00:00:09.000000       1 leaderelection.go:436] err>\n")
	if len(s.Incidents) != 1 || s.Incidents[0].Outcome != Ongoing || s.CutLines != 1 {
		t.Errorf("summary = %+v", s)
	}
}

func TestProgramsOfAJournalAreFollowedApart(t *testing.T) {
	for _, stamp := range []string{time.Stamp, time.StampMicro, "2006-01-02T15:04:05-0700"} {
		from := func(program string, second int, message string) string {
			return fmt.Sprintf("%s n1 %s[7]: %s\n", logStart.Add(time.Duration(second)*time.Second).Format(stamp), program, message)
		}
		log := from("k3s", 0, won) + from("cron", 5, "Received SIGTERM") + from("other", 6, readFailed+refused) + from("k3s", 20, exit)
		if got := ending(readSaved(t, log)); got != "lost" {
			t.Errorf("ending = %q, in:\n%s", got, log)
		}
	}
}

func TestARotatedLogReadsAsOneInEitherOrder(t *testing.T) {
	story := stories["refused"]
	older, newer, want := klogOf(story[:4]...), klogOf(story[4:]...), account(read(t, klogOf(story...)))
	for _, logs := range [][]string{{older, newer}, {newer, older}} {
		if got := account(readSaved(t, logs...)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOneReplicasFileDoesNotClearAnothers(t *testing.T) {
	incidents := readSaved(t, klogOf(said{5, won}), klogOf(said{0, readFailed + denied("get")})).Incidents
	if len(incidents) != 1 || incidents[0].Outcome != Ongoing || incidents[0].File != "file1" {
		t.Errorf("incidents = %+v", incidents)
	}
}

func TestALongSavedLog(t *testing.T) {
	var story []said
	for second := range maxHeldEvents + 10 {
		story = append(story, said{second, readFailed + timeout})
	}
	log := loggers["zap JSON"].log(append(story, said{len(story), notRenewed})...)
	for name, c := range map[string]struct {
		log   string
		lines int
	}{
		"oldest first": {log, len(story) + 1},
		"on one line":  {"[" + strings.Join(linesOf(log), ",") + "]", len(story) + 1},
		"newest first": {reversed(log), maxHeldEvents},
	} {
		if s := readSaved(t, c.log); ending(s) != "lost APITimeout" || s.Lines != c.lines || s.OldestUnread != (c.lines == maxHeldEvents) {
			t.Errorf("%s: %+v", name, s)
		}
	}
}

func TestTheOperatorsReadingMakesNoGuesses(t *testing.T) {
	const log = "could not renew the leader lease: connection refused\nleadership lost\n"
	if s := read(t, log); s.Lines != 0 || s.Lost || len(s.Incidents) != 0 {
		t.Errorf("summary = %+v", s)
	}
	if s := readSaved(t, log); !s.Unfamiliar || len(s.Incidents) != 1 {
		t.Errorf("saved summary = %+v", s)
	}
}

package cli

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/timeline"
)

var noon = time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)

// stalledFleet went through a stall of 30 s every five minutes from 12:05. Its guards began at 12:01, and every other one is stretched.
func stalledFleet(size, stalls int) (fleet []timeline.Source) {
	at := func(second int) metav1.Time { return metav1.NewTime(noon.Add(time.Duration(second) * time.Second)) }
	for i := range size {
		guard := &v1alpha1.LeaseGuard{Namespace: "shop", Name: fmt.Sprintf("app%d", i)}
		status, pod := &guard.Status, v1alpha1.Candidate{Pod: guard.Name + "-x7k2p"}
		status.History.Since, status.Terms = at(60), []v1alpha1.Term{{Since: at(-1), Candidate: pod}}
		had := func(kind v1alpha1.EpisodeType, from, to int) {
			status.History.Episodes = append(status.History.Episodes, v1alpha1.Episode{Type: kind, From: at(from), To: at(to)})
		}
		for n := range stalls {
			began := 300 * (n + 1)
			if had(v1alpha1.EpisodeAPIStall, began, began+30); i%2 == 1 {
				had(v1alpha1.EpisodeSurvivedStretched, began, began+30)
				continue
			}
			had(v1alpha1.EpisodeNoLeader, began+12, began+60)
			status.Losses = append(status.Losses, v1alpha1.Loss{Time: at(began + 12), Cause: "APITimeout", Candidate: pod, Unrenewed: &metav1.Duration{Duration: 12 * time.Second}})
			status.Actions = append(status.Actions, v1alpha1.Action{Time: at(began + 59), Type: v1alpha1.ActionLeaseReleased})
			status.Terms = append(status.Terms, v1alpha1.Term{Since: at(began + 60), Candidate: pod})
		}
		fleet = append(fleet, timeline.Source{Guard: guard})
	}
	return fleet
}

func drawn(fleet []timeline.Source, since time.Duration, width int, colour bool) string {
	p := page{colour: colour}
	chronicle{Timeline: timeline.Build(fleet, snapshot.Interval{From: noon, To: noon.Add(since)}), width: width}.describe(&p)
	return p.text.String()
}

func TestAHistoryReadsWithoutColour(t *testing.T) {
	NewWithT(t).Expect("\n" + drawn(stalledFleet(2, 1), 450*time.Second, 80, false)).To(Equal(`
From 2030-03-01 12:00:00 to 12:07:30 UTC; a column is 10s.

            |12:00:00    |12:02:10    |12:04:20            LEADER LOST NO LEADER
API server                                ###
app0        ??????------------------------~X___*|--------  *x7k2p    1       48s
app1        ??????------------------------===------------  *x7k2p    0        0s

- has a leader   ? not known   | new leader   _ no leader   * LeaseGuard acted
~ could not renew   = survived, stretched   X lost leadership   # API stall

Incidents (UTC)
2030-03-01 12:05:00 to 12:05:30: The API server stalled for 30s.
  Lost leadership (1): app0 (pod app0-x7k2p, no leader for 48s).
  Survived, stretched (1): app1.
2030-03-01 12:05:59: LeaseGuard acted (LeaseReleased): app0.

Totals for 2 controllers: 1 API stall (30s), 1 loss of leadership, 1 gap
    survived, 48s without a leader, 1 new leader, 1 action by LeaseGuard.
Incomplete before 2030-03-01 12:01:00: the history of 2 guards begins later than
    this timeline.
`))
}

func TestColourAddsNothingButColourToAHistory(t *testing.T) {
	g, plain, coloured := NewWithT(t), drawn(stalledFleet(2, 1), time.Hour, 80, false), drawn(stalledFleet(2, 1), time.Hour, 80, true)
	g.Expect(coloured).To(ContainSubstring(string(styleRed) + "X"))
	g.Expect(string(safetext.StripEscapes([]byte(coloured)))).To(Equal(plain))
}

func TestAHistoryFitsEveryWidth(t *testing.T) {
	fleet := stalledFleet(24, 3)
	fleet[0].Guard.Name = "cluster-api-provider-controller"
	for width := 40; width < 200; width += 7 {
		for _, since := range []time.Duration{time.Second, 20 * time.Minute, 3 * time.Hour, 9000 * time.Hour} {
			for line := range strings.Lines(drawn(fleet, since, width, false)) {
				if utf8.RuneCountInString(line) > width+1 {
					t.Fatalf("over %s, a line is wider than %d: %s", since, width, line)
				}
			}
		}
	}
}

func TestAStallThatHitsAFleetIsOneShortIncident(t *testing.T) {
	g, text := NewWithT(t), drawn(stalledFleet(40, 1), time.Hour, 400, false)
	g.Expect(strings.Count(text, "The API server stalled")).To(Equal(1))
	g.Expect(text).To(MatchRegexp(`Lost leadership \(20\): .* and 10 more\.`))
}

func TestTextInAStatusStaysTextInAHistory(t *testing.T) {
	fleet, hostile := stalledFleet(1, 1), "a\x1b[2J\nb\u202e"
	status := &fleet[0].Guard.Status
	status.Losses[0].Cause, status.Losses[0].Pod, status.Terms[1].Pod = v1alpha1.LossCause(hostile), hostile, hostile
	status.Actions[0].Type = v1alpha1.ActionType(hostile)
	NewWithT(t).Expect(drawn(fleet, time.Hour, 80, false)).NotTo(MatchRegexp("\x1b|\u202e|\nb"))
}

func BenchmarkHistory(b *testing.B) {
	for _, size := range []int{10, 1000} {
		fleet := stalledFleet(size, 10)
		for _, output := range []format{formatText, formatJSON} {
			b.Run(fmt.Sprintf("%d guards/output=%s", size, output), func(b *testing.B) {
				for b.Loop() {
					built := timeline.Build(fleet, snapshot.Interval{From: noon, To: noon.Add(time.Hour)})
					if err := output.print(io.Discard, chronicle{Timeline: built, width: 120}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

package knob_test

import (
	"math"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
)

func seconds(lease, renew, retry float64) knob.Timings {
	of := func(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
	return knob.Timings{Lease: of(lease), Renew: of(renew), Retry: of(retry)}
}

func TestRead(t *testing.T) {
	for name, tt := range map[string]struct {
		line   string
		format v1alpha1.KnobFormat
		want   knob.Timings
		err    string
	}{
		"Go durations":             {line: "--lease=1m30s --renew 60s --retry=500ms", format: v1alpha1.FormatDuration, want: seconds(90, 60, 0.5)},
		"seconds":                  {line: "--lease=15 --renew=10", format: v1alpha1.FormatSeconds, want: seconds(15, 10, 0)},
		"milliseconds":             {line: "--retry=2500", format: v1alpha1.FormatMilliseconds, want: seconds(0, 0, 2.5)},
		"nothing set":              {line: "--v=2"},
		"a duration with no unit":  {line: "--lease=15", err: "--lease is not written as duration"},
		"seconds with a unit":      {line: "--renew=10s", format: v1alpha1.FormatSeconds, err: "--renew is not written as seconds"},
		"seconds that overflow":    {line: "--retry=99999999999", format: v1alpha1.FormatSeconds, err: "--retry is not written as seconds"},
		"an unresolvable variable": {line: "--lease=$(L)", err: "$(L): " + knob.ErrIndirect.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			g, c := NewWithT(t), args(tt.line)
			got, err := knob.Read(&c, v1alpha1.Knobs{LeaseDuration: "--lease", RenewDeadline: "--renew", RetryPeriod: "--retry", Format: tt.format})
			if tt.err != "" {
				g.Expect(err).To(MatchError(tt.err))
				return
			}
			g.Expect(got, err).To(Equal(tt.want))
		})
	}
}

func TestFormat(t *testing.T) {
	for format, want := range map[v1alpha1.KnobFormat]string{
		"": "137s", v1alpha1.FormatDuration: "137s", v1alpha1.FormatSeconds: "137", v1alpha1.FormatMilliseconds: "137000",
	} {
		NewWithT(t).Expect(knob.Format(137, format)).To(Equal(want))
	}
}

func TestSecondsRoundsDownAndSaturates(t *testing.T) {
	g := NewWithT(t)
	g.Expect(knob.Seconds(7900 * time.Millisecond)).To(BeEquivalentTo(7))
	g.Expect(knob.Seconds(math.MaxInt64)).To(BeEquivalentTo(math.MaxInt32))
}

func TestInvalid(t *testing.T) {
	for timings, want := range map[knob.Timings]OmegaMatcher{
		seconds(15, 10, 2):   BeEmpty(),
		seconds(0, 0, 0):     BeEmpty(),
		seconds(0, 65, 0):    BeEmpty(),
		seconds(15, 12.5, 9): BeEmpty(),
		seconds(15, 15, 2):   ContainSubstring("greater than the renew deadline"),
		seconds(15, 12, 10):  ContainSubstring("1.2 times"),
		seconds(15, 10, -2):  ContainSubstring("positive"),
	} {
		NewWithT(t).Expect(timings.Invalid()).To(want, "%s", timings)
	}
}

func TestTimingsPrintUnknownPartsAsQuestionMarks(t *testing.T) {
	NewWithT(t).Expect(seconds(30, 0, 7.5).String()).To(Equal("30/?/7.5s"))
}

func TestCarried(t *testing.T) {
	family := func(prefix v1alpha1.KnobName, format v1alpha1.KnobFormat) v1alpha1.Knobs {
		return v1alpha1.Knobs{
			LeaseDuration: prefix + "lease-duration", RenewDeadline: prefix + "renew-deadline", RetryPeriod: prefix + "retry-period", Format: format,
		}
	}
	for line, want := range map[string]v1alpha1.Knobs{
		"--leader-elect-retry-period=2s":        family("--leader-elect-", v1alpha1.FormatDuration),
		"-leader-election-lease-duration 15s":   family("-leader-election-", v1alpha1.FormatDuration),
		"--leader-election-renew-deadline=10":   family("--leader-election-", v1alpha1.FormatSeconds),
		"--leader-election-renew-deadline=0":    family("--leader-election-", v1alpha1.FormatDuration),
		"--leader-elect --leader-election-id=x": {},
		"--leader-lease-duration=15":            {},
	} {
		g, c := NewWithT(t), args(line)
		got, carried := knob.Carried(&c)
		g.Expect(got).To(Equal(want), line)
		g.Expect(carried).To(Equal(want != v1alpha1.Knobs{}), line)
	}
}

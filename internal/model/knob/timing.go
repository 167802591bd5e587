package knob

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// Timings are an elector's three settings. Zero means unknown.
type Timings struct {
	Lease, Renew, Retry time.Duration
}

// UsualRenew is the commonest renew deadline. It stands in where the real one, or the length of a stall, is not known.
const UsualRenew = 10 * time.Second

// UsualRenewFor stands in for a renew deadline, which no lock records. Nearly every controller makes it two thirds of the lease.
func UsualRenewFor(lease time.Duration) time.Duration { return lease * 2 / 3 }

func (t Timings) String() string {
	part := func(d time.Duration) string {
		if d == 0 {
			return "?"
		}
		return strconv.FormatFloat(d.Seconds(), 'f', -1, 64)
	}
	return part(t.Lease) + "/" + part(t.Renew) + "/" + part(t.Retry) + "s"
}

// Invalid returns the rule of client-go's that the known timings break, or "".
func (t Timings) Invalid() string {
	switch {
	case t.Lease < 0 || t.Renew < 0 || t.Retry < 0:
		return "every timing must be positive"
	case t.Lease > 0 && t.Renew >= t.Lease:
		return "the lease duration must be greater than the renew deadline"
	case t.Renew > 0 && t.Renew <= t.Retry*12/10:
		return "the renew deadline must be greater than 1.2 times the retry period"
	}
	return ""
}

// Duration returns a knob's value, or zero if the container does not set it.
func Duration(c *corev1.Container, name v1alpha1.KnobName, format v1alpha1.KnobFormat) (time.Duration, error) {
	value, found, err := Lookup(c, name)
	if err != nil || !found {
		return 0, err
	}
	d, err := parse(value, format)
	if err != nil {
		return 0, fmt.Errorf("%s is not written as %s", name, strings.ToLower(string(cmp.Or(format, v1alpha1.FormatDuration))))
	}
	return d, nil
}

// Read returns the timings that the container sets through the knobs.
func Read(c *corev1.Container, knobs v1alpha1.Knobs) (t Timings, err error) {
	if t.Lease, err = Duration(c, knobs.LeaseDuration, knobs.Format); err != nil {
		return t, err
	}
	if t.Renew, err = Duration(c, knobs.RenewDeadline, knobs.Format); err != nil {
		return t, err
	}
	t.Retry, err = Duration(c, knobs.RetryPeriod, knobs.Format)
	return t, err
}

var units = map[v1alpha1.KnobFormat]time.Duration{
	v1alpha1.FormatSeconds:      time.Second,
	v1alpha1.FormatMilliseconds: time.Millisecond,
}

func parse(value string, format v1alpha1.KnobFormat) (time.Duration, error) {
	unit, isInteger := units[format]
	if !isInteger {
		return time.ParseDuration(value)
	}
	count, err := strconv.ParseInt(value, 10, 32)
	return time.Duration(count) * unit, err
}

// Format writes whole seconds as a knob expects them.
func Format(seconds int32, format v1alpha1.KnobFormat) string {
	if unit, isInteger := units[format]; isInteger {
		return strconv.FormatInt(int64(time.Duration(seconds)*time.Second/unit), 10)
	}
	return fmt.Sprintf("%ds", seconds)
}

// Seconds rounds a duration down to what a Lease can record.
func Seconds(d time.Duration) int32 { return int32(min(d.Seconds(), math.MaxInt32)) }

// timingFlag matches the two families of flags that always come as a set of three.
var timingFlag = regexp.MustCompile(`^(--?leader-elect(?:ion)?-)(?:lease-duration|renew-deadline|retry-period)$`)

// Carried returns the knobs that a container shows it has, by carrying one of them.
func Carried(c *corev1.Container) (v1alpha1.Knobs, bool) {
	// A script is split too, so that its flags can at least be named in advice.
	for word := range strings.FieldsSeq(strings.Join(slices.Concat(c.Command, c.Args), " ")) {
		flag, _, _ := splitFlag(word)
		match := timingFlag.FindStringSubmatch(flag)
		if match == nil {
			continue
		}
		prefix := v1alpha1.KnobName(match[1])
		knobs := v1alpha1.Knobs{
			LeaseDuration: prefix + "lease-duration", RenewDeadline: prefix + "renew-deadline", RetryPeriod: prefix + "retry-period",
			Format: v1alpha1.FormatDuration,
		}
		// A bare 0 is a Go duration too, so it says nothing about the format.
		if d, err := Duration(c, v1alpha1.KnobName(flag), v1alpha1.FormatSeconds); err == nil && d != 0 {
			knobs.Format = v1alpha1.FormatSeconds
		}
		return knobs, true
	}
	return v1alpha1.Knobs{}, false
}

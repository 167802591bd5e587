package electionlog

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"time"
)

const (
	day = 24 * time.Hour
	// year is a leap year, so that every date has a place in it.
	year = 366 * day
	// nearbyEntries stands in for any span of time in a log without timestamps.
	nearbyEntries = 100
)

// timestamp is a time within a year or a day, because klog omits the year and some loggers the date.
// Only the differences between timestamps are used.
type timestamp struct {
	offset time.Duration
	// period is year or day, or 0 if the time is unknown.
	period time.Duration
	// coarse says that the logger omits seconds.
	coarse bool
	// fraction is the part of a second. It only orders lines.
	fraction time.Duration
}

// compare orders two times, taking the shorter way round the year or day. It is 0 unless both are known.
func (t timestamp) compare(other timestamp) int {
	period := min(t.period, other.period)
	if period == 0 {
		return 0
	}
	gap := (t.offset + t.fraction - other.offset - other.fraction) % period
	if gap.Abs() > period/2 {
		gap = -gap
	}
	return cmp.Compare(gap, 0)
}

// position is a place in the log.
type position struct {
	// entry counts from 1; 0 is nowhere.
	entry int
	time  timestamp
}

// since is the time from earlier to p, if both have one.
func (p position) since(earlier position) (time.Duration, bool) {
	period := min(p.time.period, earlier.time.period)
	if period == 0 {
		return 0, false
	}
	gap := (p.time.offset - earlier.time.offset).Abs() % period
	gap = min(gap, period-gap)
	if p.time.coarse || earlier.time.coarse {
		gap = max(gap-time.Minute, 0)
	}
	return gap, true
}

func (p position) within(limit time.Duration, earlier position) bool {
	if earlier.entry == 0 {
		return false
	}
	if gap, known := p.since(earlier); known {
		return gap <= limit
	}
	return p.entry-earlier.entry <= nearbyEntries
}

// epochKeys end the JSON keys whose value is a Unix time, or a collected line that may start with one.
var epochKeys = []string{`"ts"`, `"time"`, `timestamp"`, `"log"`, `"message"`}

// timeIn finds the first time in text, whose body is what the program itself wrote.
func timeIn(text, body []byte) timestamp {
	if t, found := epoch(bytes.TrimPrefix(body, []byte(`["`))); found {
		return t
	}
	for i, c := range text {
		if c != ':' || i == 0 {
			continue
		}
		before, after := text[:i], text[i+1:]
		if t, found := clockTime(before, after); found {
			return t
		}
		if hasSuffix(before, `"`) && slices.ContainsFunc(epochKeys, func(key string) bool { return hasSuffix(before, key) }) {
			if t, found := epoch(value(after)); found {
				return t
			}
		}
	}
	return timestamp{}
}

// epoch reads Unix time in seconds or in any smaller unit.
func epoch(b []byte) (timestamp, bool) {
	const earliest, latest = 1e9, 4e9
	text := leading(b, func(c byte) bool { return isDigit(c) || c == '.' || c == 'e' || c == '+' })
	if len(text) < len("1.7e+09") || len(text) > len("1.7000000000000000e+09") {
		return timestamp{}, false
	}
	seconds, err := strconv.ParseFloat(string(text), 64)
	for unit := 0; unit < 3 && seconds > latest; unit++ {
		seconds /= 1000
	}
	if err != nil || seconds < earliest || seconds > latest {
		return timestamp{}, false
	}
	t := time.Unix(int64(seconds), 0).UTC()
	_, month, dayOfMonth := t.Date()
	stamp := dated(int(month), dayOfMonth, time.Duration(t.Unix())*time.Second%day)
	stamp.fraction = time.Duration((seconds - float64(t.Unix())) * float64(time.Second))
	return stamp, true
}

// clockTime reads "15:04:05" or "3:04PM" around its first colon, with the date that precedes it.
func clockTime(before, after []byte) (timestamp, bool) {
	minute, found := twoDigits(after, 0)
	if !found || minute > 59 || !isDigit(before[len(before)-1]) {
		return timestamp{}, false
	}
	hour, padded := twoDigits(before, len(before)-2)
	if !padded {
		hour = int(before[len(before)-1] - '0')
	}
	if after = after[2:]; hasPrefix(after, "AM") || hasPrefix(after, "PM") {
		if hour %= 12; after[0] == 'P' {
			hour += 12
		}
		return timestamp{offset: timeOfDay(hour, minute, 0), period: day, coarse: true}, true
	}
	second, found := twoDigits(after, 1)
	if !found || !padded || after[0] != ':' || hour > 23 {
		return timestamp{}, false
	}
	before = before[:len(before)-2]
	if n := len(before); n > 0 && (isNameByte(before[n-1]) || before[n-1] == ':') {
		return timestamp{}, false // Part of an address.
	}
	stamp := withDate(before, timeOfDay(hour, minute, second))
	stamp.fraction = fractionOf(after[len(":05"):])
	return stamp, true
}

func fractionOf(b []byte) (fraction time.Duration) {
	if !hasPrefix(b, ".") && !hasPrefix(b, ",") {
		return 0
	}
	unit := time.Second
	for _, digit := range leading(b[1:], isDigit) {
		unit /= 10
		fraction += time.Duration(digit-'0') * unit
	}
	return fraction
}

// withDate reads the "2006-01-02T", "2006/01/02 ", the journal's "Jan 02 " or klog's "I0102 " that ends before.
func withDate(before []byte, clock time.Duration) timestamp {
	dayAt := len(before) - len("02T")
	monthAt := dayAt - len("01")
	if dayAt > 0 && (before[dayAt-1] == '-' || before[dayAt-1] == '/') {
		monthAt--
	}
	dayOfMonth, hasDay := twoDigits(before, dayAt)
	month, hasMonth := twoDigits(before, monthAt)
	if nameAt := dayAt - len("Jan "); !hasMonth && nameAt >= 0 {
		month, hasMonth = 1+slices.Index(monthNames, string(before[nameAt:dayAt-1])), true
	}
	if !hasDay || !hasMonth || month < 1 || month > 12 || dayOfMonth > 31 {
		return timestamp{offset: clock, period: day}
	}
	return dated(month, dayOfMonth, clock)
}

var monthNames = []string{"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"}

var daysBeforeMonth = [...]int{0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335}

func dated(month, dayOfMonth int, clock time.Duration) timestamp {
	return timestamp{offset: time.Duration(daysBeforeMonth[month-1]+dayOfMonth-1)*day + clock, period: year}
}

func timeOfDay(hour, minute, second int) time.Duration {
	return time.Duration((hour*60+minute)*60+second) * time.Second
}

func twoDigits(b []byte, at int) (int, bool) {
	if at < 0 || at+2 > len(b) || !isDigit(b[at]) || !isDigit(b[at+1]) {
		return 0, false
	}
	return int(b[at]-'0')*10 + int(b[at+1]-'0'), true
}

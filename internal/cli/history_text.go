package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/rules/timeline"
)

// maxNamed keeps an incident that hit a whole fleet to a few lines.
const maxNamed = 10

// stallOutcomes are in the order in which an incident lists them.
var stallOutcomes = []struct {
	outcome v1alpha1.EpisodeType
	label   string
}{
	{v1alpha1.EpisodeLost, "Lost leadership"},
	{v1alpha1.EpisodeSurvivedStretched, "Survived, stretched"},
	{v1alpha1.EpisodeSurvived, "Survived"},
	{v1alpha1.EpisodeKeptLeading, "Kept leading, with its renewals unseen"},
	{timeline.Unaffected, "Kept its lock, which is for life"},
	{v1alpha1.EpisodeNotObserved, "No gap or loss on record"},
}

func (c chronicle) incidents(p *page) {
	if len(c.Incidents) == 0 {
		p.wrapped(c.width, "", "No incident is on record for this time.")
		return
	}
	p.heading(styleBold, "Incidents (UTC)")
	for i := range c.Incidents {
		incident := &c.Incidents[i]
		when := dateTime(incident.From.Time)
		if incident.End().After(incident.From.Time) {
			when += " to " + endTime(incident.From.Time, incident.End())
		}
		if summary, stall := stallSummary(incident); stall {
			p.wrapped(c.width, "", when+": "+summary)
			c.outcomes(p, incident)
		} else {
			p.wrapped(c.width, "", fmt.Sprintf("%s: %s: %s.", when, incidentTitle(incident), c.affected(incident.Affected)))
		}
	}
}

func stallSummary(incident *timeline.Incident) (summary string, stall bool) {
	switch length := lengthText(incident.Length()); {
	case incident.Type == v1alpha1.EpisodeAPIStall && incident.Times() > 1:
		return fmt.Sprintf("LeaseGuard's calls to the API server stalled %d times, for %s in all.", incident.Count, length), true
	case incident.Type == v1alpha1.EpisodeAPIStall:
		return "The API server stalled for " + length + ".", true
	case incident.Type == timeline.Unreachable:
		return "The API server did not answer LeaseGuard for " + length + ". It is not known whether it answered the controllers.", true
	case incident.Type == timeline.Stall:
		return "Renewals stalled, with no stall of the API server on record for just that time.", true
	}
	return "", false
}

func (c chronicle) outcomes(p *page, incident *timeline.Incident) {
	for _, kind := range stallOutcomes {
		alike := slices.DeleteFunc(slices.Clone(incident.Affected), func(a timeline.Affected) bool { return a.Outcome != kind.outcome })
		if len(alike) > 0 {
			p.wrapped(c.width, "  ", fmt.Sprintf("%s (%d): %s.", kind.label, len(alike), c.affected(alike)))
		}
	}
}

func incidentTitle(incident *timeline.Incident) string {
	switch incident.Type {
	case v1alpha1.EpisodeLost:
		return fmt.Sprintf("Lost leadership (%s)", incident.Cause)
	case v1alpha1.EpisodeNoLeader:
		return "Without a leader"
	case v1alpha1.EpisodeSurvived, v1alpha1.EpisodeSurvivedStretched:
		return "Survived gaps in renewals"
	case v1alpha1.EpisodeNotObserved:
		return "LeaseGuard did not observe"
	case timeline.Stale:
		return "LeaseGuard is not running, and does not observe"
	default:
		return fmt.Sprintf("LeaseGuard acted (%s)", incident.Type)
	}
}

// affected names the worst hit first.
func (c chronicle) affected(all []timeline.Affected) string {
	all = slices.Clone(all)
	slices.SortStableFunc(all, func(a, b timeline.Affected) int {
		return int((b.WithoutLeader.Duration - a.WithoutLeader.Duration) / time.Second)
	})
	var names []string
	for _, a := range all[:min(len(all), maxNamed)] {
		var details []string
		if a.Count > 1 {
			details = append(details, fmt.Sprintf("%d times", a.Count))
		} else if a.Pod != "" && len(all) == 1 {
			details = append(details, "pod "+a.Pod)
		}
		if a.WithoutLeader.Duration > 0 {
			details = append(details, vacancyText(a))
		}
		name := c.name(a.Namespace, a.Guard)
		if len(details) > 0 {
			name += " (" + strings.Join(details, ", ") + ")"
		}
		names = append(names, name)
	}
	return andMore(names, len(all))
}

func vacancyText(a timeline.Affected) string {
	text := lengthText(a.WithoutLeader.Duration)
	if a.AtLeast {
		text = "at least " + text
	}
	if a.Outcome == v1alpha1.EpisodeLost {
		text = "no leader for " + text
	}
	if a.Ongoing {
		text += " so far"
	}
	return text
}

func andMore(names []string, all int) string {
	if all > len(names) {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), all-len(names))
	}
	return strings.Join(names, ", ")
}

func (c chronicle) totals(p *page) {
	t := c.Totals
	stalls := counted(t.APIStalls, "API stall", "API stalls")
	if t.APIStalls > 0 {
		stalls += " (" + lengthText(t.APIStalled.Duration) + ")"
	}
	p.wrapped(c.width, "", fmt.Sprintf("Totals for %s: %s, %s, %s, %s without a leader, %s, %s by LeaseGuard.",
		counted(int32(len(c.Controllers)), "controller", "controllers"), stalls, counted(t.Losses, "loss of leadership", "losses of leadership"),
		counted(t.Survived, "gap survived", "gaps survived"), lengthText(t.WithoutLeader.Duration),
		counted(t.NewLeaders, "new leader", "new leaders"), counted(t.Actions, "action", "actions")))
	if t.IncludesEarlier {
		p.wrapped(c.width, "", "A series of incidents that began before this timeline is counted whole.")
	}
	var unrecorded int32
	var complete time.Time
	for _, controller := range c.Controllers {
		if i := slices.IndexFunc(controller.Entries, func(e timeline.Entry) bool { return e.Type == timeline.NotRecorded }); i >= 0 {
			if unrecorded++; controller.Entries[i].End().After(complete) {
				complete = controller.Entries[i].End()
			}
		}
	}
	if unrecorded > 0 {
		p.wrapped(c.width, "", fmt.Sprintf("Incomplete before %s: the history of %s begins later than this timeline.",
			dateTime(complete), counted(unrecorded, "guard", "guards")))
	}
}

func counted(count int32, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", count, many)
}

func dateTime(t time.Time) string { return t.UTC().Format(time.DateTime) }

// endTime leaves out the date if that is the start's.
func endTime(from, to time.Time) string {
	return strings.TrimPrefix(dateTime(to), from.UTC().Format(time.DateOnly)+" ")
}

// lengthText is at most nine characters long, for up to a year.
func lengthText(d time.Duration) string {
	switch {
	case d > 0 && d < time.Second:
		return d.Round(10 * time.Millisecond).String()
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0fs", d.Seconds())
	case d < time.Hour:
		return d.Round(time.Second).String()
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}

// wrapped prints a paragraph within a width. Its later lines are indented further.
func (p *page) wrapped(width int, indent, text string) {
	const longest = 16 << 10
	lines := pack(strings.Fields(safetext.Line(text, longest)), " ", width-len(indent), width-len("    "))
	p.text.WriteString(indent + strings.Join(lines, "\n    ") + "\n")
}

// pack joins items into lines. An item that is longer than a line, such as a name, stays whole so that it can be copied.
func pack(items []string, separator string, first, later int) (lines []string) {
	room := first
	for _, item := range items {
		switch last := len(lines) - 1; {
		case last < 0:
			lines = append(lines, item)
		case utf8.RuneCountInString(lines[last]+separator+item) <= room:
			lines[last] += separator + item
		default:
			lines, room = append(lines, item), later
		}
	}
	return lines
}

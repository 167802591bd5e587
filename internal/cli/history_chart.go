package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/rules/timeline"
)

// mark is what one cell of a chart shows. Of two in one cell, the greater is drawn.
type mark int

const (
	markNone mark = iota
	markLeads
	markIdle
	markUnknown
	markMerged
	markNewLeader
	markNoLeader
	markAction
	markGap
	markStretchedGap
	markLost
	markUnreachable
	markAPIStall
)

var marks = map[mark]struct {
	symbol  string
	style   style
	meaning string
}{
	markNone:         {" ", "", ""},
	markLeads:        {"-", "", "has a leader"},
	markIdle:         {".", "", "needs none"},
	markUnknown:      {"?", "", "not known"},
	markMerged:       {":", styleYellow, "several incidents in here"},
	markNewLeader:    {"|", "", "new leader"},
	markNoLeader:     {"_", styleRed, "no leader"},
	markAction:       {"*", styleCyan, "LeaseGuard acted"},
	markGap:          {"~", styleYellow, "could not renew"},
	markStretchedGap: {"=", styleCyan, "survived, stretched"},
	markLost:         {"X", styleRed, "lost leadership"},
	markUnreachable:  {"!", styleYellow, "LeaseGuard got no answer"},
	markAPIStall:     {"#", styleRed, "API stall"},
}

// bar is a timeline's time, cut into cells.
type bar struct {
	from  time.Time
	span  time.Duration
	cells []mark
}

func (c chronicle) newBar(cells int, background mark) bar {
	return bar{c.From.Time, max(c.To.Sub(c.From.Time), time.Second), slices.Repeat([]mark{background}, cells)}
}

func (b bar) cell(t time.Time) int {
	return min(max(int(float64(t.Sub(b.from))/float64(b.span)*float64(len(b.cells))), 0), len(b.cells)-1)
}

// draw fills at least one cell, however short the time.
func (b bar) draw(from, to time.Time, m mark) {
	first := b.cell(from)
	for i := first; i <= max(first, b.cell(to.Add(-time.Millisecond))); i++ {
		b.cells[i] = max(b.cells[i], m)
	}
}

func (b bar) drawEpisode(e *v1alpha1.Episode, m mark) {
	if e.Times() == 1 {
		b.draw(e.From.Time, e.End(), m)
		return
	}
	// Only the first and the last of merged episodes have a known time.
	if m != markNewLeader && m != markAction {
		b.draw(e.From.Time, e.End(), min(m, markMerged))
	}
	if !e.From.Time.Before(b.from) {
		b.draw(e.From.Time, e.From.Time, m)
	}
	b.draw(e.End(), e.End(), m)
}

func (b bar) text(colour bool, used map[mark]bool) string {
	var text strings.Builder
	for _, m := range b.cells {
		used[m] = true
		if look := marks[m]; colour && look.style != "" {
			text.WriteString(string(look.style) + look.symbol + string(styleReset))
		} else {
			text.WriteString(look.symbol)
		}
	}
	return text.String()
}

// axis gives the time of every so many cells.
func (b bar) axis() string {
	layout := "15:04"
	if b.span <= 20*time.Minute {
		layout = time.TimeOnly
	} else if b.span > 24*time.Hour {
		layout = "01-02 15:04"
	}
	step, axis := len(layout)+5, ""
	for i := 0; i+len(layout) < len(b.cells); i += step {
		at := b.from.Add(b.span / time.Duration(len(b.cells)) * time.Duration(i))
		axis += fmt.Sprintf("%-*s", step, "|"+at.UTC().Format(layout))
	}
	return strings.TrimRight(axis, " ")
}

func markOf(c *timeline.Controller, e *timeline.Entry) mark {
	switch e.Type {
	case v1alpha1.EpisodeLost:
		return markLost
	case v1alpha1.EpisodeSurvivedStretched:
		return markStretchedGap
	case v1alpha1.EpisodeNoLeader:
		return markNoLeader
	case v1alpha1.EpisodeNewLeader:
		return markNewLeader
	case v1alpha1.EpisodeNoLeaderNeeded:
		return markIdle
	default:
	}
	told := func(other timeline.Entry) bool {
		return (other.Survival() || other.Type == v1alpha1.EpisodeNoLeader) && other.From.Time.Before(e.End()) && other.End().After(e.From.Time)
	}
	switch {
	case e.Survival() || e.Type == timeline.Stall:
		return markGap
	case timeline.IsAction(e.Type):
		return markAction
	case e.Type == v1alpha1.EpisodeAPIStall && (e.Times() > 1 || e.Unaffected || slices.ContainsFunc(c.Entries, told)):
		return markNone
	}
	return markUnknown
}

// chart draws the API server's row, and one for each controller.
func (c chronicle) chart(p *page) {
	const api, fewestCells = "API server", 20
	names := len(api)
	for _, controller := range c.Controllers {
		names = max(names, len(c.name(controller.Namespace, controller.Guard)))
	}
	names = min(names, c.width*3/10)
	figures := func(leader, lost, without string) string { return fmt.Sprintf("  %-6s %4s %9s", leader, lost, without) }
	if c.width-names-2-len(figures("", "", "")) < fewestCells {
		figures = func(string, string, string) string { return "" }
	}
	cells, used := c.width-names-2-len(figures("", "", "")), map[mark]bool{}
	// The parts are safe already, and their spaces must stay.
	row := func(name, middle, right string) {
		p.text.WriteString(strings.TrimRight(fmt.Sprintf("%-*s  %s%s", names, shorten(name, names), middle, right), " ") + "\n")
	}

	stalls := c.newBar(cells, markNone)
	p.wrapped(c.width, "", fmt.Sprintf("From %s to %s UTC; a column is %s.", dateTime(c.From.Time), endTime(c.From.Time, c.To.Time), lengthText(stalls.span/time.Duration(cells))))
	p.blank()
	row("", fmt.Sprintf("%-*s", cells, stalls.axis()), figures("LEADER", "LOST", "NO LEADER"))
	for _, incident := range c.Incidents {
		if m, drawn := map[v1alpha1.EpisodeType]mark{v1alpha1.EpisodeAPIStall: markAPIStall, timeline.Unreachable: markUnreachable}[incident.Type]; drawn {
			stalls.drawEpisode(&incident.Episode, m)
		}
	}
	if slices.Max(stalls.cells) != markNone {
		row(api, stalls.text(p.colour, used), "")
	}
	for i := range c.Controllers {
		controller, b := &c.Controllers[i], c.newBar(cells, markLeads)
		for j := range controller.Entries {
			b.drawEpisode(&controller.Entries[j].Episode, markOf(controller, &controller.Entries[j]))
		}
		row(c.name(controller.Namespace, controller.Guard), b.text(p.colour, used),
			figures(leaderColumn(controller.Leaders), strconv.Itoa(int(controller.Totals.Losses)), lengthText(controller.Totals.WithoutLeader.Duration)))
	}
	p.blank()
	c.legend(p, used)
}

func (c chronicle) legend(p *page, used map[mark]bool) {
	var items []string
	for m := markLeads; m <= markAPIStall; m++ {
		if used[m] {
			items = append(items, marks[m].symbol+" "+marks[m].meaning)
		}
	}
	p.text.WriteString(strings.Join(pack(items, "   ", c.width, c.width), "\n") + "\n")
}

// leaderColumn is the end of the leader's name, which is what tells a workload's pods apart.
func leaderColumn(pods []string) string {
	switch len(pods) {
	case 0:
		return "-"
	case 1:
		name := []rune(safetext.Line(pods[0][strings.LastIndex(pods[0], "-")+1:], maxLineBytes))
		return "*" + string(name[max(0, len(name)-5):])
	}
	return shorten(fmt.Sprintf("%d pods", len(pods)), 6)
}

// shorten cuts the middle out of a name, since names differ at either end.
func shorten(name string, width int) string {
	runes := []rune(safetext.Line(name, maxLineBytes))
	if len(runes) <= width {
		return string(runes)
	}
	return string(runes[:width/2]) + "~" + string(runes[len(runes)-(width-1)/2:])
}

package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/observe/discover"
	"leaseguard.io/leaseguard/internal/rules/risk"
)

// Risk is what faults would do to the controller of an Election.
type Risk struct {
	risk.Assessment
	// Outcome is that of the stall in the forecast.
	Outcome risk.Outcome `json:"outcome"`
}

func assess(seen discover.Observation, locks []Lock, stale func(*v1alpha1.LeaseGuard) bool) *risk.Assessment {
	switch s := seen.Snapshot; {
	case s != nil && seen.Guard != "":
		return risk.Assess(s, risk.GuardingOf(s.Guard, stale(s.Guard)))
	case s != nil:
		return risk.Assess(s, risk.Unguarded)
	case seen.Guard != "":
		return risk.Unknown(risk.NotReady, "its guard does not work, or its pods or locks could not be read")
	case seen.Workload != nil:
		return risk.Unknown(risk.Unguarded, "its pods or locks could not be read")
	case locks[0].State != Vacant:
		return risk.Unknown(risk.Unguarded, "no workload is known to hold this lock")
	}
	return nil
}

// atRisk returns the elections that have a risk, weakest first.
func (c checkup) atRisk() []Election {
	elections := slices.DeleteFunc(slices.Clone(c.Elections), func(e Election) bool { return e.Risk == nil })
	slices.SortStableFunc(elections, func(a, b Election) int { return a.Risk.Stall.Compare(b.Risk.Stall) })
	return elections
}

// predict forecasts a stall of this length, or else one that says much about these controllers.
func (c *checkup) predict(stall time.Duration) {
	var fleet []risk.Tolerance
	elections := c.atRisk()
	for _, e := range elections {
		fleet = append(fleet, e.Risk.Stall)
	}
	if stall == 0 {
		stall = risk.TellingStall(fleet)
	}
	for _, e := range elections {
		e.Risk.Outcome = e.Risk.Stall.In(stall)
	}
	if len(fleet) > 0 {
		c.Forecast = new(risk.Predict(fleet, stall))
	}
}

func (c checkup) describeRisk(p *page) {
	elections := c.atRisk()
	if len(elections) == 0 {
		return
	}
	rows := [][]string{{"NAMESPACE", "CONTROLLER", "GUARD", "SURVIVES", "FAILS AT", "CLOSEST", "CRASH", "LOST NODE", "STRETCH"}}
	for _, e := range elections {
		r := e.Risk
		rows = append(rows, []string{
			e.Namespace, subjectOf(e), string(r.Guard), survivesText(r.Stall), endsText(r.Stall), marginText(r.Margin),
			failoverText(r.Crash), failoverText(r.LostNode), optionText(r.Stretch),
		})
	}
	legend := "SURVIVES and FAILS AT are lengths of an API stall. CRASH and LOST NODE are about how long there is no leader."
	if slices.ContainsFunc(elections, func(e Election) bool { return e.Risk.Margin != nil }) {
		legend += "\nCLOSEST is the gap in renewals that came nearest to the gap at which the leader gives up."
	} else {
		rows = withoutColumn(rows, "CLOSEST")
	}
	p.blank()
	p.table(withNamespaces(rows, c.spansNamespaces()))
	p.blank()
	p.lines("", legend)
	if only := elections[0].Risk; len(elections) == 1 {
		if only.Stall.Unknown != "" {
			p.lines("", "What it survives is not known, because "+only.Stall.Unknown+".")
		}
		if only.Stretch.Way != risk.UnknownWay {
			p.lines("", "Stretch: "+only.Stretch.Message)
		}
	} else {
		p.lines("", "? is not known. `kubectl leaseguard doctor TYPE/NAME` says why, and gives the details of a stretch.")
	}
	p.heading(styleBold, c.Forecast.String())
}

func secondsText(seconds *int32) string {
	if seconds == nil {
		return "?"
	}
	return fmt.Sprintf("%ds", *seconds)
}

func survivesText(t risk.Tolerance) string {
	if t.Unlimited {
		return "any"
	}
	return secondsText(t.SurvivesSeconds)
}

func endsText(t risk.Tolerance) string {
	if t.Unlimited {
		return "never"
	}
	return secondsText(t.EndsSeconds)
}

func marginText(m *risk.Margin) string {
	switch {
	case m == nil:
		return ""
	case m.Timeouts == 1:
		return "timed out"
	case m.Timeouts > 1:
		return fmt.Sprintf("timed out %d times", m.Timeouts)
	case m.Unwatched.Duration > 0:
		return fmt.Sprintf("up to %.0fs", m.Unwatched.Seconds())
	case m.ClosestCall == nil:
		return "no gap"
	case m.ClosestCall.Limit == nil:
		return fmt.Sprintf("%.0fs of ?", m.ClosestCall.Gap.Seconds())
	}
	return fmt.Sprintf("%.0fs of %.0fs", m.ClosestCall.Gap.Seconds(), m.ClosestCall.Limit.Seconds())
}

var waits = map[risk.Wait]string{risk.ForPoll: "poll", risk.ForRestart: "restart", risk.ForNewPod: "new pod", risk.ForNode: "until it is back"}

func failoverText(f risk.Failover) string {
	switch {
	case f.Seconds == nil || f.Plus == "":
		return secondsText(f.Seconds)
	case *f.Seconds == 0 || f.Plus == risk.ForNode:
		return waits[f.Plus]
	}
	return secondsText(f.Seconds) + "+" + waits[f.Plus]
}

func optionText(o risk.Option) string {
	if o.Result == nil {
		return string(o.Way)
	}
	text := fmt.Sprintf("%s: survives %s, crash %s, lost node %s", o.Way, survivesText(o.Result.Stall), failoverText(o.Result.Crash), failoverText(o.Result.LostNode))
	if slices.Contains(o.Needs, risk.NeedsStandbys) {
		text += "; needs stretch.standbys"
	}
	return text
}

// gate is the check of --survive.
type gate struct {
	survive      time.Duration
	allowUnknown bool
}

// check reports whether the controllers pass, and names all that does not or that passes only by --allow-unknown.
func (g gate) check(out io.Writer, c checkup) (passed bool) {
	if g.survive == 0 {
		return true
	}
	var weak, unknown []string
	for _, e := range c.atRisk() {
		switch name, stall := e.Namespace+"/"+subjectOf(e), e.Risk.Stall; {
		case e.Risk.Outcome == risk.Survives:
		case e.Risk.Outcome == risk.UnknownOutcome:
			unknown = append(unknown, name+": "+stall.Unknown)
		case stall.SurvivesSeconds == nil:
			weak = append(weak, name+" fails at "+endsText(stall))
		default:
			weak = append(weak, name+" is sure to survive only "+survivesText(stall))
		}
	}
	if len(c.Elections) == 0 {
		unknown = append(unknown, "no election was found")
	}
	if c.incomplete {
		unknown = append(unknown, "the report is incomplete, so a controller may be missing from it")
	}
	list := func(heading string, items []string) {
		if len(items) > 0 {
			fmt.Fprint(out, safeLines(fmt.Sprintf(heading, g.survive.Seconds())+"\n  "+strings.Join(items, "\n  "), ""))
		}
	}
	list("Failed, as these may not survive an API stall of %gs:", weak)
	if g.allowUnknown {
		list("Not checked against an API stall of %gs:", unknown)
	} else {
		list("Failed, as these cannot be checked against an API stall of %gs (--allow-unknown passes them):", unknown)
	}
	return len(weak) == 0 && (len(unknown) == 0 || g.allowUnknown)
}

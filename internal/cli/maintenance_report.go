package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"leaseguard.io/leaseguard/internal/rules/maintenance"
	"leaseguard.io/leaseguard/internal/rules/risk"
)

// Maintenance is the result of preparing or ending maintenance.
type Maintenance struct {
	Owner string `json:"owner"`
	// Until is the end of the window that was asked for.
	Until    time.Time `json:"until,omitzero"`
	DryRun   bool      `json:"dryRun,omitempty"`
	TimedOut bool      `json:"timedOut,omitempty"`
	// Done counts the guards of which nothing more is asked.
	Done    int          `json:"done"`
	Summary string       `json:"summary"`
	Guards  []GuardState `json:"guards"`
	// Unguarded are the controllers that have no guard, and may not survive the stall.
	Unguarded []Unguarded `json:"unguarded,omitempty"`
	Unseen    []string    `json:"unseen,omitempty"`

	allNamespaces bool
}

// GuardState is where one guard stands.
type GuardState struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Workload  string `json:"workload"`
	maintenance.Verdict
}

// Unguarded is a controller that maintenance cannot prepare.
type Unguarded struct {
	Namespace string `json:"namespace"`
	// Controller is its workload, or else its lock.
	Controller string         `json:"controller"`
	Stall      risk.Tolerance `json:"stall"`
}

func (m Maintenance) describe(p *page) {
	rows := [][]string{{"NAMESPACE", "GUARD", "WORKLOAD", "STATE", "SURVIVES"}}
	for _, g := range m.Guards {
		survives := ""
		if g.Stall != nil {
			survives = survivesText(*g.Stall)
		}
		rows = append(rows, []string{g.Namespace, g.Name, g.Workload, string(g.State), survives})
	}
	for _, u := range m.Unguarded {
		rows = append(rows, []string{u.Namespace, "", u.Controller, "Unguarded", survivesText(u.Stall)})
	}
	if m.Until.IsZero() {
		rows = withoutColumn(rows, "SURVIVES")
	}
	p.table(withNamespaces(rows, m.allNamespaces))
	p.blank()
	for _, g := range m.Guards {
		if g.Message != "" {
			p.lines("", g.Namespace+"/"+g.Name+": "+g.Message)
		}
	}
	if m.Done < len(m.Guards) {
		p.heading(styleRed, m.Summary)
	} else {
		p.heading(styleBold, m.Summary)
	}
}

// clause names the guards in a state, or returns nothing.
func (m Maintenance) clause(what string, state maintenance.State) []string {
	const mostNames = 3
	var names []string
	for _, g := range m.Guards {
		if g.State == state {
			names = append(names, g.Namespace+"/"+g.Name)
		}
	}
	if len(names) == 0 {
		return nil
	} else if len(names) > mostNames {
		return []string{fmt.Sprintf("%s: %s and %d more", what, strings.Join(names[:mostNames], ", "), len(names)-mostNames)}
	}
	return []string{what + ": " + strings.Join(names, ", ")}
}

// summarize joins the first clauses with those about the guards that fall short.
func (m *Maintenance) summarize(clauses []string, failed, conclusion string) {
	clauses = slices.Concat(clauses, m.clause(failed, maintenance.Failed), m.clause("only observing", maintenance.Observing),
		m.clause("paused", maintenance.Paused), m.clause("LeaseGuard is not running for", maintenance.Stale), m.clause("still waiting", maintenance.Waiting))
	switch {
	case m.DryRun:
		conclusion = "This was a dry run, and changed nothing."
	case m.TimedOut:
		conclusion += " The timeout has passed. LeaseGuard goes on; run this again to wait for it."
	}
	m.Summary = strings.TrimSpace(strings.Join(clauses, "; ") + ". " + strings.TrimSpace(conclusion))
}

type preparation struct{ maintenance.Preparation }

func (p preparation) conclude(m *Maintenance) {
	m.Until = p.Until
	m.Unguarded = slices.DeleteFunc(m.Unguarded, func(u Unguarded) bool { return u.Stall.In(p.Survive) == risk.Survives })
	clauses := []string{fmt.Sprintf("%d of %d ready", m.Done, len(m.Guards))}
	if m.DryRun {
		clauses[0] = fmt.Sprintf("%d of %d would be ready", m.Done, len(m.Guards))
	}
	weakest := risk.Tolerance{Unlimited: true}
	for _, g := range m.Guards {
		if g.State.Good() && g.Stall != nil && g.Stall.Compare(weakest) < 0 {
			weakest = *g.Stall
		}
	}
	if !weakest.Unlimited {
		clauses = append(clauses, "the weakest of them survives "+survivesText(weakest))
	}
	if len(m.Unguarded) > 0 {
		clauses = append(clauses, fmt.Sprintf("%d more without a guard may not survive", len(m.Unguarded)))
	}
	conclusion := fmt.Sprintf("For these guards it is safe to begin, until %s.", p.Until.Format(time.RFC3339))
	if m.TimedOut {
		conclusion = "It is not safe to begin."
	} else if m.Done < len(m.Guards) {
		conclusion = "It is not safe to begin. --except leaves out a guard whose restart you accept."
	}
	m.summarize(clauses, "not ready", conclusion)
}

type ending struct{ maintenance.Ending }

func (ending) conclude(m *Maintenance) {
	m.Unguarded = nil
	ended, format := 0, "%d of %d ended"
	for _, g := range m.Guards {
		if g.State.Good() && g.State != maintenance.Kept {
			ended++
		}
	}
	if m.DryRun {
		format = "%d of %d would have no stretch"
	}
	m.summarize(append([]string{fmt.Sprintf(format, ended, len(m.Guards))}, m.clause("kept stretched", maintenance.Kept)...), "failed", "")
}

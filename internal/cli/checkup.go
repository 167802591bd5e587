package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"leaseguard.io/leaseguard/internal/rules/risk"
)

type checkup struct {
	Elections []Election `json:"elections"`
	// Forecast is absent if no controller needs a leader.
	Forecast  *risk.Forecast `json:"forecast,omitempty"`
	Unseen    []string       `json:"unseen,omitempty"`
	namespace string
	// incomplete means that an election may have been missed.
	incomplete bool
}

func (c checkup) describe(p *page) {
	rows := [][]string{{"NAMESPACE", "WORKLOAD", "LOCK", "STATE", "HOLDER", "TIMINGS", "CAUSE"}}
	for _, e := range c.Elections {
		var causes []string
		for _, finding := range e.Findings {
			if !slices.Contains(causes, string(finding.Reason)) {
				causes = append(causes, string(finding.Reason))
			}
		}
		cause := strings.Join(causes, ",")
		if len(e.Locks) == 0 {
			rows = append(rows, []string{e.Namespace, e.Workload, "", string(Unknown), "", "", cause})
		}
		for _, l := range e.Locks {
			rows = append(rows, []string{e.Namespace, e.Workload, lockName(l, e.Namespace), string(l.State), shortHolder(l.Holder), l.Timings, cause})
		}
	}
	p.table(withNamespaces(rows, c.spansNamespaces()))
	for _, e := range c.Elections {
		if len(e.Findings) > 0 {
			p.blank()
			p.heading(styleBold, fmt.Sprintf("%s in namespace %s", subjectOf(e), e.Namespace))
		}
		p.findings(e.Findings)
	}
	c.describeRisk(p)
}

// spansNamespaces is also true if a lock in this namespace belongs to a workload in another.
func (c checkup) spansNamespaces() bool {
	return slices.ContainsFunc(c.Elections, func(e Election) bool { return e.Namespace != c.namespace })
}

func subjectOf(e Election) string {
	if len(e.Locks) == 0 {
		return e.Workload
	}
	return cmp.Or(e.Workload, lockName(e.Locks[0], e.Namespace))
}

func lockName(l Lock, from string) string {
	if l.Namespace == from {
		return string(l.Kind) + "/" + l.Name
	}
	return string(l.Kind) + "/" + l.Namespace + "/" + l.Name
}

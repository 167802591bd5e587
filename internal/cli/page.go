package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/safetext"
)

const maxLineBytes = 2000

type style string

const (
	styleRed    style = "\x1b[1;31m"
	styleYellow style = "\x1b[1;33m"
	styleCyan   style = "\x1b[1;36m"
	styleBold   style = "\x1b[1m"
	styleReset  style = "\x1b[0m"
)

var severityStyles = map[v1alpha1.Severity]style{
	v1alpha1.SeverityCritical: styleRed,
	v1alpha1.SeverityWarning:  styleYellow,
	v1alpha1.SeverityInfo:     styleCyan,
}

// page is text for people. Its methods make all that they are given safe, so the only escapes are its own colours.
type page struct {
	text   strings.Builder
	colour bool
}

func (p *page) lines(indent, text string) {
	p.text.WriteString(safeLines(text, indent))
}

func (p *page) blank() {
	p.text.WriteByte('\n')
}

func (p *page) heading(s style, text string) {
	text = safetext.Line(text, maxLineBytes)
	if p.colour {
		text = string(s) + text + string(styleReset)
	}
	p.text.WriteString(text + "\n")
}

func (p *page) table(rows [][]string) {
	columns := tabwriter.NewWriter(&p.text, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(safetext.Line(cell, maxLineBytes), "-")
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	// A strings.Builder does not fail.
	_ = columns.Flush()
}

// withNamespaces keeps or drops the first column, as kubectl does.
func withNamespaces(rows [][]string, shown bool) [][]string {
	for i := range rows {
		if !shown {
			rows[i] = rows[i][1:]
		}
	}
	return rows
}

// withoutColumn drops the column that has this heading.
func withoutColumn(rows [][]string, heading string) [][]string {
	column := slices.Index(rows[0], heading)
	for i := range rows {
		rows[i] = slices.Delete(rows[i], column, column+1)
	}
	return rows
}

// shortHolder leaves out an identity's UUID.
func shortHolder(holder string) string {
	const fitsAColumn = 63
	return safetext.Line(lock.ParseIdentity(holder).Host, fitsAColumn)
}

func (p *page) findings(findings []v1alpha1.Finding) {
	for _, finding := range findings {
		p.blank()
		p.finding(finding)
	}
}

func (p *page) finding(f v1alpha1.Finding) {
	p.heading(severityStyles[f.Severity], string(f.Severity)+": "+string(f.Reason))
	p.lines("  ", f.Message)
	if len(f.Evidence) > 0 {
		p.lines("  ", "Evidence:")
	}
	for _, evidence := range f.Evidence {
		p.lines("    ", safetext.Line(evidence, maxLineBytes))
	}
	if f.Remedy == (v1alpha1.Remedy{}) {
		return
	}
	p.lines("  ", "Remedy:")
	p.lines("    ", f.Remedy.Summary)
	p.lines("      ", f.Remedy.Command)
	if f.Remedy.Manifest != "" {
		// An indented "---" does not separate documents, so a manifest stands at the margin, ready to paste.
		p.blank()
		p.lines("", f.Remedy.Manifest)
	}
}

// safeLines makes each line of text safe and keeps its indentation.
func safeLines(text, indent string) string {
	var safe strings.Builder
	for line := range strings.Lines(text) {
		margin := len(line) - len(strings.TrimLeft(line, " "))
		safe.WriteString(indent + line[:margin] + safetext.Line(line, maxLineBytes) + "\n")
	}
	return safe.String()
}

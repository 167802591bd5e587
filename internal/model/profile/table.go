package profile

import (
	"cmp"
	"fmt"
	"strings"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// Tables describes every profile in Markdown.
func Tables() (string, error) {
	entries, err := catalog()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	section := func(title string, header []string, cells func(*entry) []string) {
		fmt.Fprintf(&text, "## %s\n\n| Profile | %s |\n|---%s|\n", title, strings.Join(header, " | "), strings.Repeat("|---", len(header)))
		for i := range entries {
			fmt.Fprintf(&text, "| `%s` | %s |\n", entries[i].Name, strings.Join(cells(&entries[i]), " | "))
		}
		text.WriteString("\n")
	}
	section("Images and locks", []string{"From", "Matches", "Locks"}, func(e *entry) []string {
		return []string{cmp.Or(e.Since.label(), "any"), e.matchCell(), e.locksCell()}
	})
	section("Timings", []string{"Lease/renew/retry", "Knobs", "Honours the record", "Notes"}, func(e *entry) []string {
		return []string{e.defaultsCell(), e.knobsCell(), e.honorsCell(), e.notesCell()}
	})
	section("Side effects and lost locks", []string{"Side effects", "Rejoins"}, func(e *entry) []string {
		if e.Rejoins {
			return []string{e.sideEffectsCell(), "yes"}
		}
		return []string{e.sideEffectsCell(), ""}
	})
	section("Sources", []string{"Read in"}, func(e *entry) []string {
		return []string{lines(e.Sources, func(s source) string {
			return s.Repository + " at " + strings.Join(s.Refs, ", ") + ": " + code(s.Paths...)
		})}
	})
	return text.String(), nil
}

func (e *entry) matchCell() string {
	cell := cmp.Or(code(e.Images...), "any image")
	if e.Runs != "" {
		cell += " running " + code(e.Runs)
	}
	if len(e.RunsNot) > 0 {
		cell += " without " + code(e.RunsNot...)
	}
	return cell
}

func (e *entry) locksCell() string {
	cell := lines(e.Locks, func(r lockRule) string {
		name := strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
		switch {
		case r.PerCSIDriver:
			name += "<driver>"
		case r.Name == "":
			name = "$" + string(r.NameFrom[0])
		case r.Suffix != "":
			name += "-$" + string(r.SuffixFrom[0])
		}
		if r.IfHeld {
			return string(r.kind()) + " " + code(name) + r.note() + ", if held"
		}
		return string(r.kind()) + " " + code(name) + r.note()
	})
	switch {
	case cell != "":
		return cell
	case e.Family.Many:
		return "Leases " + code(e.Family.Pattern)
	}
	return "Lease " + code(e.Family.Pattern)
}

func (e *entry) defaultsCell() string {
	return lines(e.Defaults, func(r defaultsRule) string { return r.value().String() + r.note() })
}

func (e *entry) knobsCell() string {
	switch {
	case e.Knobs != nil:
		cell := code(e.Knobs.LeaseDuration, e.Knobs.RenewDeadline) + e.Knobs.note()
		if len(e.Knobs.Except) > 0 {
			cell += ", but not in " + join(e.Knobs.Except, ", ", release.label)
		}
		return cell
	case e.Derived != nil:
		return code(e.Derived.Knob) + ", for all timings" + e.Derived.note()
	case e.Advice != "":
		return "in its configuration"
	}
	return "none"
}

func (e *entry) honorsCell() string {
	if e.HonorsRecord == nil {
		return "not assumed"
	}
	return "yes" + e.HonorsRecord.note()
}

func (e *entry) sideEffectsCell() string {
	cell := string(cmp.Or(e.SideEffects, v1alpha1.SideEffectsExternal))
	if len(e.ExternalWith) > 0 {
		cell += ", but not with " + join(e.ExternalWith, " or ", func(name v1alpha1.KnobName) string { return code(name) })
	}
	return cell
}

func (e *entry) notesCell() string {
	var notes []string
	add := func(applies bool, note string) {
		if applies {
			notes = append(notes, note)
		}
	}
	add(e.Election.OffByDefault, "Elects only with "+code(e.Election.EnabledBy...)+".")
	add(e.CarriesTraffic, "Its lock carries traffic, so longer is worse.")
	add(e.KeepsLeading, "Its locks do not bound what a leader does.")
	add(e.LeadsOnRead, "Its Lease is released only once the holder's pod is gone for good.")
	add(len(e.Charts) > 0, "Knows the values of chart "+join(e.Charts, ", ", func(c Chart) string { return code(c.Name) })+".")
	add(e.BootstrapTokenTTL != "", "Has "+code(e.BootstrapTokenTTL)+".")
	if e.NeverReleases != nil {
		notes = append(notes, "Does not release on exit"+e.NeverReleases.note()+".")
	}
	for _, fix := range e.Fixes {
		notes = append(notes, fix.Text)
	}
	return strings.Join(notes, " ")
}

func (s *span) note() string {
	var bounds []string
	if s.Since.known() {
		bounds = append(bounds, "from "+s.Since.label())
	}
	if s.Before.known() {
		bounds = append(bounds, "before "+s.Before.label())
	}
	if len(bounds) == 0 {
		return ""
	}
	return " (" + strings.Join(bounds, ", ") + ")"
}

// label drops the -0 with which a bound takes in the builds that precede a release.
func (r release) label() string {
	if !r.known() {
		return ""
	}
	return strings.TrimSuffix(r.String(), "-0")
}

func code[S ~string](words ...S) string {
	return join(words, ", ", func(word S) string { return "`" + string(word) + "`" })
}

func lines[T any](items []T, describe func(T) string) string { return join(items, "<br>", describe) }

func join[T any](items []T, separator string, describe func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = describe(item)
	}
	return strings.Join(texts, separator)
}

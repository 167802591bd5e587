package profile

import (
	"cmp"
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

func (e *entry) resolve(s subject) Match {
	m := Match{
		Name:              e.Name,
		Container:         s.container.Name,
		Advice:            e.Advice,
		HonorsRecord:      e.HonorsRecord.covers(s.release),
		IgnoresRecord:     e.HonorsRecord != nil && s.release.known() && !e.HonorsRecord.covers(s.release),
		NeverReleases:     e.NeverReleases.covers(s.release),
		CarriesTraffic:    e.CarriesTraffic,
		KeepsLeading:      e.KeepsLeading,
		LeadsOnRead:       e.LeadsOnRead,
		Rejoins:           e.Rejoins,
		BootstrapTokenTTL: e.BootstrapTokenTTL,
		RefreshesTokens:   e.RefreshesTokens.presumed(s.release),
	}
	if s.lacks("--kubeconfig") && s.lacks(e.ExternalWith...) {
		m.SideEffects = e.SideEffects
	}
	hasConfigFile := !s.lacks(e.ConfigFile...)
	m.NeedsNoLeader = e.Election.skipped(s, hasConfigFile)
	if !s.electsElsewhere() {
		m.Locks, m.Family = e.resolveLocks(s, hasConfigFile)
	}
	if i := slices.IndexFunc(e.Charts, func(c Chart) bool { return c.installed(s.workload) }); i >= 0 {
		m.Chart, m.Advice = &e.Charts[i], cmp.Or(e.Charts[i].Advice, e.Advice)
	}
	if e.Knobs.existIn(s.release) {
		m.Knobs = new(e.Knobs.Knobs)
	}
	if e.Derived != nil && e.Derived.covers(s.release) {
		m.Derived = new(e.Derived.Derived)
	}
	for _, rule := range e.Defaults {
		if !hasConfigFile && rule.presumed(s.release) {
			m.Defaults = rule.value()
			break
		}
	}
	for _, fix := range e.Fixes {
		if fix.covers(s.release) {
			m.Fix = fix.Text
		}
	}
	return m
}

// electionRule says when a controller runs no election.
type electionRule struct {
	EnabledBy    []v1alpha1.KnobName `json:"enabledBy"`
	DisabledBy   []v1alpha1.KnobName `json:"disabledBy"`
	OffByDefault bool                `json:"offByDefault"`
	// ReplacedBy lists knobs that put something else in the election's place, whatever their value.
	ReplacedBy []v1alpha1.KnobName `json:"replacedBy"`
	// Absent is the releases that have no election.
	Absent *span `json:"absent"`
	// LoneStatefulSet is a workload whose only replica leads without an election.
	LoneStatefulSet *loneRule `json:"loneStatefulSet"`
	// Formerly replaces this rule in the releases that had other switches.
	Formerly *formerRule `json:"formerly"`
}

type formerRule struct {
	span
	electionRule
}

type loneRule struct {
	span
	Name string `json:"name"`
}

func (r electionRule) skipped(s subject, hasConfigFile bool) bool {
	if r.Formerly != nil && r.Formerly.covers(s.release) {
		return r.Formerly.skipped(s, hasConfigFile)
	}
	if r.Absent.covers(s.release) || r.LoneStatefulSet.fits(s) || slices.ContainsFunc(r.ReplacedBy, s.has) {
		return true
	}
	if disabled, _ := s.switched(r.DisabledBy); disabled {
		return true
	}
	if enabled, known := s.switched(r.EnabledBy); known {
		return !enabled
	}
	return r.OffByDefault && !hasConfigFile && s.lacks(r.EnabledBy...)
}

func (r *loneRule) fits(s subject) bool {
	return r != nil && r.covers(s.release) && s.workload.Replicas == 1 &&
		s.workload.Ref == v1alpha1.TargetReference{Kind: v1alpha1.KindStatefulSet, Name: r.Name}
}

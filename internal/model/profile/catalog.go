package profile

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// entry is one controller in data/. docs/profiles.md explains the fields.
type entry struct {
	Name string `json:"name"`
	// Since is the oldest release that was checked. An older one does not match.
	Since release `json:"since"`

	Images       []string          `json:"images"`
	Runs         string            `json:"runs"`
	RunsNot      []string          `json:"runsNot"`
	VersionFrom  v1alpha1.KnobName `json:"versionFrom"`
	VersionLabel bool              `json:"versionLabel"`

	Locks      []lockRule          `json:"locks"`
	Family     *familyRule         `json:"family"`
	Election   electionRule        `json:"election"`
	ConfigFile []v1alpha1.KnobName `json:"configFile"`

	Defaults []defaultsRule `json:"defaults"`
	Knobs    *knobsRule     `json:"knobs"`
	Derived  *derivedRule   `json:"derived"`
	Advice   string         `json:"advice"`
	Charts   []Chart        `json:"charts"`
	// EntrypointOnly means that the image has no CMD, which a first argument would replace.
	EntrypointOnly bool `json:"entrypointOnly"`

	HonorsRecord   *span     `json:"honorsRecord"`
	NeverReleases  *span     `json:"neverReleases"`
	CarriesTraffic bool      `json:"carriesTraffic"`
	KeepsLeading   bool      `json:"keepsLeading"`
	LeadsOnRead    bool      `json:"leadsOnRead"`
	Fixes          []fixRule `json:"fixes"`

	SideEffects  v1alpha1.SideEffects `json:"sideEffects"`
	ExternalWith []v1alpha1.KnobName  `json:"externalWith"`
	Rejoins      bool                 `json:"rejoins"`

	BootstrapTokenTTL v1alpha1.KnobName `json:"bootstrapTokenTTL"`
	RefreshesTokens   *span             `json:"refreshesTokens"`

	Sources []source `json:"sources"`
}

type defaultsRule struct {
	span
	timings
}

type knobsRule struct {
	span
	v1alpha1.Knobs
	// Except lists releases within the span that lack them.
	Except []release `json:"except"`
}

func (r *knobsRule) existIn(in release) bool {
	return r != nil && r.covers(in) && !slices.ContainsFunc(r.Except, in.is)
}

type derivedRule struct {
	span
	Derived
}

type fixRule struct {
	span
	Text string `json:"text"`
}

// source is where an entry's facts were read.
type source struct {
	Repository string   `json:"repository"`
	Refs       []string `json:"refs"`
	Paths      []string `json:"paths"`
}

//go:embed data/*.yaml
var data embed.FS

// catalog is every entry, by name.
var catalog = sync.OnceValues(func() ([]entry, error) { return load(data) })

func load(files fs.FS) ([]entry, error) {
	names, err := fs.Glob(files, "data/*.yaml")
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		var some []entry
		if err := yaml.UnmarshalStrict(text, &some); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		entries = append(entries, some...)
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

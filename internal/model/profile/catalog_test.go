package profile

import (
	"slices"
	"testing"
	"testing/fstest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/workload"
)

func eachEntry(t *testing.T, check func(*WithT, *entry)) {
	t.Helper()
	entries, err := catalog()
	NewWithT(t).Expect(entries, err).NotTo(BeEmpty())
	for i := range entries {
		t.Run(entries[i].Name, func(t *testing.T) { check(NewWithT(t), &entries[i]) })
	}
}

func TestEveryEntryHasItsOwnNameAndASource(t *testing.T) {
	var names []string
	eachEntry(t, func(g *WithT, e *entry) {
		g.Expect(e.Name).To(MatchRegexp(`^[a-z][-a-z0-9]{0,62}$`))
		g.Expect(names).NotTo(ContainElement(e.Name))
		names = append(names, e.Name)
		g.Expect(e.Sources).To(HaveEach(And(
			HaveField("Repository", MatchRegexp(`^[\w.-]+/[\w.-]+$`)), HaveField("Refs", Not(BeEmpty())), HaveField("Paths", Not(BeEmpty())),
		)))
	})
}

func TestEveryEntryIsTheOnlyOneToMatchItsImages(t *testing.T) {
	entries, _ := catalog()
	eachEntry(t, func(g *WithT, e *entry) {
		g.Expect(len(e.Images) > 0 || e.Runs != "").To(BeTrue(), "it would match every container")
		for _, pattern := range e.Images {
			g.Expect(pattern).To(MatchRegexp(`^[-_*a-z0-9./]+$`))
			g.Expect(pattern).NotTo(MatchRegexp(`^[^/]*\.(io|com|aws|co)/`), "it names a registry")
			g.Expect(pattern).NotTo(BeElementOf("controller", "operator", "manager"))
			c := &corev1.Container{Image: "mirror.example/" + pattern, Args: []string{e.Runs}}
			matching := slices.DeleteFunc(slices.Clone(entries), func(other entry) bool { return !other.describes(c, parseImage(c.Image)) })
			g.Expect(matching).To(ConsistOf(HaveField("Name", e.Name)))
		}
	})
}

func TestEveryEntryHasValidSideEffects(t *testing.T) {
	eachEntry(t, func(g *WithT, e *entry) {
		if e.SideEffects != "" || len(e.ExternalWith) > 0 {
			g.Expect(e.SideEffects).To(Equal(v1alpha1.SideEffectsKubernetesOnly))
		}
	})
}

func TestEveryEntryNamesALock(t *testing.T) {
	eachEntry(t, func(g *WithT, e *entry) {
		g.Expect(len(e.Locks) > 0 || e.Family != nil).To(BeTrue())
		if e.Family != nil {
			g.Expect(e.Family.Pattern).To(MatchRegexp(`^[-*?.a-z0-9]+$`))
		}
		for _, rule := range e.Locks {
			g.Expect(rule.kind()).To(BeElementOf(v1alpha1.KindLease, v1alpha1.KindConfigMap))
			if rule.PerCSIDriver || rule.Name == "" && len(rule.NameFrom) > 0 {
				continue
			}
			ref, valid := rule.resolve(newSubject(&workload.Workload{}, &corev1.Container{}, release{}), false)
			g.Expect(valid && validName(ref)).To(BeTrue(), "lock %q", rule.Name)
		}
	})
}

func TestEveryEntryHasTimingsThatClientGoAccepts(t *testing.T) {
	eachEntry(t, func(g *WithT, e *entry) {
		g.Expect(e.Defaults).NotTo(BeEmpty())
		for _, rule := range e.Defaults {
			timings := rule.value()
			g.Expect([]time.Duration{timings.Lease, timings.Renew, timings.Retry}).To(HaveEach(BeNumerically(">", 0)))
			// Only client-go has these rules, and it writes before it leads.
			if !e.LeadsOnRead || e.Knobs != nil {
				g.Expect(timings.Invalid()).To(BeEmpty())
			}
		}
		if e.Derived != nil {
			defaults, renew := e.Defaults[0].value(), e.Derived.Renew
			value := time.Duration(float64(defaults.Renew-renew.Offset.Duration) / renew.Factor)
			g.Expect(e.Derived.Timings(value)).To(Equal(defaults), "no value of the knob gives the defaults")
		}
	})
}

func TestEveryEntryHasUsableKnobs(t *testing.T) {
	knobName := MatchRegexp(`^(--[A-Za-z][-A-Za-z]*|[A-Za-z]+_[A-Za-z_]+)$`)
	format := BeElementOf(v1alpha1.FormatDuration, v1alpha1.FormatSeconds, v1alpha1.FormatMilliseconds)
	eachEntry(t, func(g *WithT, e *entry) {
		if k := e.Knobs; k != nil {
			g.Expect([]string{string(k.LeaseDuration), string(k.RenewDeadline)}).To(HaveEach(knobName))
			g.Expect(k.LeaseDuration).NotTo(Equal(k.RenewDeadline))
			g.Expect(k.Format).To(format)
			g.Expect(e.Derived).To(BeNil())
		}
		if d := e.Derived; d != nil {
			g.Expect(string(d.Knob)).To(knobName)
			g.Expect(d.Format).To(format)
		}
		g.Expect(e.Advice).To(Or(BeEmpty(), MatchRegexp(`\{lease\}.*\{renew\}`)))
		g.Expect(!e.Election.OffByDefault || len(e.Election.EnabledBy) > 0).To(BeTrue(), "nothing turns its election on")
	})
}

func TestEveryChartTakesItsEntrysKnobs(t *testing.T) {
	eachEntry(t, func(g *WithT, e *entry) {
		var settings []knob.Setting
		switch {
		case e.Knobs != nil:
			settings = []knob.Setting{{Name: e.Knobs.LeaseDuration}, {Name: e.Knobs.RenewDeadline}}
		case e.Derived != nil:
			settings = []knob.Setting{{Name: e.Derived.Knob}}
		}
		for _, chart := range e.Charts {
			g.Expect(chart.List == "" || len(chart.Values) == 0).To(BeTrue(), "it has both a list and keys")
			if len(settings) == 0 {
				g.Expect(chart.Advice).To(MatchRegexp(`\{lease\}.*\{renew\}`))
			} else {
				g.Expect(chart.Change(settings)).NotTo(BeEmpty())
			}
		}
	})
}

func TestNoEntryVouchesForAnUnknownOrFutureRelease(t *testing.T) {
	eachEntry(t, func(g *WithT, e *entry) {
		g.Expect(e.HonorsRecord.covers(release{})).To(BeFalse())
		g.Expect(e.NeverReleases.covers(parseRelease("999.0.0"))).To(BeFalse())
	})
}

func TestLoadRefusesMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"- {name: a, honoursRecord: {}}":      "honoursRecord",
		"- {name: a, since: soon}":            "soon",
		"- {name: a, defaults: [{lease: 1}]}": "data/a.yaml",
	} {
		_, err := load(fstest.MapFS{"data/a.yaml": {Data: []byte(text)}})
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}

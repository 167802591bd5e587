package discover

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// podSuffixes are what each kind of workload adds to its name to name a pod.
var podSuffixes = map[v1alpha1.TargetKind]*regexp.Regexp{
	v1alpha1.KindDeployment:  regexp.MustCompile(`^[a-z0-9]{1,10}-[a-z0-9]{5}$`),
	v1alpha1.KindStatefulSet: regexp.MustCompile(`^[0-9]+$`),
	v1alpha1.KindDaemonSet:   regexp.MustCompile(`^[a-z0-9]{5}$`),
}

// generatedPrefix is how much of a long name the API server keeps before it adds five random characters.
const generatedPrefix = 58

// mayName reports whether a pod of the workload, present or past, could have this hostname.
func mayName(w *workload.Workload, host string) bool {
	if w.Ref.Kind == v1alpha1.KindPod {
		return host == w.Ref.Name
	}
	stem := w.Ref.Name + "-"
	if len(host) == generatedPrefix+5 && w.Ref.Kind != v1alpha1.KindStatefulSet {
		const hashAndDash = 11
		kept := min(len(stem), generatedPrefix)
		return host[:kept] == stem[:kept] && generatedPrefix-kept <= hashAndDash
	}
	suffix, found := strings.CutPrefix(host, stem)
	return found && podSuffixes[w.Ref.Kind].MatchString(suffix) || host != "" && host == w.Template.Spec.Hostname
}

// lockWord must stand alone, or --release-name would name a Lease.
const lockWord = `(?i)(^|[-_]|leader)(elect(ion)?|lease|lock)[-_]?(resource[-_]?)?`

var (
	electionSwitch  = regexp.MustCompile(`(?i)^(--?)?(enable[-_]?)?leader[-_]?elect(ion)?([-_]?enabled?)?$`)
	lockNameKnob    = regexp.MustCompile(lockWord + `(id|name)$`)
	lockSpaceKnob   = regexp.MustCompile(lockWord + `namespace$`)
	worthReading    = regexp.MustCompile(`(?i)lea[ds]e|elect|lock`)
	mentionsLeaders = regexp.MustCompile(`(?i)leader|(^|[-_])election`)
)

// settings is what a workload's flags and variables say about an election.
type settings struct {
	// mentioned means that some setting is about an election, on that it is switched on, and off that it is switched off.
	mentioned, on, off bool
	locks              []namedLock
	// namespaces are those in which its containers are told to elect.
	namespaces []string
}

// hint reports whether the settings suggest an election.
func (s settings) hint() bool { return s.mentioned || len(s.locks) > 0 }

// namedLock is a lock of either kind that a container's settings name.
type namedLock struct{ namespace, name, container string }

func (n namedLock) key(kind v1alpha1.LockKind) lock.Key {
	return lock.Key{Kind: kind, Namespace: n.namespace, Name: n.name}
}

func settingsOf(w *workload.Workload) (s settings) {
	for i := range w.Template.Spec.Containers {
		c := &w.Template.Spec.Containers[i]
		named := namedLock{namespace: w.Namespace, container: c.Name}
		for _, name := range knobsOf(c) {
			if !worthReading.MatchString(string(name)) {
				continue
			}
			s.mentioned = s.mentioned || mentionsLeaders.MatchString(string(name))
			switch value, _, _ := knob.Lookup(c, name); {
			case electionSwitch.MatchString(string(name)):
				on, known := knob.Switch(c, name)
				s.on, s.off = s.on || on, s.off || known && !on
			case lockNameKnob.MatchString(string(name)) && validation.IsDNS1123Subdomain(value) == nil:
				named.name = value
			case lockSpaceKnob.MatchString(string(name)) && validation.IsDNS1123Label(value) == nil:
				named.namespace, s.namespaces = value, append(s.namespaces, value)
			}
		}
		if named.name != "" {
			s.locks = append(s.locks, named)
		}
	}
	s.off = s.off && !s.on
	return s
}

func knobsOf(c *corev1.Container) (names []v1alpha1.KnobName) {
	for _, word := range slices.Concat(c.Command, c.Args) {
		if flag, _, _ := strings.Cut(word, "="); strings.HasPrefix(flag, "-") {
			names = append(names, v1alpha1.KnobName(flag))
		}
	}
	for _, variable := range c.Env {
		names = append(names, v1alpha1.KnobName(variable.Name))
	}
	return names
}

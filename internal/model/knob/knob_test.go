package knob_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
)

type container = corev1.Container

func args(line string) container { return container{Args: strings.Fields(line)} }

func script(text string, positional ...string) container {
	return container{Command: []string{"/bin/sh", "-ec", text}, Args: positional}
}

// withEnv adds NAME=value pairs. A bare NAME takes its value from a Secret.
func withEnv(c container, pairs ...string) container {
	for _, pair := range pairs {
		name, value, literal := strings.Cut(pair, "=")
		variable := corev1.EnvVar{Name: name, Value: value}
		if !literal {
			variable.ValueFrom = &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{Key: name}}
		}
		c.Env = append(c.Env, variable)
	}
	return c
}

func TestLookup(t *testing.T) {
	for name, tt := range map[string]struct {
		in      container
		knob    v1alpha1.KnobName
		want    string
		missing bool
		err     error
	}{
		"joined by an equals sign":      {in: args("--v=2 --ttl=30s"), knob: "--ttl", want: "30s"},
		"in the next word":              {in: args("--ttl 30s --v=2"), knob: "--ttl", want: "30s"},
		"in command":                    {in: container{Command: []string{"manager", "--ttl=30s"}}, knob: "--ttl", want: "30s"},
		"split across command and args": {in: container{Command: []string{"manager", "--ttl"}, Args: []string{"30s"}}, knob: "--ttl", want: "30s"},
		"with one dash":                 {in: args("-ttl=30s"), knob: "--ttl", want: "30s"},
		"repeated":                      {in: args("--ttl=30s --ttl 40s"), knob: "--ttl", want: "40s"},
		"last, with no value":           {in: args("--ttl"), knob: "--ttl"},
		"only a longer flag":            {in: args("--ttl-max=30s"), knob: "--ttl", missing: true},
		"no command and no args":        {knob: "--ttl", missing: true},
		"a knob with no name":           {in: args("- -- --ttl=30s"), missing: true},

		"a variable":                       {in: withEnv(container{}, "A_TTL=30s"), knob: "A_TTL", want: "30s"},
		"a repeated variable":              {in: withEnv(container{}, "A_TTL=30s", "A_TTL=40s"), knob: "A_TTL", want: "40s"},
		"a variable from a Secret":         {in: withEnv(container{}, "A_TTL"), knob: "A_TTL", err: knob.ErrIndirect},
		"a reference":                      {in: withEnv(args("--ttl=$(N)s"), "N=30"), knob: "--ttl", want: "30s"},
		"a chain of references":            {in: withEnv(args("--ttl $(B)"), "A=30s", "B=$(A)"), knob: "--ttl", want: "30s"},
		"a reference to a Secret":          {in: withEnv(args("--ttl=$(N)s"), "N"), knob: "--ttl", err: knob.ErrIndirect},
		"a reference to nothing":           {in: args("--ttl=$(N)s"), knob: "--ttl", err: knob.ErrIndirect},
		"a reference to a later variable":  {in: withEnv(container{}, "A_TTL=$(B)", "B=30s"), knob: "A_TTL", err: knob.ErrIndirect},
		"a variable that refers to itself": {in: withEnv(container{}, "A_TTL=$(A_TTL)"), knob: "A_TTL", err: knob.ErrIndirect},
		"two references":                   {in: withEnv(args("--ttl=$(N)$(U)"), "N=30", "U=s"), knob: "--ttl", err: knob.ErrIndirect},

		"inside a script":          {in: script("exec manager \\\n  -ttl=30s"), knob: "--ttl", err: knob.ErrScript},
		"quoted inside a script":   {in: script(`exec manager "--ttl" 30s`), knob: "--ttl", err: knob.ErrScript},
		"absent from a script":     {in: script("exec manager --v=2"), knob: "--ttl", missing: true},
		"passed through a script":  {in: script(`exec manager "$@"`, "--", "--ttl=30s"), knob: "--ttl", want: "30s"},
		"a variable with a script": {in: withEnv(script("exec manager"), "A_TTL=30s"), knob: "A_TTL", want: "30s"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			value, found, err := knob.Lookup(&tt.in, tt.knob)
			g.Expect(err).To(beError(tt.err))
			g.Expect(value).To(Equal(tt.want))
			g.Expect(found).To(Equal(!tt.missing))
		})
	}
}

func beError(want error) OmegaMatcher {
	if want == nil {
		return Succeed()
	}
	return MatchError(want)
}

func TestLookupDoesNotExpandADoublingChain(t *testing.T) {
	c := withEnv(args("--ttl=$(V64)"), "V0=x")
	for i := range 64 {
		c = withEnv(c, fmt.Sprintf("V%d=$(V%d)$(V%[2]d)", i+1, i))
	}
	_, _, err := knob.Lookup(&c, "--ttl")
	NewWithT(t).Expect(err).To(MatchError(knob.ErrIndirect))
}

func TestSwitch(t *testing.T) {
	for name, tt := range map[string]struct {
		in        container
		knob      v1alpha1.KnobName
		on, known bool
	}{
		"bare":                     {args("--elect"), "--elect", true, true},
		"off":                      {args("--elect=false"), "--elect", false, true},
		"followed by another word": {args("--elect false"), "--elect", true, true},
		"repeated":                 {args("--elect --elect=0"), "--elect", false, true},
		"absent":                   {args("--elect-ttl=30s"), "--elect", false, false},
		"not a boolean":            {args("--elect=maybe"), "--elect", false, false},
		"a reference":              {withEnv(args("--elect=$(ON)"), "ON=true"), "--elect", true, true},
		"partly unresolved":        {args("--elect=$(NOT)true"), "--elect", false, false},
		"a variable":               {withEnv(container{}, "DO_ELECT=false"), "DO_ELECT", false, true},
		"a variable from a Secret": {withEnv(container{}, "DO_ELECT"), "DO_ELECT", false, false},
		"inside a script":          {script("exec manager --elect"), "--elect", false, false},
	} {
		t.Run(name, func(t *testing.T) {
			if on, known := knob.Switch(&tt.in, tt.knob); on != tt.on || known != tt.known {
				t.Errorf("on, known = %t, %t; want %t, %t", on, known, tt.on, tt.known)
			}
		})
	}
}

func TestSet(t *testing.T) {
	for name, tt := range map[string]struct {
		in, want container
		knob     v1alpha1.KnobName
	}{
		"joined by an equals sign": {args("--ttl=30s --v=2"), args("--ttl=137s --v=2"), "--ttl"},
		"in the next word":         {args("--ttl 30s --v=2"), args("--ttl 137s --v=2"), "--ttl"},
		"with one dash":            {args("-ttl=30s"), args("-ttl=137s"), "--ttl"},
		"repeated":                 {args("--ttl=30s --ttl 40s"), args("--ttl=137s --ttl 137s"), "--ttl"},
		"last, with no value":      {args("--ttl"), args("--ttl=137s"), "--ttl"},
		"absent":                   {args("serve --v=2"), args("serve --v=2 --ttl=137s"), "--ttl"},
		"beside an election flag":  {args("--leader-elect extra"), args("--ttl=137s --leader-elect extra"), "--ttl"},
		"a reference, whose variable others may use": {
			withEnv(args("--ttl=$(T)"), "T=30s"), withEnv(args("--ttl=137s"), "T=30s"), "--ttl",
		},
		"beside an election flag in command": {
			container{Command: []string{"manager", "--leader-elect"}},
			container{Command: []string{"manager", "--ttl=137s", "--leader-elect"}}, "--ttl",
		},
		"a command with no args": {
			container{Command: []string{"manager"}}, container{Command: []string{"manager"}, Args: []string{"--ttl=137s"}}, "--ttl",
		},
		"passed through a script": {
			script(`exec manager "$@"`, "--", "--leader-elect"), script(`exec manager "$@"`, "--", "--ttl=137s", "--leader-elect"), "--ttl",
		},
		"a new variable":           {container{}, withEnv(container{}, "A_TTL=137s"), "A_TTL"},
		"a variable from a Secret": {withEnv(container{}, "A_TTL"), withEnv(container{}, "A_TTL=137s"), "A_TTL"},
		"a repeated variable": {
			withEnv(container{}, "A_TTL=1s", "B=2", "A_TTL=3s"), withEnv(container{}, "A_TTL=137s", "B=2", "A_TTL=137s"), "A_TTL",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			// A webhook may be called again on its own result.
			for range 2 {
				g.Expect(knob.Set(&tt.in, tt.knob, "137s")).To(Succeed())
				g.Expect(tt.in).To(Equal(tt.want))
			}
		})
	}
}

func TestSetLeavesAloneWhatItCannotChangeSafely(t *testing.T) {
	for name, tt := range map[string]struct {
		in  container
		err error
	}{
		"no command and no args":        {container{}, knob.ErrImageCommand},
		"a script":                      {script("exec manager --leader-elect"), knob.ErrScript},
		"a script in args":              {container{Command: []string{"bash"}, Args: []string{"-c", "manager"}}, knob.ErrScript},
		"a script behind an init":       {container{Command: []string{"tini", "--", "sh", "-c", "manager"}}, knob.ErrScript},
		"a script that sets it as well": {script(`exec manager "$@" --ttl=30s`, "--", "--leader-elect"), knob.ErrScript},
	} {
		t.Run(name, func(t *testing.T) {
			g, before := NewWithT(t), tt.in.DeepCopy()
			g.Expect(knob.Set(&tt.in, "--ttl", "137s")).To(MatchError(tt.err))
			g.Expect(&tt.in).To(Equal(before))
		})
	}
}

func TestElects(t *testing.T) {
	for line, want := range map[string]bool{
		"--leader-elect": true, "-enable-leader-election=true": true, "--role=leader": false, "leader": false, "": false,
	} {
		if c := args(line); knob.Elects(&c) != want {
			t.Errorf("Elects(%q) = %t", line, !want)
		}
	}
}

package operator

import (
	"errors"
	"flag"
	"io"
	"os"
	"testing"

	. "github.com/onsi/gomega"
)

func parse(args ...string) (*Settings, *flag.FlagSet, error) {
	settings, flags := &Settings{}, flag.NewFlagSet("test", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	settings.Bind(flags)
	return settings, flags, errors.Join(flags.Parse(args), FromEnv(flags), settings.validate())
}

func TestAVariableWinsOverItsFlag(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("MAX_ROLLOUTS", "7")
	t.Setenv("READ_ONLY", "true")
	t.Setenv("WATCH_NAMESPACES", "a, b")
	settings, _, err := parse("--max-rollouts=2", "--watch-namespaces=c")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(settings).To(And(HaveField("MaxRollouts", 7), HaveField("ReadOnly", true), HaveField("Watched", []string{"a", "b"})))
}

func TestABadSettingIsNamed(t *testing.T) {
	for _, bad := range []struct{ variable, value, complaint string }{
		{"READ_ONLY", "yes please", "READ_ONLY"},
		{"WATCH_NAMESPACES", "a;b", `"a;b" is not a namespace's name`},
		{"WATCH_NAMESPACES", ",", "names no namespace"},
		{"MAX_ROLLOUTS", "0", "--max-rollouts"},
		{"API_SETTLE_TIME", "-1s", "--api-settle-time"},
	} {
		t.Run(bad.variable, func(t *testing.T) {
			t.Setenv(bad.variable, bad.value)
			_, _, err := parse()
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring(bad.complaint)))
		})
	}
}

func TestTheManualListsEveryFlag(t *testing.T) {
	g := NewWithT(t)
	_, flags, parseErr := parse()
	page, err := os.ReadFile("../../docs/install.md")
	g.Expect(errors.Join(parseErr, err)).To(Succeed())
	flags.VisitAll(func(f *flag.Flag) { g.Expect(string(page)).To(ContainSubstring("| `--%s` |", f.Name)) })
}

package cli

import (
	"compress/gzip"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

const timeoutLog = "error retrieving resource lock shop/cart: \x1b[2Jetcdserver: \u202eleader changed token=hunter2\nleader election lost\n"

type result struct {
	code           int
	stdout, stderr string
}

func run(stdin string, commandLine ...string) result {
	streams, in, out, errOut := genericiooptions.NewTestIOStreams()
	in.WriteString(stdin)
	code := Run(context.Background(), commandLine, streams)
	return result{code: code, stdout: out.String(), stderr: errOut.String()}
}

func gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func TestExplainNamesTheFileOfItsEvidence(t *testing.T) {
	file := filepath.Join(t.TempDir(), "previous.log")
	if err := os.WriteFile(file, []byte(timeoutLog), 0o600); err != nil {
		t.Fatal(err)
	}
	got := run("successfully acquired lease shop/cart", "kubectl-leaseguard", "explain", "-", file, file)
	if !strings.Contains(got.stdout, "previous.log: error retrieving") || !strings.Contains(got.stdout, "lost leadership once") {
		t.Errorf("got %+v", got)
	}
}

func TestExplainPrintsFindingsSafely(t *testing.T) {
	t.Setenv("KUBECONFIG", t.TempDir())
	file := filepath.Join(t.TempDir(), "manager.log")
	if err := os.WriteFile(file, []byte(timeoutLog), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"-"}, {file}, {"-", "-o", "json"}, {"-oyaml", file}} {
		got := run(timeoutLog, append([]string{"kubectl-leaseguard", "explain"}, args...)...)
		if got.code != 0 || got.stderr != "" || !strings.Contains(got.stdout, "APITimeout") ||
			strings.ContainsAny(got.stdout, "\x1b\u202e") || strings.Contains(got.stdout, "hunter2") {
			t.Errorf("%q: %+v", args, got)
		}
		if len(args) == 1 {
			continue
		}
		var decoded explanation
		if err := yaml.UnmarshalStrict([]byte(got.stdout), &decoded); err != nil || len(decoded.Findings) != 1 {
			t.Errorf("%q decodes to %+v, %v", args, decoded, err)
		}
	}
}

func TestCommandLines(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("KUBECONFIG", filepath.Join(dir, "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for name, c := range map[string]struct {
		stdin string
		args  []string
		want  result
	}{
		"no election lines":     {"hello\n", []string{"explain", "-"}, result{0, "no leader election lines", ""}},
		"an empty list":         {"", []string{"explain", "-", "-o", "json"}, result{0, `"findings": []`, "no leader election lines"}},
		"a healthy log":         {"successfully acquired lease shop/cart", []string{"explain", "-"}, result{0, "became the leader", ""}},
		"a standby":             {"attempting to acquire leader lease shop/cart...", []string{"explain", "-"}, result{0, "leaseguard doctor", ""}},
		"an unfamiliar elector": {"joined the leader election", []string{"explain", "-"}, result{0, "does not know", ""}},
		"a cut line":            {"Failed to update lock: Put https://10.9>", []string{"explain", "-", "-ojson"}, result{0, "Warning", "seem to be cut off"}},
		"gzip":                  {gzipped(timeoutLog), []string{"explain", "-"}, result{0, "APITimeout", ""}},
		"gzip without its end":  {strings.TrimRight(gzipped(timeoutLog), "\x00"), []string{"explain", "-"}, result{1, "APITimeout", "unexpected EOF"}},
		"zstd":                  {"\x28\xb5\x2f\xfd" + timeoutLog, []string{"explain", "-"}, result{1, "", "compressed with zstd"}},
		"a missing file":        {"", []string{"explain", filepath.Join(dir, "\x1b[2Jgone.log")}, result{1, "", string(filepath.Separator) + "gone.log"}},
		"a directory":           {"", []string{"explain", dir}, result{1, "", "is a directory"}},
		"no argument":           {"", []string{"explain"}, result{1, "", "- for standard input"}},
		"an unknown format":     {"", []string{"explain", "-", "-o", "wide"}, result{1, "", "use json or yaml"}},
		"a mistyped name":       {"", []string{"explian"}, result{1, "", "explain"}},
		"a bare name":           {"", []string{"doctor", "cart"}, result{1, "", "is not TYPE/NAME"}},
		"an unknown type":       {"", []string{"doctor", "job/cart"}, result{1, "", "use one of deployment, "}},
		"two outputs":           {"", []string{"doctor", "--remedies", "-ojson"}, result{1, "", "remedies"}},
		"an unknown mode":       {"", []string{"discover", "--mode=On"}, result{1, "", "use Observe or Enforce"}},
		"no kubeconfig":         {"", []string{"doctor"}, result{1, "", "no cluster is configured"}},
		"the version":           {"", []string{"--version"}, result{0, "kubectl leaseguard version ", ""}},
		"help":                  {"", []string{"explain", "--help"}, result{0, "kubectl leaseguard explain FILE|-", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			got := run(c.stdin, append([]string{"kubectl-leaseguard"}, c.args...)...)
			has := func(text, part string) bool { return strings.Contains(text, part) && (part != "" || text == "") }
			if got.code != c.want.code || !has(got.stdout, c.want.stdout) || !has(got.stderr, c.want.stderr) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestCompletionForKubectl(t *testing.T) {
	program := filepath.Join("bin", completionProgram)
	if got := run("", program, "ex"); !strings.HasPrefix(got.stdout, "explain\t") {
		t.Errorf("commands: %+v", got)
	}
	if got := run("", program, "explain", "-o", ""); !strings.HasPrefix(got.stdout, "json\nyaml\n") {
		t.Errorf("formats: %+v", got)
	}
}

func TestAPageHasOnlyItsOwnEscapes(t *testing.T) {
	const hostile = "\x1b]0;title\atext"
	p := page{colour: true}
	p.finding(v1alpha1.Finding{
		Reason: hostile, Severity: v1alpha1.SeverityCritical, Message: hostile, Evidence: []string{"one\n" + hostile},
		Remedy: v1alpha1.Remedy{Summary: hostile, Command: hostile, Manifest: "a:\n  b: " + hostile + "\n---\n"},
	})
	want := string(styleRed) + "Critical: text" + string(styleReset) +
		"\n  text\n  Evidence:\n    one text\n  Remedy:\n    text\n      text\n\na:\n  b: text\n---\n"
	if got := p.text.String(); got != want {
		t.Errorf("page = %q, want %q", got, want)
	}
}

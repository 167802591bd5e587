package safetext

import (
	"math/rand"
	"runtime"
	"strings"
	"testing"
	"testing/quick"
	"unicode"
	"unicode/utf8"
)

func TestLine(t *testing.T) {
	const jwt = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJ0ZXN0In0.c2ln"
	for name, c := range map[string]struct {
		in   string
		max  int
		want string
	}{
		"plain text stays":         {`leases "a.example.io" is forbidden`, 80, `leases "a.example.io" is forbidden`},
		"colour":                   {"\x1b[1;31mERROR\x1b[0m lost", 80, "ERROR lost"},
		"window title":             {"a\x1b]0;title\ab", 80, "ab"},
		"hyperlink":                {"\x1b]8;;https://example.com\x1b\\text\x1b]8;;\x1b\\", 80, "text"},
		"terminal reset":           {"a\x1bcb\x1b", 80, "ab"},
		"eight-bit control":        {"a\u009b2Jb", 80, "a2Jb"},
		"line breaks":              {" a\r\n\tb\u2028c ", 80, "a b c"},
		"bidi and zero width":      {"a\u202eb\u2066c\u200bd", 80, "abcd"},
		"invalid UTF-8":            {"a\xffb", 80, "a\ufffdb"},
		"JWT":                      {"got " + jwt + " back", 80, "got [redacted] back"},
		"JWT split by an escape":   {jwt[:5] + "\x1b[0m" + jwt[5:], 80, "[redacted]"},
		"JWT across the cut":       {"token " + jwt, 18, "token [redacted]"},
		"bearer token":             {"Authorization: Bearer abc123.def456", 80, "Authorization: Bearer [redacted]"},
		"basic authorization":      {"Authorization: Basic dXNlcjpwYXNz", 80, "Authorization: Basic [redacted]"},
		"bootstrap token":          {"join abcdef.0123456789abcdef now", 80, "join [redacted] now"},
		"URL password":             {"https://me:p@ss@proxy:3128/x", 80, "https://me:[redacted]@proxy:3128/x"},
		"URL with a port":          {"https://10.0.0.1:443/apis?timeout=5s", 80, "https://10.0.0.1:443/apis?timeout=5s"},
		"token parameter":          {"/x?access_token=abc&timeout=5s", 80, "/x?access_token=[redacted]&timeout=5s"},
		"token field":              {`{"token": "abc","n":1}`, 80, `{"token": "[redacted]","n":1}`},
		"JWT without a dot":        {jwt[:19], 80, "[redacted]"},
		"OpenShift token":          {"sha256~" + strings.Repeat("a", 43), 80, "sha256~[redacted]"},
		"bare token parameter":     {"token=abc", 80, "token=[redacted]"},
		"very long JWT":            {"got eyJ" + strings.Repeat("a", 5000) + " back", 80, "got [redacted]..."},
		"very long URL password":   {"https://me:" + strings.Repeat("p!", 5000) + "@proxy", 80, "..."},
		"very long URL as a token": {"a token=https://me:p&" + strings.Repeat("q!", 5000) + "@proxy", 80, "a token=[redacted]..."},
		"very long word":           {strings.Repeat("a", 5000), 8, "aaaaa..."},
		"much that is invisible":   {"a" + strings.Repeat("\x00 ", 5000) + "b", 80, "a b"},
		"cut between characters":   {"ééééé", 8, "éé..."},
		"no room for an ellipsis":  {"abcdef", 2, "ab"},
		"no room at all":           {"abc", -1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			if got := Line(c.in, c.max); got != c.want {
				t.Errorf("Line(%q, %d) = %q, want %q", c.in, c.max, got, c.want)
			}
		})
	}
}

func TestNoPartOfACredentialSurvivesWhereverTheSearchEnds(t *testing.T) {
	const limit = 200
	for _, credential := range []string{"zzzzzz.zzzzzzzzzzzzzzzz", "Bearer zzzzzzzzzzzz", "sha256~zzzzzzzzzzzzzzzzzzzzzzzz", "https://me:zz!zz@proxy", "token=zzzz"} {
		// The long token before it shrinks to a word, which brings the end of the search into view.
		for length := limit + lookahead - 60; length < limit+lookahead; length++ {
			if got := Line("eyJ"+strings.Repeat("a", length)+" "+credential+" and more", limit); strings.Contains(got, "z") {
				t.Fatalf("after %d bytes, %q became %q", length, credential, got)
			}
		}
	}
}

func TestOnlyTheStartOfAHugeTextIsSearched(t *testing.T) {
	huge := strings.Repeat("é\x00\n", 250_000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	Line(huge, 300)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > uint64(3*len(huge)) {
		t.Errorf("Line allocated %d bytes for a text of %d, so it went through all of it", used, len(huge))
	}
}

func TestLineIsAlwaysBoundedAndPrintable(t *testing.T) {
	property := func(raw []byte, text string, limit, repeats uint8) bool {
		got := Line(strings.Repeat(string(raw)+text, 1+int(repeats%32)), int(limit))
		return len(got) <= int(limit) && utf8.ValidString(got) &&
			!strings.ContainsFunc(got, func(r rune) bool { return !unicode.IsGraphic(r) })
	}
	if err := quick.Check(property, &quick.Config{MaxCount: 2000, Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

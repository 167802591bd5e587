// Package safetext makes text that others wrote fit for a terminal, a status or an Event.
package safetext

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	redacted = "[redacted]"
	ellipsis = "..."
)

// Each pattern's first group is the label that stays; the rest of its match is the secret.
var credentials = []*regexp.Regexp{
	// A JWT, also one that was cut short.
	regexp.MustCompile(`()eyJ[\w-]{8,}(?:\.[\w-]*){0,4}`),
	regexp.MustCompile(`(?i)(\bbearer |authorization\W{1,6}basic )[\w.~+/=-]{8,}`),
	// A kubeadm bootstrap token.
	regexp.MustCompile(`()\b[a-z0-9]{6}\.[a-z0-9]{16}\b`),
	// An OpenShift access token.
	regexp.MustCompile(`(sha256~)[\w-]{20,}`),
	regexp.MustCompile(`(?i)((?:token|password|passwd|secret|api[_-]?key|signature)(?:=\\*["']?|\\*": ?\\*"))[^\s&"'\\]+`),
}

var urlPassword = regexp.MustCompile(`(://[^\s/:@]*:)[^\s/"]+@`)

// Line makes untrusted text one bounded line: no escapes, control or bidi characters, valid UTF-8,
// credentials (JWTs, bearer and bootstrap tokens, URL passwords, token= parameters) redacted, at most limit bytes.
func Line(s string, limit int) string {
	// Invisible characters go first, so that they cannot hide a credential; the cut comes last for the same reason.
	s, whole := visibleWords(string(StripEscapes([]byte(s))), max(limit, 0)+lookahead)
	if whole {
		return truncate(redact(s), limit)
	}
	return truncate(wordStump.ReplaceAllString(redact(urlStump.ReplaceAllString(s, "")), "")+ellipsis, limit)
}

// lookahead is how far past the limit text is searched for credentials. That search is slow, and the text may be a megabyte.
const lookahead = 1 << 10

// The end of a text that was cut may be too little of a credential to be recognised.
var (
	urlStump  = regexp.MustCompile(`://[^\s/:@]*:[^\s/"]*$`)
	wordStump = regexp.MustCompile(`[\w.~+/=-]{1,32}$`)
)

func redact(s string) string {
	// Every credential has one of these. Most holders' names, which each pass reads many times, have none.
	if !strings.ContainsAny(s, " .~=:") && !strings.Contains(s, "eyJ") {
		return s
	}
	s = urlPassword.ReplaceAllString(s, "${1}"+redacted+"@")
	for _, credential := range credentials {
		s = credential.ReplaceAllString(s, "${1}"+redacted)
	}
	return s
}

// visibleWords returns the words of s, with single spaces between them, as far as they fit in size bytes.
func visibleWords(s string, size int) (words string, whole bool) {
	var kept strings.Builder
	spaced := false
	for _, r := range s {
		switch {
		case unicode.IsSpace(r):
			spaced = kept.Len() > 0
		case !unicode.IsGraphic(r):
		case kept.Len() >= size:
			return kept.String(), false
		default:
			if spaced {
				spaced = false
				kept.WriteByte(' ')
			}
			kept.WriteRune(r)
		}
	}
	return kept.String(), true
}

func truncate(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	mark := ellipsis
	if limit <= len(mark) {
		mark = ""
	}
	end := max(limit-len(mark), 0)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + mark
}

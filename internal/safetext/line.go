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
	s = strings.Map(visible, string(StripEscapes([]byte(s))))
	s = strings.Join(strings.Fields(s), " ")
	s = urlPassword.ReplaceAllString(s, "${1}"+redacted+"@")
	for _, credential := range credentials {
		s = credential.ReplaceAllString(s, "${1}"+redacted)
	}
	return truncate(s, limit)
}

func visible(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case unicode.IsGraphic(r):
		return r
	default:
		return -1
	}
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

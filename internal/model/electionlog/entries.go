package electionlog

import (
	"bytes"
	"slices"
)

// entry is one call to a logger, as plain text on one line.
type entry struct {
	prefix
	text []byte
	matches
}

// after returns the text that follows a term, or nothing if the entry lacks it.
func (e *entry) after(t term) []byte {
	if !e.has(t) {
		return nil
	}
	return e.text[e.spans[t].end:]
}

// assembler joins the lines of an entry that has several: a line that the runtime split, indented JSON,
// a multi-line klog value, or a Java exception below its message.
type assembler struct {
	matcher *matcher
	emit    func(*entry)
	// opens says that the next lines may continue this one.
	opens func(*entry) bool

	// fragments is a line that the runtime split, so far.
	fragments []byte
	// joined is the entry that later lines may continue.
	joined           []byte
	joinedSource     []byte
	joinedIndent     int
	joinedHasMessage bool
	// matchedBytes is how much of joined the matches in whole cover. Most entries never grow, and are matched once.
	matchedBytes int

	line, whole entry
}

func reportsFailedCall(e *entry) bool { return e.hasAny(errorMessageTerms) }

func (a *assembler) add(line []byte) {
	line = plain(line)
	switch p := splitPrefix(line); {
	case len(a.fragments) > 0:
		if a.fragments = appendBounded(a.fragments, p.body); !p.partial {
			a.addFragments()
		}
	case p.partial:
		a.fragments = append(a.fragments, line...)
	default:
		a.addWhole(line, &p)
	}
}

func (a *assembler) addFragments() {
	p := splitPrefix(a.fragments)
	a.addWhole(a.fragments, &p)
	a.fragments = a.fragments[:0]
}

func (a *assembler) addWhole(line []byte, p *prefix) {
	indent := len(leading(p.body, isBlank))
	content := p.body[indent:]
	opensObject := string(content) == "{"
	continues := len(a.joined) > 0 && !opensObject && (indent > a.joinedIndent || startsException(content))
	if continues && (hasPrefix(content, "at ") || hasPrefix(content, `File "`)) {
		return // A stack frame would only use up the entry's room.
	}

	a.line.text, a.line.prefix = line, *p
	a.matcher.find(line, &a.line.matches)
	hasMessage := a.line.hasAny(messageTerms)
	if continues && (!hasMessage || !a.joinedHasMessage) && (!p.journal || bytes.Equal(p.source, a.joinedSource)) {
		a.joined = appendBounded(appendBounded(a.joined, []byte(" ")), content)
		a.joinedHasMessage = a.joinedHasMessage || hasMessage
		return
	}
	a.flush()
	if opensObject || a.opens(&a.line) {
		a.joined, a.joinedIndent, a.joinedHasMessage = append(a.joined, line...), indent, !opensObject
		a.joinedSource = append(a.joinedSource[:0], p.source...)
		a.whole.matches, a.matchedBytes = a.line.matches, len(line)
		return
	}
	a.emit(&a.line)
}

func (a *assembler) flush() {
	if len(a.joined) == 0 {
		return
	}
	a.whole.text, a.whole.prefix = a.joined, splitPrefix(a.joined)
	if len(a.joined) > a.matchedBytes {
		a.matcher.find(a.joined, &a.whole.matches)
	}
	a.emit(&a.whole)
	a.joined = a.joined[:0]
}

func (a *assembler) finish() {
	if len(a.fragments) > 0 {
		a.addFragments()
	}
	a.flush()
}

var exceptionLabels = []string{"Caused by: ", "Traceback (most", "Reason: ", "HTTP response "}

// startsException recognises the lines of a Java or Python stack trace that are not indented.
func startsException(content []byte) bool {
	class := leading(content, func(c byte) bool { return isLetter(c) || isNameByte(c) || c == '$' })
	return slices.ContainsFunc(exceptionLabels, func(label string) bool { return hasPrefix(content, label) }) ||
		(hasSuffix(class, "Exception") || hasSuffix(class, "Error")) && bytes.IndexByte(class, '.') > 0
}

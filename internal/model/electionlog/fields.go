package electionlog

import (
	"bytes"
	"slices"
)

const maxFields = 64

// messageKeys are the names that loggers and viewers give to the message itself.
var messageKeys = []string{"msg", "message", "Message", "MESSAGE"}

// fieldJoiner puts a record that a viewer shows as one "key: value" to a line back on one line.
// A record ends at any other line, or where a key comes again.
type fieldJoiner struct {
	emit func([]byte)

	// text holds the lines that may be a record, and fields their places in it.
	text   []byte
	fields []field
	joined []byte
}

type field struct{ line, key span }

func (j *fieldJoiner) add(line []byte) {
	key, isField := keyOf(line)
	startsItem := isField && bytes.IndexByte(line[:key.start], '-') >= 0
	if !isField || startsItem || len(j.fields) == maxFields || len(j.text) > maxLineBytes || j.has(string(line[key.start:key.end])) {
		j.flush()
	}
	if !isField {
		if len(line) > 0 {
			j.emit(line)
		}
		return
	}
	at := len(j.text)
	j.text = append(j.text, line...)
	j.fields = append(j.fields, field{line: span{at, len(j.text)}, key: span{at + key.start, at + key.end}})
}

func (j *fieldJoiner) has(key string) bool {
	return slices.ContainsFunc(j.fields, func(f field) bool { return string(j.text[f.key.start:f.key.end]) == key })
}

func (j *fieldJoiner) flush() {
	if len(j.fields) > 1 && slices.ContainsFunc(messageKeys, j.has) {
		j.emit(j.asJSON())
	} else {
		// Lines such as "panic: ..." and "INFO: ..." only look like fields.
		for _, f := range j.fields {
			j.emit(j.text[f.line.start:f.line.end])
		}
	}
	j.text, j.fields = j.text[:0], j.fields[:0]
}

// asJSON quotes the keys, as the labels of a lock and a time are known, and keeps the first line's indentation.
func (j *fieldJoiner) asJSON() []byte {
	j.joined = append(j.joined[:0], leading(j.text, isBlank)...)
	for _, f := range j.fields {
		j.joined = append(append(j.joined, '"'), j.text[f.key.start:f.key.end]...)
		j.joined = append(append(j.joined, `": `...), bytes.TrimLeft(bytes.TrimPrefix(j.text[f.key.end:f.line.end], []byte(`"`)), ":= \t")...)
		j.joined = append(j.joined, ' ')
	}
	return j.joined
}

// keyOf finds the key of `key: value`, `- key: value`, `"key": value`, or of a lone `key=value` or key and tab.
func keyOf(line []byte) (key span, found bool) {
	key.start = len(leading(line, func(c byte) bool { return isBlank(c) || c == '-' || c == '"' }))
	name := leading(line[key.start:], func(c byte) bool { return isLetter(c) || isNameByte(c) || c == '_' || c == '@' })
	if len(name) == 0 || isDigit(name[0]) {
		return span{}, false
	}
	key.end = key.start + len(name)
	rest := bytes.TrimPrefix(line[key.end:], []byte(`"`))
	if hasPrefix(rest, "=") || hasPrefix(rest, "\t") {
		// Not logfmt, nor a row of a table.
		return key, string(name) == "MESSAGE" || bytes.IndexByte(rest[1:], rest[0]) < 0 || bytes.IndexByte(rest, ' ') < 0 || isOneString(rest[1:])
	}
	return key, hasPrefix(rest, ": ") || hasPrefix(rest, `:"`) || hasPrefix(rest, ":\t")
}

func isOneString(b []byte) bool {
	return hasPrefix(b, `"`) && hasSuffix(b, `"`) && bytes.Count(b, []byte(`"`))-bytes.Count(b, []byte(`\"`)) == 2
}

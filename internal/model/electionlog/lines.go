package electionlog

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"leaseguard.io/leaseguard/internal/model/safetext"
)

// maxLineBytes is where a line is cut. It leaves room for a stack trace in a field before the message.
const maxLineBytes = 64 << 10

// eachLine visits the lines. A line is valid, and may be changed, until visit returns. With firstRecord, which measures
// the first of the records that a line holds, it visits each record of a line of any length, and the empty lines too.
func eachLine(r io.Reader, firstRecord func([]byte) int, visit func(line []byte)) error {
	text := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	chunk := make([]byte, 4<<10)
	lines := lineBuffer{firstRecord: firstRecord, visit: visit}
	for {
		n, err := text.Read(chunk)
		lines.write(chunk[:n])
		if err == nil {
			continue
		}
		lines.end()
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}
}

type lineBuffer struct {
	firstRecord func([]byte) int
	visit       func([]byte)
	line        []byte
	// visited says that the line has ended at a carriage return, so that its line feed makes no empty line.
	visited bool
}

func (l *lineBuffer) write(chunk []byte) {
	for len(chunk) > 0 {
		text, rest, ended := bytes.Cut(chunk, []byte("\n"))
		for {
			before, after, found := bytes.Cut(text, []byte("\r"))
			if l.add(before); !found {
				break
			}
			l.visited = l.end() || l.visited
			text = after
		}
		if ended {
			if !l.end() && !l.visited && l.firstRecord != nil {
				l.visit(nil)
			}
			l.visited = false
		}
		chunk = rest
	}
}

func (l *lineBuffer) add(text []byte) {
	if l.firstRecord != nil && len(l.line)+len(text) > maxLineBytes {
		// The last record may go on in text. One that fills half the buffer is cut, so that no byte is searched often.
		if rest := l.visitAllButLast(); len(rest) < maxLineBytes/2 {
			l.line = append(l.line[:0], rest...)
		} else {
			l.visit(rest)
			l.line = l.line[:0]
		}
	}
	l.line = appendBounded(l.line, text)
}

// end reports whether there was a line to end.
func (l *lineBuffer) end() bool {
	if len(l.line) == 0 {
		return false
	}
	l.visit(l.visitAllButLast())
	l.line = l.line[:0]
	return true
}

func (l *lineBuffer) visitAllButLast() (last []byte) {
	last = l.line
	for l.firstRecord != nil {
		length := l.firstRecord(last)
		if length == len(last) {
			break
		}
		l.visit(last[:length:length])
		last = last[length:]
	}
	return last
}

func appendBounded(line, more []byte) []byte {
	return append(line, more[:min(len(more), maxLineBytes-len(line))]...)
}

var noBreakSpace = []byte("\u00a0")

// plain undoes what loggers, collectors and a copy from a web page do to text. It overwrites line.
func plain(line []byte) []byte {
	return visible(unquote(line))
}

// visible leaves what a terminal or a browser shows of a line. It overwrites line.
func visible(line []byte) []byte {
	line = safetext.StripEscapes(line)
	if bytes.Contains(line, noBreakSpace) {
		return bytes.ReplaceAll(line, noBreakSpace, []byte(" "))
	}
	return line
}

// unquote takes a whole run of backslashes as one, which undoes any depth of JSON within JSON.
func unquote(line []byte) []byte {
	next := bytes.IndexByte(line, '\\')
	if next < 0 {
		return line
	}
	kept := line[:next]
	for next < len(line) {
		c := line[next]
		next++
		if c != '\\' {
			kept = append(kept, c)
			continue
		}
		r, length := escaped(line[next:])
		if length > 0 {
			kept = utf8.AppendRune(kept, r)
			next += length
		}
	}
	return kept
}

// escaped decodes what follows a backslash. Its length is 0 where that stands for itself.
func escaped(b []byte) (r rune, length int) {
	if len(b) == 0 {
		return 0, 0
	}
	switch b[0] {
	case 'n', 'r':
		return ' ', 1
	case 't':
		return '\t', 1
	case 'x':
		return codePoint(b[1:], 2)
	case 'u':
		return codePoint(b[1:], 4)
	default:
		return 0, 0
	}
}

func codePoint(b []byte, digits int) (r rune, length int) {
	if len(b) < digits {
		return 0, 0
	}
	var value [2]byte
	if _, err := hex.Decode(value[2-digits/2:], b[:digits]); err != nil {
		return 0, 0
	}
	return rune(value[0])<<8 | rune(value[1]), digits + 1
}

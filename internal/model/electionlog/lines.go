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

// eachLine visits the lines that are not empty. A line is valid, and may be changed, until visit returns.
func eachLine(r io.Reader, visit func(line []byte)) error {
	text := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	chunk := make([]byte, 4<<10)
	var line []byte
	for {
		n, err := text.Read(chunk)
		start := 0
		for i, c := range chunk[:n] {
			if c != '\n' && c != '\r' {
				continue
			}
			if line = appendBounded(line, chunk[start:i]); len(line) > 0 {
				visit(line)
			}
			line, start = line[:0], i+1
		}
		line = appendBounded(line, chunk[start:n])
		if err == nil {
			continue
		}
		if len(line) > 0 {
			visit(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}
}

func appendBounded(line, more []byte) []byte {
	return append(line, more[:min(len(more), maxLineBytes-len(line))]...)
}

var noBreakSpace = []byte("\u00a0")

// plain undoes what loggers, collectors and a copy from a web page do to text. It overwrites line.
func plain(line []byte) []byte {
	line = safetext.StripEscapes(unquote(line))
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

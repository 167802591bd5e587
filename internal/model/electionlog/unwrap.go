package electionlog

import (
	"bytes"
	"math/bits"
	"unicode/utf8"
)

// No terminal is narrower or wider than this.
const minWidth, maxWidth = 40, 500

// unwrapper joins the rows into which a terminal, k9s or a mail program broke a line. A row goes on in the next if that
// has no timestamp of its own, and its first word would not have fitted.
type unwrapper struct {
	emit func([]byte)

	// line is the record so far, and lastRow the offset of its last row.
	line    []byte
	lastRow int
	// lastWidth and lastColumns measure that row in characters, and with its tabs expanded.
	lastWidth, lastColumns int
	endedInSpace           bool
	// width is that of the widest row so far, and fullRows counts the joins in a row at just that width.
	width, fullRows int

	scratch []byte
	matches matches
}

func (u *unwrapper) add(row []byte) {
	padded := unframed(visible(row))
	row = bytes.TrimRight(padded, " \t")
	if u.width > maxWidth {
		u.flush()
		u.emit(row)
		return
	}
	starts, width := u.startsRecord(row), utf8.RuneCount(row)
	switch {
	case !starts && u.continuesWith(row):
		if u.brokeAtSpace(row) {
			u.line = appendBounded(u.line, []byte(" "))
		}
	case starts:
		u.flush()
	default:
		if hasPrefix(row, "\t") && u.lastRow > 0 && bytes.IndexByte(u.line[u.lastRow:], ' ') < 0 {
			u.line = u.line[:u.lastRow] // That was the function of a Go stack frame, and this is its file.
		}
		u.flush()
		u.emit(row)
		return
	}
	// Wrapping at words lets a long URL stand out.
	if starts || bytes.IndexByte(bytes.TrimLeft(row, " "), ' ') >= 0 {
		u.width = max(u.width, width)
	}
	u.lastRow, u.lastWidth, u.lastColumns = len(u.line), width, columnsOf(row)
	u.endedInSpace = len(padded) == len(row)+1
	if !starts {
		row = bytes.TrimLeft(row, " ")
	}
	u.line = appendBounded(u.line, row)
}

func (u *unwrapper) flush() {
	if len(u.line) > 0 {
		u.emit(u.line)
	}
	u.line, u.lastRow = u.line[:0], 0
}

func (u *unwrapper) startsRecord(row []byte) bool {
	if hasPrefix(row, `{"`) || hasPrefix(row, `["`) || startsException(row) {
		return true
	}
	// JSON may have its time in any row.
	unfinished := hasPrefix(u.line, `{"`) && !hasSuffix(bytes.TrimRight(u.line, ", "), "}")
	return !unfinished && (hasPrefix(row, "level=") || hasPrefix(row, "[pod/") || timeIn(row, row).period != 0)
}

func (u *unwrapper) continuesWith(row []byte) bool {
	if len(u.line) == 0 || len(row) == 0 || row[0] == '\t' || u.width < minWidth {
		return false
	}
	firstWord, _, _ := bytes.Cut(bytes.TrimLeft(row, " "), []byte(" "))
	if u.lastColumns+2+len(firstWord) < u.width {
		return false
	}
	// An exit message often has no timestamp.
	return u.termsOf(row, "", nil)&messageTerms == 0 || u.termsOf(u.line, "", nil)&messageTerms == 0
}

func (u *unwrapper) lastRowIsFull() bool {
	return u.lastWidth == u.width || u.lastColumns == u.width
}

// brokeAtSpace says that a space belongs between the last row and this one.
func (u *unwrapper) brokeAtSpace(row []byte) bool {
	const settled, reach = 8, 64
	spaceSeen := u.endedInSpace || hasPrefix(row, " ")
	row = bytes.TrimLeft(row, " ")
	if u.lastRowIsFull() {
		u.fullRows++
	} else if u.fullRows < settled {
		u.fullRows = 0
	}
	if u.fullRows >= settled {
		return spaceSeen || !u.lastRowIsFull()
	}
	// A row can be full by chance. Where a known phrase spans the break, it decides.
	left, right := u.line[max(0, len(u.line)-reach):], row[:min(len(row), reach)]
	phrases := func(separator string) int {
		return bits.OnesCount64(uint64(u.termsOf(left, separator, right) &^ setOf(mentionsElection)))
	}
	if spaced, joined := phrases(" "), phrases(""); spaced != joined {
		return spaced > joined
	}
	return spaceSeen || !u.lastRowIsFull() || followsLockName(left, right)
}

// followsLockName says that left ends in "NAMESPACE/NAME" and right starts a sentence, which the rest of a name would not.
func followsLockName(left, right []byte) bool {
	word := leading(right, isLetter)
	return pair(left[bytes.LastIndexByte(left, ' ')+1:], "/").complete() && hasPrefix(right[len(word):], " ")
}

func (u *unwrapper) termsOf(left []byte, separator string, right []byte) termSet {
	u.scratch = append(append(append(u.scratch[:0], left...), separator...), right...)
	wording().find(u.scratch, &u.matches)
	return u.matches.found
}

// columnsOf is a row's width on a terminal.
func columnsOf(row []byte) (columns int) {
	const tabStop = 8
	for {
		cell, rest, found := bytes.Cut(row, []byte("\t"))
		if columns += utf8.RuneCount(cell); !found {
			return columns
		}
		columns, row = columns+tabStop-columns%tabStop, rest
	}
}

// unframed removes the border and the padding of a pane.
func unframed(row []byte) []byte {
	const borders = "│┃║"
	if hasPrefix(row, "| ") && hasSuffix(row, " |") {
		return bytes.TrimRight(row[len("| "):len(row)-len("|")], " ")
	}
	border, size := utf8.DecodeRune(row)
	if size == 1 || !bytes.ContainsRune([]byte(borders), border) {
		return row
	}
	return bytes.TrimRight(bytes.TrimPrefix(row[size:], []byte(" ")), borders+" ")
}

package electionlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// File is a log that a person has saved, exported or pasted.
type File struct {
	Name string
	io.Reader
}

// ReadSaved is Read for files that may have been reordered, wrapped, cut or reformatted, and whose elector may be any.
// It guesses where Read does not, so nothing may act on its summary. On a read error it goes on with the next file.
func ReadSaved(files ...File) (Summary, error) {
	var log reader
	var failures []error
	for i, file := range oldestFirst(files) {
		log.input = i
		saved := savedLog{reader: &log, start: log.entries, extents: map[string]*extent{}}
		if len(files) > 1 {
			saved.name = file.Name
		}
		if err := saved.read(file); err != nil {
			failures = append(failures, fmt.Errorf("reading %s: %w", file.Name, err))
		}
	}
	return log.summarize(), errors.Join(failures...)
}

// oldestFirst orders files by their first timestamps, so that a rotated log reads as one.
func oldestFirst(files []File) []File {
	if len(files) == 1 {
		return files
	}
	type datedFile struct {
		File
		start timestamp
	}
	dated := make([]datedFile, len(files))
	for i, file := range files {
		buffered := bufio.NewReader(file.Reader)
		// An error comes again when the file is read.
		head, _ := buffered.Peek(buffered.Size())
		dated[i] = datedFile{File{file.Name, buffered}, timeIn(head, head)}
	}
	slices.SortStableFunc(dated, func(a, b datedFile) int { return a.start.compare(b.start) })
	sorted := make([]File, len(files))
	for i := range dated {
		sorted[i] = dated[i].File
	}
	return sorted
}

// savedLog reads one file.
type savedLog struct {
	orderer
	name string
	// familiar and troubled say that a known elector has been seen, and a failure or a loss of another.
	familiar, troubled bool
}

func (s *savedLog) read(r io.Reader) error {
	entries := assembler{matcher: wording(), emit: s.observe, opens: mayHaveCauseBelow}
	fields := fieldJoiner{emit: func(line []byte) { entries.add(undoubleQuotes(line)) }}
	rows := unwrapper{emit: fields.add}
	err := eachLine(r, firstRecord, rows.add)
	rows.flush()
	fields.flush()
	entries.finish()
	s.release()
	return err
}

func (s *savedLog) observe(e *entry) {
	s.reader.entries++
	if len(e.source) == 0 && e.has(labelSource) {
		source := leadingName(value(e.after(labelSource)))
		e.source = source[:min(len(source), maxSourceBytes)]
	}
	happened := s.reader.parse(e)
	if happened.kind == unrelated {
		happened = guessEvent(e)
		s.troubled = s.troubled || happened.kind == failed || happened.kind == exited
	} else if happened.kind != stopping {
		s.familiar = true
	}
	if happened.kind != unrelated && isCut(e.text, happened.kind) {
		s.reader.summary.CutLines++
	}
	if happened.kind == unrelated && s.troubled && !s.familiar {
		happened = otherRequestEvent(e)
	}
	happened.file = s.name
	s.add(e, &happened)
}

// mayHaveCauseBelow is true of an unfamiliar elector's lines too.
func mayHaveCauseBelow(e *entry) bool {
	return reportsFailedCall(e) || e.has(mentionsElection) && !e.hasAny(messageTerms)
}

// cutMarks are what pagers and viewers put in place of the rest of a line.
const cutMarks = ">…."

func isCut(text []byte, kind eventKind) bool {
	return kind == failed && hasSuffix(text, "...") || hasSuffix(text, "…") || hasSuffix(text, ">") && bytes.IndexByte(text, '<') < 0
}

// undoubleQuotes undoes the quoting of CSV.
func undoubleQuotes(line []byte) []byte {
	if _, rest, found := bytes.Cut(line, []byte(`""`)); found && len(rest) > 0 && (isLetter(rest[0]) || isDigit(rest[0])) {
		return bytes.ReplaceAll(line, []byte(`""`), []byte(`"`))
	}
	return line
}

package electionlog

import (
	"bytes"
	"slices"
	"time"
)

const maxSourceBytes = 256

// prefix is what kubectl, stern, the journal or a container runtime put before a line.
type prefix struct {
	// source names the pod or the program, in a log of several.
	source []byte
	// body is the line as the program wrote it.
	body []byte
	// partial says that the runtime split the line, and its rest follows.
	partial bool
	// journal says that source is a program of a node's journal.
	journal bool
}

func splitPrefix(line []byte) prefix {
	var p prefix
	p.source, p.body = cutJournalPrefix(line)
	if p.journal = p.source != nil; !p.journal {
		p.source, p.body = cutSource(line)
	}
	p.source = p.source[:min(len(p.source), maxSourceBytes)]
	if startsWithRFC3339(p.body) {
		if end := bytes.IndexByte(p.body, ' '); end >= 0 && end <= len(time.RFC3339Nano) {
			p.body = p.body[end+1:]
		}
	}
	if hasPrefix(p.body, "stdout ") || hasPrefix(p.body, "stderr ") {
		tagged := p.body[len("stdout "):]
		if p.partial = hasPrefix(tagged, "P "); p.partial || hasPrefix(tagged, "F ") {
			p.body = tagged[len("F "):]
		}
	}
	p.body = bytes.TrimPrefix(p.body, []byte(`{"log":"`))
	return p
}

func startsWithRFC3339(b []byte) bool {
	return len(b) > len("2006-01-02T") && b[4] == '-' && b[7] == '-' && b[10] == 'T'
}

// cutJournalPrefix removes "TIME HOST PROGRAM[PID]: ". The source leaves out the PID, to follow a program through restarts.
func cutJournalPrefix(line []byte) (source, body []byte) {
	const longestPrefix = 160
	head, _, found := bytes.Cut(line[:min(len(line), longestPrefix)], []byte("]: "))
	pid := bytes.LastIndexByte(head, '[')
	if !found || pid < 0 || pid+1 == len(head) || len(leading(head[pid+1:], isDigit)) != len(head)-pid-1 {
		return nil, line
	}
	program := bytes.LastIndexByte(head[:pid], ' ')
	host := bytes.LastIndexByte(head[:max(program, 0)], ' ')
	// A logger's "TIME INFO thread[3]: " has a level where the journal has a host.
	if host < 0 || !bytes.ContainsAny(head[:host], ":.") ||
		!slices.ContainsFunc(head[host+1:program], isNameByte) || bytes.ContainsAny(head[:host], `"=/`) {
		return nil, line
	}
	return head[host+1 : pid], line[len(head)+len("]: "):]
}

// cutSource removes kubectl's "[pod/NAME/CONTAINER] " or stern's "[NAMESPACE] POD CONTAINER ".
// A pod's name is told from the first words of a message by its hyphen.
func cutSource(line []byte) (source, body []byte) {
	if hasPrefix(line, "[pod/") {
		if source, body, found := bytes.Cut(line, []byte("] ")); found {
			return source, body
		}
	}
	body = line
	end := 0
	for range 3 {
		word := leadingName(line[end:])
		if len(word) == 0 || isDigit(word[0]) || !hasPrefix(line[end+len(word):], " ") {
			break
		}
		followsPod := source != nil && len(source)+1 == end
		end += len(word) + 1
		if bytes.IndexByte(word, '-') >= 0 {
			source, body = line[:end-1], line[end:]
		} else if followsPod {
			return source, line[end:]
		}
	}
	return source, body
}

package electionlog

import "bytes"

// firstRecord measures the first record of a line that may hold many: compact JSON, or a log that lost its line breaks.
// A quote within a JSON string is escaped, so the punctuation that it looks for is never a message's own.
func firstRecord(line []byte) int {
	if length, found := firstString(line); found {
		return length
	}
	headerSeen := false
	for i, c := range line {
		if !mayStartRecord[c] {
			continue
		}
		before, rest := line[:i], line[i:]
		switch c {
		case '{', '[':
			if hasPrefix(rest[1:], `"`) && (followsSibling(before) || c == '[' && hasSuffix(before, "[")) {
				return i
			}
		case '\\':
			if i > 0 && hasPrefix(rest, `\n`) && (startsWithRFC3339(rest[2:]) || hasPrefix(rest[2:], `{\"`) || startsKlogHeader(rest[2:])) {
				return i
			}
		default:
			if !startsKlogHeader(rest) {
				continue
			}
			if headerSeen && hasSuffix(before, " ") {
				return i
			}
			headerSeen = true
		}
	}
	return len(line)
}

// firstString measures the first element of what is left of an array of strings. Loki's pair of a time and a line is one record.
func firstString(line []byte) (length int, found bool) {
	if !hasPrefix(line, `["`) && !hasPrefix(line, `,"`) && !hasPrefix(line, `, "`) {
		return 0, false
	}
	start := bytes.IndexByte(line, '"') + 1
	if digits := leading(line[start:], isDigit); hasPrefix(line[start+len(digits):], `"`) {
		return 0, false
	}
	for i := start; i < len(line); i++ {
		switch line[i] {
		case '\\':
			i++
		case '"':
			return i + 1, hasPrefix(line[i+1:], ",")
		}
	}
	return 0, false
}

var mayStartRecord = [256]bool{'{': true, '[': true, '\\': true, 'I': true, 'W': true, 'E': true, 'F': true}

// followsSibling says that before ends with an object or an array, and at most a comma and a space.
func followsSibling(before []byte) bool {
	for _, separator := range []string{" ", ","} {
		if hasSuffix(before, separator) {
			before = before[:len(before)-1]
		}
	}
	return hasSuffix(before, "}") || hasSuffix(before, `"]`)
}

// startsKlogHeader recognises "E0102 15:04:05".
func startsKlogHeader(b []byte) bool {
	return len(b) >= len("E0102 15:04:05") && b[5] == ' ' && b[8] == ':' && b[11] == ':' && isUpper(b[0]) && len(leading(b[1:], isDigit)) == len("0102")
}

package safetext

import "bytes"

const (
	escape = 0x1b
	bell   = 0x07
)

// StripEscapes removes terminal escape sequences from b, in place.
func StripEscapes(b []byte) []byte {
	next := bytes.IndexByte(b, escape)
	if next < 0 {
		return b
	}
	kept := b[:next]
	for next < len(b) {
		if b[next] == escape {
			next += sequenceLength(b[next:])
			continue
		}
		kept = append(kept, b[next])
		next++
	}
	return kept
}

// sequenceLength measures the ECMA-48 sequence at the start of b.
func sequenceLength(b []byte) int {
	if len(b) == 1 {
		return 1
	}
	switch b[1] {
	case '[':
		return throughFinalByte(b, 2, '?')
	case ']', 'P', 'X', '^', '_':
		// A string such as a window title runs to a bell or to the next escape, which is its terminator.
		for i := 2; i < len(b); i++ {
			switch b[i] {
			case bell:
				return i + 1
			case escape:
				return i
			}
		}
		return 2
	default:
		return throughFinalByte(b, 1, '/')
	}
}

func throughFinalByte(b []byte, i int, lastParameter byte) int {
	for i < len(b) && b[i] >= ' ' && b[i] <= lastParameter {
		i++
	}
	if i < len(b) && b[i] > lastParameter && b[i] <= '~' {
		i++
	}
	return i
}

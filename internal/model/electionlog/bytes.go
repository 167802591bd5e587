package electionlog

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

func hasSuffix(b []byte, suffix string) bool {
	return len(b) >= len(suffix) && string(b[len(b)-len(suffix):]) == suffix
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func isNameByte(c byte) bool { return 'a' <= c && c <= 'z' || isDigit(c) || c == '-' || c == '.' }

// leading returns the bytes at the start of b that belong.
func leading(b []byte, belongs func(byte) bool) []byte {
	for i, c := range b {
		if !belongs(c) {
			return b[:i]
		}
	}
	return b
}

// leadingName returns the bytes at the start of b that can be part of an object's name.
func leadingName(b []byte) []byte { return leading(b, isNameByte) }

// value skips what separates a key from its value in any encoding.
func value(b []byte) []byte {
	return b[len(leading(b, func(c byte) bool { return c == ' ' || c == '"' || c == '\'' || c == ':' || c == '=' })):]
}

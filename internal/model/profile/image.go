package profile

import (
	"path"
	"strings"
)

// image is a container image without its digest.
type image struct {
	// repository includes the registry, which no pattern names.
	repository string
	tag        string
}

func parseImage(reference string) image {
	name, _, _ := strings.Cut(reference, "@")
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		return image{repository: name[:colon], tag: name[colon+1:]}
	}
	return image{repository: name}
}

// is reports whether the repository ends in the pattern. Mirrors that allow no nested
// repositories join the segments with a hyphen or an underscore, so either stands for a slash
// in the pattern. A pattern of one segment must be a whole segment.
// A pattern with a wildcard matches whole segments only.
func (i image) is(pattern string) bool {
	if strings.Contains(pattern, "*") {
		matches, _ := path.Match(pattern, i.lastSegments(strings.Count(pattern, "/")+1))
		return matches
	}
	start := len(i.repository) - len(pattern)
	if start < 0 {
		return false
	}
	for at := range len(pattern) {
		if got := i.repository[start+at]; got != pattern[at] && (pattern[at] != '/' || !joinsSegments(got)) {
			return false
		}
	}
	if start == 0 || i.repository[start-1] == '/' {
		return true
	}
	return strings.Contains(pattern, "/") && joinsSegments(i.repository[start-1])
}

func (i image) lastSegments(count int) string {
	start := len(i.repository)
	for ; count > 0 && start >= 0; count-- {
		start = strings.LastIndexByte(i.repository[:start], '/')
	}
	return i.repository[start+1:]
}

func joinsSegments(b byte) bool { return b == '-' || b == '_' }

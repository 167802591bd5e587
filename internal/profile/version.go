package profile

import (
	"encoding/json"
	"regexp"

	"k8s.io/apimachinery/pkg/util/version"
)

// release is a controller's version. The zero value is one that cannot be told.
type release struct{ *version.Version }

// releaseTag wants all three numbers: a tag such as v1 or 1.9 moves, and 2026.08 is a date.
var releaseTag = regexp.MustCompile(`^v?(\d{1,3}\.\d+\.\d+)([-+_].*)?$`)

// preRelease tells a build made before its release from a vendor's suffix, such as -eksbuild.1.
var preRelease = regexp.MustCompile(`^-(alpha|beta|rc|pre|dev|snapshot|0\.)`)

func parseRelease(tag string) release {
	parts := releaseTag.FindStringSubmatch(tag)
	if parts == nil {
		return release{}
	}
	parsed, err := version.ParseSemantic(parts[1])
	if err != nil {
		return release{}
	}
	if preRelease.MatchString(parts[2]) {
		parsed = parsed.WithPreRelease("pre")
	}
	return release{parsed}
}

func (r release) known() bool { return r.Version != nil }

// UnmarshalJSON reads a bound of a span.
func (r *release) UnmarshalJSON(data []byte) (err error) {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	r.Version, err = version.ParseSemantic(text)
	return err
}

// span is the releases for which a fact was checked. With no bound it is all of them.
type span struct {
	Since  release `json:"since"`
	Before release `json:"before"`
}

// covers is false for an absent fact, and for an unknown release unless the span has no bound.
func (s *span) covers(r release) bool {
	switch {
	case s == nil:
		return false
	case !r.known():
		return !s.Since.known() && !s.Before.known()
	}
	return (!s.Since.known() || r.AtLeast(s.Since.Version)) && (!s.Before.known() || r.LessThan(s.Before.Version))
}

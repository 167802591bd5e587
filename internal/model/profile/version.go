package profile

import (
	"encoding/json"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
)

// release is a controller's version. The zero value is one that cannot be told.
type release struct{ *version.Version }

// releaseTag wants all three numbers, since a tag such as v1 or 1.9 moves, and no year for the first.
var releaseTag = regexp.MustCompile(`^v?(\d{1,3}\.\d+\.\d+)([-+_].*)?$`)

// preRelease tells a build made before its release from a vendor's suffix, such as -eksbuild.1.
var preRelease = regexp.MustCompile(`^-((?:alpha|beta|rc|ec|pre|dev|snapshot)(?:\.?\d+)?|0)\b`)

func parseRelease(tag string) release {
	parts := releaseTag.FindStringSubmatch(tag)
	// 0.0.x is what a development build calls itself.
	if parts == nil || strings.HasPrefix(parts[1], "0.0.") {
		return release{}
	}
	parsed, err := version.ParseSemantic(parts[1] + preRelease.FindString(parts[2]))
	if err != nil {
		return release{}
	}
	return release{parsed}
}

func releaseIn(c *corev1.Container, name v1alpha1.KnobName) release {
	value, _, err := knob.Lookup(c, name)
	if err != nil {
		return release{}
	}
	return parseRelease(value)
}

func (r release) known() bool { return r.Version != nil }

func (r release) is(other release) bool { return r.known() && r.EqualTo(other.Version) }

// UnmarshalJSON reads a bound of a span.
func (r *release) UnmarshalJSON(data []byte) (err error) {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	r.Version, err = version.ParseSemantic(text)
	return err
}

// span is the releases of which a fact is true. With no bound it is all of them, and nil is none.
type span struct {
	Since  release `json:"since"`
	Before release `json:"before"`
}

// covers is for facts that an action rests on: an unknown release is outside any bound.
func (s *span) covers(r release) bool {
	switch {
	case s == nil:
		return false
	case !r.known():
		return !s.Since.known() && !s.Before.known()
	}
	return (!s.Since.known() || r.AtLeast(s.Since.Version)) && (!s.Before.known() || r.LessThan(s.Before.Version))
}

// presumed is for facts that only guide what is looked at: it takes an unknown release for the latest.
func (s *span) presumed(r release) bool {
	return s.covers(r) || s != nil && !r.known() && !s.Before.known()
}

// Package packaging derives every way of installing LeaseGuard, and the reference pages, from config/.
package packaging

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/blang/semver/v4"
	"github.com/google/go-containerregistry/pkg/name"
)

const (
	product = "leaseguard"
	// DevImage is the operator's image as config/ names it.
	DevImage = product + ":dev"
	header   = "# Generated from config/ by `make generate`. Do not edit.\n"
)

// Release is a version of LeaseGuard, and where its image is.
type Release struct {
	Version semver.Version
	Image   name.Reference
}

// ParseRelease checks a version, such as 0.1.0, and an image reference.
func ParseRelease(version, image string) (r Release, err error) {
	if r.Version, err = semver.Parse(version); err != nil {
		return r, fmt.Errorf("version %q is not like 1.2.3: %w", version, err)
	}
	if r.Image, err = name.ParseReference(image, name.WithDefaultRegistry("")); err != nil {
		return r, fmt.Errorf("image %q: %w", image, err)
	}
	return r, nil
}

// BundleImage is where the OLM bundle goes, beside the operator's image.
func (r Release) BundleImage() string { return r.beside("bundle") }

// CatalogImage is where the OLM catalog goes, beside the operator's image.
func (r Release) CatalogImage() string { return r.beside("catalog") }

func (r Release) beside(suffix string) string {
	return fmt.Sprintf("%s-%s:v%s", r.Image.Context(), suffix, r.Version)
}

// Files are contents by path from the module's root.
type Files map[string][]byte

// Write puts the files under dir.
func (f Files) Write(dir string) error {
	for path, content := range f {
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// under returns the files in one directory, with that directory replaced by another.
func (f Files) under(dir, replacement string) Files {
	found := Files{}
	for path, content := range f {
		if rest, inside := strings.CutPrefix(path, dir); inside {
			found[replacement+rest] = content
		}
	}
	return found
}

// Generate returns every generated file for the module at root.
func Generate(root string, release Release) (Files, error) {
	s, err := load(root, release)
	if err != nil {
		return nil, err
	}
	all := Files{"install.yaml": s.full.documents()}
	for _, part := range []func(*source) (Files, error){readOnlyRole, chart, bundle, catalog, apiReference, securityPage} {
		files, err := part(s)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, files)
	}
	return all, nil
}

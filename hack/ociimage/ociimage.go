// Package ociimage assembles container images from files, on an empty base and without a Docker engine.
package ociimage

import (
	"archive/tar"
	"bytes"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// User is numeric, so that the kubelet can verify runAsNonRoot.
const User = "65532:65532"

// Program is a main package of this module.
type Program struct {
	// Package is relative to the module's root, as in "./cmd/leaseguard-bridge".
	Package string
	// Entrypoint is the program's path in the image.
	Entrypoint string
}

// Operator lists the programs in the operator's image. The image starts the first.
var Operator = []Program{
	{Package: ".", Entrypoint: "/manager"},
	{Package: "./cmd/leaseguard-bridge", Entrypoint: "/leaseguard-bridge"},
}

// Content is all that is in an image. The same content gives the same digest.
type Content struct {
	Architecture string
	Entrypoint   []string
	Labels       map[string]string
	// Programs and Files are keyed by absolute path. Only Programs are executable.
	Programs, Files map[string][]byte
}

// Of is an image of programs, which starts the first. compile returns a program's binary.
func Of(programs []Program, compile func(Program) ([]byte, error)) (content Content, err error) {
	content = Content{Entrypoint: []string{programs[0].Entrypoint}, Programs: map[string][]byte{}}
	for _, program := range programs {
		if content.Programs[program.Entrypoint], err = compile(program); err != nil {
			break
		}
	}
	return content, err
}

// Compressed is the image for a registry.
func (c Content) Compressed() (v1.Image, error) {
	return c.image(func(archive []byte) (v1.Layer, error) {
		open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
		return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
	})
}

// Uncompressed is the image for this machine, where compressing it would take longer than everything else.
func (c Content) Uncompressed() (v1.Image, error) {
	return c.image(func(archive []byte) (v1.Layer, error) {
		return static.NewLayer(archive, types.DockerUncompressedLayer), nil
	})
}

func (c Content) image(layerOf func([]byte) (v1.Layer, error)) (v1.Image, error) {
	archive, err := c.archive()
	if err != nil {
		return nil, err
	}
	layer, err := layerOf(archive)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: c.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: c.Entrypoint, User: User, Labels: c.Labels},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func (c Content) archive() ([]byte, error) {
	headers, bodies := map[string]tar.Header{}, map[string][]byte{}
	for mode, files := range map[int64]map[string][]byte{0o755: c.Programs, 0o644: c.Files} {
		for name, body := range files {
			name = strings.TrimPrefix(name, "/")
			headers[name], bodies[name] = tar.Header{Name: name, Mode: mode, Size: int64(len(body))}, body
			for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
				headers[dir] = tar.Header{Name: dir + "/", Mode: 0o755, Typeflag: tar.TypeDir}
			}
		}
	}
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if err := archive.WriteHeader(new(headers[name])); err != nil {
			return nil, err
		}
		if _, err := archive.Write(bodies[name]); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}

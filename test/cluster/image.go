package cluster

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sys/unix"
)

const nonRootUser = "65532:65532"

// Program is a main package of this module, to be run from an image that holds nothing else.
type Program struct {
	// Package is relative to the module's root, as in "./test/fixture/program".
	Package string
	// Entrypoint is the program's path in the image.
	Entrypoint string
}

// LoadProgram builds an image of the program, running as a non-root user, and puts it on the node as reference.
func (c *Cluster) LoadProgram(ctx context.Context, program Program, reference string) error {
	built, err := c.state.compile(ctx, program)
	if err != nil {
		return err
	}
	return built.load(ctx, c.node, reference)
}

// compile keeps the binary in the cache, where go build finds it up to date and skips the link.
func (s *state) compile(ctx context.Context, program Program) (*image, error) {
	binary := filepath.Join(s.ModuleRoot, ".cache", "programs", program.Entrypoint)
	lock, err := lockFile(binary + ".lock")
	if err != nil {
		return nil, err
	}
	defer lock.Close()

	build := s.goCommand(ctx, "build", "-ldflags=-s -w", "-o", binary, program.Package)
	build.Env = append(build.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if err := run(build); err != nil {
		return nil, err
	}
	return imageOfBinary(binary, program.Entrypoint)
}

func (s *state) goCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = s.ModuleRoot
	return cmd
}

// lockFile keeps other clusters' processes out until the file is closed.
func lockFile(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		file.Close()
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return file, nil
}

type image struct{ v1.Image }

// imageOfBinary includes the program's loader, which conda-forge's position-independent builds ask for.
func imageOfBinary(path, entrypoint string) (*image, error) {
	binary, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{entrypoint: binary}
	program, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	for _, segment := range program.Progs {
		if segment.Type != elf.PT_INTERP {
			continue
		}
		loader := unix.ByteSliceToString(binary[segment.Off:][:segment.Filesz])
		if files[loader], err = os.ReadFile(loader); err != nil {
			return nil, err
		}
	}
	return newImage(entrypoint, files)
}

func newImage(entrypoint string, executables map[string][]byte) (*image, error) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, path := range slices.Sorted(maps.Keys(executables)) {
		content := executables[path]
		if err := archive.WriteHeader(&tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o755, Size: int64(len(content))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(content); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: runtime.GOARCH,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Entrypoint: []string{entrypoint}, User: nonRootUser},
	})
	if err != nil {
		return nil, err
	}
	// The image never leaves this machine, and compressing it would take longer than everything else.
	built, err := mutate.AppendLayers(base, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer))
	return &image{built}, err
}

func (i *image) load(ctx context.Context, onto node, reference string) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	if err := tarball.Write(tag, i.Image, &archive); err != nil {
		return err
	}
	load := containerd(ctx, onto, "images", "import", "-")
	load.Stdin = &archive
	return run(load)
}

func containerd(ctx context.Context, n node, args ...string) *exec.Cmd {
	return n.command(ctx, append([]string{"ctr", "--namespace", "k8s.io"}, args...)...)
}

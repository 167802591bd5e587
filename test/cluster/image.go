package cluster

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/sys/unix"

	"leaseguard.io/leaseguard/hack/ociimage"
)

// Program is a main package of this module, to be run from an image.
type Program = ociimage.Program

// LoadProgram builds an image that holds only the program, running as a non-root user, and puts it on every node as reference.
func (c *Cluster) LoadProgram(ctx context.Context, program Program, reference string) error {
	built, err := c.state.compile(ctx, program)
	if err != nil {
		return err
	}
	return c.load(ctx, built, reference)
}

// LoadImage puts an image on every node, and returns a reference to it by digest, which nothing tries to pull.
func (c *Cluster) LoadImage(ctx context.Context, content ociimage.Content, repository string) (string, error) {
	built, err := newImage(content)
	if err != nil {
		return "", err
	}
	digest, err := built.Digest()
	if err != nil {
		return "", err
	}
	tagged, pinned := repository+":"+digest.Hex[:12], repository+"@"+digest.String()
	if err := built.load(ctx, c.node, tagged); err != nil {
		return "", err
	}
	if err := run(containerd(ctx, c.node, "images", "tag", "--force", tagged, pinned)); err != nil {
		return "", err
	}
	return pinned, c.copyImagesToWorkers(ctx)
}

// compile builds an image of the programs, which starts the first.
func (s *state) compile(ctx context.Context, programs ...Program) (*image, error) {
	content, err := ociimage.Of(programs, func(program Program) ([]byte, error) { return s.binaryOf(ctx, program) })
	if err != nil {
		return nil, err
	}
	return newImage(content)
}

// binaryOf keeps the binary in the cache, where go build finds it up to date and skips the link.
func (s *state) binaryOf(ctx context.Context, program Program) ([]byte, error) {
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
	return os.ReadFile(binary)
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
	return newImage(ociimage.Content{Entrypoint: []string{entrypoint}, Programs: files})
}

func newImage(content ociimage.Content) (*image, error) {
	content.Architecture = runtime.GOARCH
	built, err := content.Uncompressed()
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
	return importImage(ctx, onto, &archive)
}

func importImage(ctx context.Context, onto node, archive io.Reader) error {
	load := containerd(ctx, onto, "images", "import", "-")
	load.Stdin = archive
	return run(load)
}

func containerd(ctx context.Context, n node, args ...string) *exec.Cmd {
	return n.command(ctx, append([]string{"ctr", "--namespace", "k8s.io"}, args...)...)
}

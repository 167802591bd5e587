// Command release builds what a release publishes, with nothing but Go. Run it from the module's root.
//
//	release images VERSION IMAGE ARCH...   push the operator's image, its OLM bundle and its catalog
//	release plugin VERSION DIR OS/ARCH...  archive the kubectl plugin, and add checksums of all that is in DIR
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"leaseguard.io/leaseguard/hack/packaging"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) > 3 && args[0] == "images":
		release, err := packaging.ParseRelease(args[1], args[2])
		if err != nil {
			return err
		}
		return pushImages(ctx, release, args[3:])
	case len(args) > 3 && args[0] == "plugin":
		return archivePlugin(ctx, args[1], args[2], args[3:])
	}
	return errors.New("usage: release images VERSION IMAGE ARCH... | release plugin VERSION DIR OS/ARCH")
}

func compile(ctx context.Context, program, system, architecture string) ([]byte, error) {
	log.Printf("Building %s for %s/%s", program, system, architecture)
	dir, err := os.MkdirTemp("", "leaseguard-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "program")
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", binary, program)
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture)
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", build, err, output)
	}
	return os.ReadFile(binary)
}

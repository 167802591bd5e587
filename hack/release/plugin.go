package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"
	"time"

	"leaseguard.io/leaseguard/hack/packaging"
)

const (
	plugin    = "kubectl-leaseguard"
	checksums = "checksums.txt"
)

func archivePlugin(ctx context.Context, version, dir string, platforms []string) error {
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	archives := packaging.Files{}
	for _, platform := range platforms {
		system, architecture, found := strings.Cut(platform, "/")
		if !found {
			return fmt.Errorf("platform %q is not like linux/amd64", platform)
		}
		binary, err := compile(ctx, "./cmd/"+plugin, system, architecture)
		if err != nil {
			return err
		}
		program, extension, pack := plugin, "tar.gz", packTar
		if system == "windows" {
			program, extension, pack = plugin+".exe", "zip", packZip
		}
		// A fixed time, so that the same source gives the same archive. Zip knows none before 1980.
		epoch := time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)
		var archive bytes.Buffer
		if err := pack(&archive, fstest.MapFS{
			program: {Data: binary, Mode: 0o755, ModTime: epoch}, "LICENSE": {Data: license, Mode: 0o644, ModTime: epoch},
		}); err != nil {
			return err
		}
		archives[fmt.Sprintf("%s_%s_%s_%s.%s", plugin, version, system, architecture, extension)] = archive.Bytes()
	}
	if err := archives.Write(dir); err != nil {
		return err
	}
	return writeChecksums(dir)
}

func packTar(out *bytes.Buffer, files fstest.MapFS) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

func packZip(out *bytes.Buffer, files fstest.MapFS) error {
	archive := zip.NewWriter(out)
	return errors.Join(archive.AddFS(files), archive.Close())
}

func writeChecksums(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		if entry.Name() != checksums {
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), entry.Name())
		}
	}
	return packaging.Files{checksums: sums}.Write(dir)
}

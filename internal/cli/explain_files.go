package cli

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"slices"

	"leaseguard.io/leaseguard/internal/model/electionlog"
)

// openLogs opens each path once. Call closeFiles also after an error.
func openLogs(paths []string, stdin io.Reader) (files []electionlog.File, closeFiles func(), err error) {
	var opened []*os.File
	closeFiles = func() {
		for _, file := range opened {
			_ = file.Close()
		}
	}
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			continue
		}
		log := electionlog.File{Name: "standard input", Reader: stdin}
		if path != "-" {
			file, err := os.Open(path)
			if err != nil {
				return nil, closeFiles, err
			}
			opened = append(opened, file)
			if info, err := file.Stat(); err == nil && info.IsDir() {
				return nil, closeFiles, fmt.Errorf("%s is a directory: name the log files in it", path)
			}
			log = electionlog.File{Name: path, Reader: file}
		}
		if log.Reader, err = decompressed(log.Reader); err != nil {
			return nil, closeFiles, fmt.Errorf("reading %s: %w", log.Name, err)
		}
		files = append(files, log)
	}
	return files, closeFiles, nil
}

// packedFormats would otherwise pass for a log with no election in it.
var packedFormats = map[string]string{"zip": "PK\x03\x04", "bzip2": "BZh", "xz": "\xfd7zXZ", "zstd": "\x28\xb5\x2f\xfd"}

func decompressed(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	// A log may be shorter than this.
	head, _ := buffered.Peek(len(packedFormats["xz"]))
	if bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		return gzip.NewReader(buffered)
	}
	for format, magic := range packedFormats {
		if bytes.HasPrefix(head, []byte(magic)) {
			return nil, fmt.Errorf("it is compressed with %s, and only plain text and gzip can be read: decompress it first", format)
		}
	}
	return buffered, nil
}

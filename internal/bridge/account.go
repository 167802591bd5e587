package bridge

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"leaseguard.io/leaseguard/internal/bridge/bridgeconfig"
)

// publishAccount fills the controller's view. Its files are links to a volume that only the
// controller mounts, so a token rotates without the bridge ever being able to read it.
func publishAccount(d bridgeconfig.Directories, files []string, podCA []byte) error {
	if err := os.MkdirAll(d.View(), 0o755); err != nil {
		return err
	}
	for _, file := range files {
		if err := os.Symlink(filepath.Join(d.Original, file), filepath.Join(d.View(), file)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	clusterCA, err := os.ReadFile(filepath.Join(d.Account, bridgeconfig.CAFile))
	if err != nil {
		return err
	}
	// The cluster's CA stays, for a controller that also calls kubelets or hands the file to others.
	file, bundle := filepath.Join(d.View(), bridgeconfig.CAFile), slices.Concat(podCA, clusterCA)
	if published, err := os.ReadFile(file); err == nil && bytes.Equal(published, bundle) {
		return nil
	}
	return replaceFile(file, bundle, 0o644)
}

// replaceFile never lets a reader, or the next process, see half a file.
func replaceFile(file string, content []byte, mode fs.FileMode) error {
	if err := os.WriteFile(file+".new", content, mode); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

package bridge

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// markStart reports whether an earlier process may have served this pod. The mark is named after
// the pod's certificate, since under hostIPC the directory is the node's.
func markStart(directory string, certificate []byte) (restarted bool) {
	return os.Mkdir(filepath.Join(directory, fmt.Sprintf(".leaseguard-bridge-%x", sha256.Sum256(certificate))), 0o700) != nil
}

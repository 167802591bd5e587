package machine

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Lost holds, by KubeadmConfig, when the controller last logged that the token to refresh was gone.
type Lost map[types.NamespacedName]time.Time

// The keys of a reconciler's error, in klog's text, in JSON, and in the klogr of older releases.
var (
	nameKey      = regexp.MustCompile(`\bname"?[=:]"([-a-z0-9.]{1,253})"`)
	namespaceKey = regexp.MustCompile(`\bnamespace"?[=:]"([-a-z0-9]{1,63})"`)
)

// ReadLog reads a log whose lines begin with the runtime's timestamp. It keeps no text, since the error holds half of the token.
func ReadLog(log io.Reader) (Lost, error) {
	lost, lines := Lost{}, bufio.NewReader(log)
	for {
		line, err := lines.ReadString('\n')
		// The same words with any other cause mean only that the workload cluster did not answer.
		if _, cause, failed := strings.Cut(line, "failed to get bootstrap token secret in order to refresh it"); failed && strings.Contains(cause, "not found") {
			stamp, _, _ := strings.Cut(line, " ")
			written, _ := time.Parse(time.RFC3339Nano, stamp)
			if name, namespace := nameKey.FindStringSubmatch(line), namespaceKey.FindStringSubmatch(line); name != nil && namespace != nil {
				lost[types.NamespacedName{Namespace: strings.Clone(namespace[1]), Name: strings.Clone(name[1])}] = written
			}
		}
		if errors.Is(err, io.EOF) {
			return lost, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// Package shipped reads what LeaseGuard ships, and finds the programs that use it.
package shipped

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// ModuleRoot is where the module is, seen from a package directly under test/.
var ModuleRoot = filepath.Join("..", "..")

// Program returns the path of helm, prometheus or promtool, fetching it if need be.
func Program(ctx context.Context, name string) (string, error) {
	path, err := Output(exec.CommandContext(ctx, filepath.Join(ModuleRoot, "hack", "fetch-program.sh"), name))
	return strings.TrimSpace(path), err
}

// Output runs a command and returns its standard output. An error includes all that it printed.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout), nil
}

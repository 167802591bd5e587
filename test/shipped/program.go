// Package shipped reads what LeaseGuard ships, and finds the programs that use it.
package shipped

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"leaseguard.io/leaseguard/test/system"
)

// ModuleRoot is where the module is, seen from a package directly under test/.
var ModuleRoot = filepath.Join("..", "..")

// Program returns the path of helm, prometheus or promtool, fetching it if need be.
func Program(ctx context.Context, name string) (string, error) {
	path, err := system.Output(exec.CommandContext(ctx, filepath.Join(ModuleRoot, "hack", "fetch-program.sh"), name))
	return strings.TrimSpace(path), err
}

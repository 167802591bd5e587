package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"time"

	"leaseguard.io/leaseguard/test/system"
)

const (
	pollInterval   = 200 * time.Millisecond
	attemptTimeout = 5 * time.Second
	awaitTimeout   = 2 * time.Minute
)

func run(cmd *exec.Cmd) error {
	_, err := system.Output(cmd)
	return err
}

// await retries check until it passes. On giving up it reports why the last attempt did not.
func await(ctx context.Context, what string, check func(context.Context) error) error {
	if err := system.Poll(ctx, awaitTimeout, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		return check(ctx)
	}); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func writeJSON[T any](path string, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o600)
}

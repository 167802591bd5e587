// Package system runs programs and waits for conditions, for tests that have no Gomega at hand.
package system

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Output runs cmd and returns its standard output. An error includes all that it printed and did not send elsewhere.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), err
}

// Poll retries until an attempt succeeds. On giving up it says why the last whole attempt did not.
func Poll(ctx context.Context, limit time.Duration, attempt func(context.Context) error) error {
	var last error
	if err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, limit, true, func(ctx context.Context) (bool, error) {
		err := attempt(ctx)
		if ctx.Err() == nil || last == nil {
			last = err
		}
		return err == nil, nil
	}); err != nil {
		return errors.Join(last, err)
	}
	return nil
}

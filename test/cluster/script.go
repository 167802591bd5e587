package cluster

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"k8s.io/apimachinery/pkg/util/wait"
)

//go:embed node
var nodeFiles embed.FS

// launch names a script in the node directory, and what it needs in its environment.
type launch struct {
	script string
	env    []string
}

// nodeScript is the process that owns a node and its state directory. It removes both when its
// standard input closes, which the kernel sees to even if this process is killed.
type nodeScript struct {
	dir    string
	stdin  io.Closer
	log    *os.File
	exited chan struct{}
	// exitErr is set before exited closes.
	exitErr error
}

func startNodeScript(l launch) (_ *nodeScript, err error) {
	s := &nodeScript{exited: make(chan struct{})}
	if s.dir, err = os.MkdirTemp("", "leaseguard-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(s.dir))
		}
	}()
	files, err := fs.Sub(nodeFiles, "node")
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(s.dir, files); err != nil {
		return nil, err
	}
	// A file, because writing to a dead parent's pipe would kill the script before it has cleaned up.
	if s.log, err = os.Create(filepath.Join(s.dir, "script.out")); err != nil {
		return nil, err
	}

	//nolint:noctx // Killing the script would stop it from cleaning up.
	cmd := exec.Command("bash", append([]string{l.script}, controllerManagerFlags...)...)
	cmd.Dir = s.dir
	cmd.Env = slices.Concat(os.Environ(), isolatedKubectlEnv(s.dir), l.env)
	cmd.Stdout, cmd.Stderr = s.log, s.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Out of reach of Ctrl-C, for the same reason.
	if s.stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(s.exited)
		s.exitErr = cmd.Wait()
	}()
	return s, nil
}

func (s *nodeScript) awaitReady(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		select {
		case <-s.exited:
			return false, errors.New("the node did not start")
		default:
			return exists(filepath.Join(s.dir, "ready")), nil
		}
	})
}

func (s *nodeScript) stop() error {
	_ = s.stdin.Close() // Already closed if the script has exited.
	<-s.exited
	if s.exitErr == nil {
		return nil
	}
	log, readErr := io.ReadAll(io.NewSectionReader(s.log, 0, math.MaxInt64))
	return errors.Join(fmt.Errorf("node script: %w\n%s", s.exitErr, log), readErr)
}

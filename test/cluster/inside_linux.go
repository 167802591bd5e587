package cluster

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// inNetworkOf calls open on a thread in the network namespace of a process. A socket stays where it was opened.
func inNetworkOf(pid string, open func() error) error {
	namespace, err := os.Open("/proc/" + pid + "/ns/net")
	if err != nil {
		return err
	}
	defer namespace.Close()
	done := make(chan error)
	go func() {
		// Never unlocked, so that the thread ends with this goroutine.
		runtime.LockOSThread()
		err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			err = open()
		}
		done <- err
	}()
	return <-done
}

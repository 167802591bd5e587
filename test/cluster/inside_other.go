//go:build !linux

package cluster

func inNetworkOf(string, func() error) error { return ErrNotNative }

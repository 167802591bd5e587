package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
)

// ErrNotNative is the answer of a kind node to what only a native one can do.
var ErrNotNative = errors.New("this needs a native node, and so root on Linux")

// nativeAddress is the node's address in native.sh, and its pods' gateway.
const nativeAddress = "10.244.0.1"

// Listen opens a free port inside the node, at which pods can reach this process.
func (c *Cluster) Listen(ctx context.Context) (listener net.Listener, err error) {
	err = c.inNetwork(func() (err error) {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", nativeAddress+":0")
		return err
	})
	return listener, err
}

// Dial connects from inside the node, to a pod's address or the node's own.
func (c *Cluster) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = c.inNetwork(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// ServingCertificate is the API server's, with which a proxy at [Cluster.Listen] is trusted by pods.
func (c *Cluster) ServingCertificate() (tls.Certificate, error) {
	return tls.LoadX509KeyPair(c.state.path("pki/apiserver.crt"), c.state.path("pki/apiserver.key"))
}

func (c *Cluster) inNetwork(open func() error) error {
	native, ok := c.node.(nativeNode)
	if !ok {
		return ErrNotNative
	}
	pid, err := native.readPID("node")
	if err != nil {
		return err
	}
	return inNetworkOf(pid, open)
}

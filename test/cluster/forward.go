package cluster

import (
	"context"
	"io"
	"net"
)

// forwardToSocket serves a Unix socket on a free loopback port until stopped closes.
// A Unix socket crosses network namespaces, but a kubeconfig cannot name one.
func forwardToSocket(ctx context.Context, socket string, stopped <-chan struct{}) (net.Addr, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		<-stopped
		listener.Close()
	}()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, socket)
		}
	}()
	return listener.Addr(), nil
}

// relay reports a failure the way a network does, by closing the connection.
func relay(client net.Conn, socket string) {
	defer client.Close()
	server, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}

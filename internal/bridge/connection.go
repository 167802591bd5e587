package bridge

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
)

// Connection is one of the controller's connections, which are all that the bridge sees of its process.
type Connection struct {
	closed atomic.Bool
	// closing means that the client has asked to close it after the present call.
	closing atomic.Bool
	// used and onlyCall are for HTTP/1, whose one goroutine sets and reads them. onlyCall is the Lease of its only call so far.
	used     bool
	onlyCall *keeper
}

type connectionKey struct{}

// Context marks the calls that the connection carries.
func (c *Connection) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, connectionKey{}, c)
}

// connectionOf returns nil if the request's connection is not known.
func connectionOf(request *http.Request) *Connection {
	c, _ := request.Context().Value(connectionKey{}).(*Connection)
	return c
}

// Ending is how a connection ended.
type Ending int

// The ways for a connection to end.
const (
	// Closed is with TLS's closing alert, or by the bridge.
	Closed Ending = iota
	// Dropped is without the alert, as when a process exits. Some HTTP/1 clients do that after any call.
	Dropped
	// DroppedHTTP2 is the same for HTTP/2, whose clients keep their connection, and send the alert if they do give it up.
	DroppedHTTP2
)

// socket is a connection below TLS, which reads no further once it has had the closing alert.
type socket struct {
	net.Conn
	Connection
	dropped atomic.Bool
}

func (s *socket) Read(buffer []byte) (int, error) {
	n, err := s.Conn.Read(buffer)
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		s.dropped.Store(true)
	}
	return n, err
}

// watchedListener tells the transport how each connection ends.
type watchedListener struct {
	net.Listener
	transport *Transport
	open      atomic.Int32
	spares    spares
}

func (l *watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &socket{Conn: conn}, nil
}

func socketOf(conn net.Conn) *socket { return conn.(*tls.Conn).NetConn().(*socket) }

func (l *watchedListener) connContext(ctx context.Context, conn net.Conn) context.Context {
	return socketOf(conn).Context(ctx)
}

func (l *watchedListener) connState(ctx context.Context, conn net.Conn, state http.ConnState) {
	l.spares.note(socketOf(conn), state)
	if state == http.StateNew {
		l.open.Add(1)
		return
	}
	if state != http.StateClosed && state != http.StateHijacked {
		return
	}
	s, ending := socketOf(conn), Closed
	switch {
	case !s.dropped.Load():
	case conn.(*tls.Conn).ConnectionState().NegotiatedProtocol == "h2":
		ending = DroppedHTTP2
	default:
		ending = Dropped
	}
	l.transport.Disconnected(ctx, &s.Connection, ending)
	l.open.Add(-1)
}

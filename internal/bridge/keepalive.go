package bridge

import (
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"
)

// The official Node.js client opens a connection for every call, and drops it four seconds later, as a process that exits would.
// Over HTTP/1 it keeps them for as long as the server says. They then overlap, and only an exit ends them all.

const (
	keepAliveHint = "timeout=600"
	// maxSpares is how many such connections stay open for each Lease.
	maxSpares = 4

	http1 = "http/1.1"
)

// withClientsProtocol gives HTTP/1 to a client that prefers it.
func withClientsProtocol(certificate tls.Certificate) *tls.Config {
	config := &tls.Config{Certificates: []tls.Certificate{certificate}}
	onlyHTTP1 := &tls.Config{Certificates: config.Certificates, NextProtos: []string{http1}}
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (chosen *tls.Config, _ error) {
		if slices.Index(hello.SupportedProtos, http1) == 0 {
			chosen = onlyHTTP1
		}
		return chosen, nil
	}
	return config
}

// askToKeepAlive asks an HTTP/1 client to keep a connection that has carried a call on a guarded Lease.
func askToKeepAlive(next http.Handler, transport *Transport) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c := connectionOf(r); r.ProtoMajor == 1 {
			k := transport.keepers[r.URL.Path]
			if k != nil && !r.Close {
				w.Header().Set("Keep-Alive", keepAliveHint)
			}
			if c.used {
				k = nil
			}
			c.used, c.onlyCall = true, k
		}
		next.ServeHTTP(w, r)
	})
}

// spares are the idle connections that have carried one call on a Lease and nothing else, oldest first.
// The bridge closes the old ones itself, which says nothing of the controller's process.
type spares struct {
	mutex   sync.Mutex
	byLease map[*keeper][]net.Conn
}

func (s *spares) note(conn *socket, state http.ConnState) {
	k := conn.onlyCall
	if k == nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	idle := slices.DeleteFunc(s.byLease[k], func(other net.Conn) bool { return other == conn })
	if state == http.StateIdle {
		idle = append(idle, conn)
	}
	if len(idle) > maxSpares {
		// Below TLS, since the client's answer to a closing alert could be read as a drop.
		_ = idle[0].Close()
		idle = idle[1:]
	}
	s.byLease[k] = idle
}

package simulation

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"
	restwatch "k8s.io/client-go/rest/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// pingTimeout is how long client-go's HTTP/2 health check takes to give up a silent connection.
const pingTimeout = 45 * time.Second

// stream is the body of a watch. It follows its resource's history as fast as the cache and the network allow.
type stream struct {
	apiCall
	close   context.CancelFunc
	selects func(client.Object) bool
	// version is the last that the client has been told of.
	version int
	expired bool
	// silentSince is when the network began to hold events back.
	silentSince time.Time
	unread      bytes.Buffer
	encoder     *restwatch.Encoder
}

func (c apiCall) watch() *http.Response {
	s := &stream{apiCall: c, selects: c.selector(), version: must(strconv.Atoi(c.query.Get("resourceVersion")))}
	s.ctx, s.close = context.WithCancel(c.ctx)
	frames := c.accept.StreamSerializer
	s.encoder = restwatch.NewEncoder(streaming.NewEncoder(frames.NewFrameWriter(&s.unread), frames.Serializer), c.accept.Serializer)
	response := reply(http.StatusOK, c.accept.MediaType+";stream=watch", nil)
	response.Body = s
	return response
}

func (s *stream) Close() error { s.close(); return nil }

func (s *stream) Read(into []byte) (int, error) {
	s.w.Lock()
	defer s.w.Unlock()
	for s.unread.Len() == 0 {
		if s.ctx.Err() != nil || s.expired {
			return 0, io.EOF
		}
		if err := s.advance(); err != nil {
			return 0, err
		}
	}
	return s.unread.Read(into)
}

// advance sends the next event if it is due, and otherwise waits for something to change.
func (s *stream) advance() error {
	kind, left := s.w.troubleAt(s.from)
	switch kind {
	case refuse:
		return syscall.ECONNRESET
	case cut, lostReplies, stall:
		if s.silentSince.IsZero() {
			s.silentSince = time.Now()
		}
		if kind != stall && time.Since(s.silentSince) >= pingTimeout {
			return syscall.ETIMEDOUT
		}
		s.w.sleep(min(left, pingTimeout))
		return nil
	default:
		s.silentSince = time.Time{}
	}
	cache := s.from.instance().index
	if s.expired = s.version < s.collection.caches[cache].compacted; s.expired {
		s.w.tally[expiredWatches]++
		return s.encoder.Encode(&watch.Event{Type: watch.Error, Object: statusOf(apierrors.NewResourceExpired("too old resource version"))})
	}
	i, _ := slices.BinarySearchFunc(s.collection.changes, s.version+1, func(c change, version int) int { return c.version - version })
	if i == len(s.collection.changes) {
		changed := s.collection.changed
		s.w.unlocked(func() {
			select {
			case <-changed:
			case <-s.ctx.Done():
			}
		})
		s.w.sleep(s.w.latency(kind))
		return nil
	}
	next := s.collection.changes[i]
	if time.Now().Before(next.cached[cache]) {
		s.w.sleep(time.Until(next.cached[cache]))
		return nil
	}
	if s.version = next.version; !s.selects(next.object) {
		return nil
	}
	return s.encoder.Encode(&watch.Event{Type: next.kind, Object: next.object})
}

// disturbWatches delays the events of one resource, or holds them back. If they are then lost, its watches must list again.
func (w *world) disturbWatches(f fault, at *instance) {
	c, until := w.server.byResource[f.Resource], time.Now().Add(f.Length)
	cache := &c.caches[at.index]
	if f.Kind == lagWatches {
		cache.lag, cache.lagUntil = f.Length, until
		return
	}
	if cache.frozenUntil = later(cache.frozenUntil, until); f.Kind == breakWatches {
		w.after(f.Length-time.Millisecond, func() {
			cache.compacted = w.server.version
			c.wakeWatches()
		})
	}
}

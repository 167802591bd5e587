package discover

import (
	"net/http"
	"sync"
	"time"
)

// serverClock tells the API server's time, so that a wrong clock on this machine makes nobody stale.
type serverClock struct {
	mu    sync.Mutex
	known bool
	// ahead is a lower bound: a Date header is cut to whole seconds, and takes time to arrive.
	ahead time.Duration
}

func (c *serverClock) at(local time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return local.Add(c.ahead)
}

func (c *serverClock) now() time.Time { return c.at(time.Now()) }

func (c *serverClock) saw(date time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ahead := time.Until(date); !c.known || ahead > c.ahead {
		c.known, c.ahead = true, ahead
	}
}

type dateReader struct {
	next  http.RoundTripper
	clock *serverClock
}

func (r dateReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err == nil {
		if date, malformed := http.ParseTime(response.Header.Get("Date")); malformed == nil {
			r.clock.saw(date)
		}
	}
	return response, err
}

// WrappedRoundTripper keeps client-go from logging a warning at each timeout.
func (r dateReader) WrappedRoundTripper() http.RoundTripper { return r.next }

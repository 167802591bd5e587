package controller

import (
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// maxInFlight is how many status writes, and how many requests for evidence or Events, are under way at once.
	maxInFlight = 4
	// maxQueueing bounds the wait for a turn, so that one guard's hanging requests cannot stop another's.
	maxQueueing = 2 * time.Second
	// maxYield does the same for the wait for repairs.
	maxYield = time.Second
)

// throttle is a transport for requests that can wait. After a stall every guard has a status to write, evidence
// to read and Events to send, which must neither swamp the API server nor slow the repairs down.
type throttle struct {
	next     http.RoundTripper
	inFlight chan struct{}
	// repairs counts those under way, which go first.
	repairs *atomic.Int32
}

func throttled(client *http.Client, repairs *atomic.Int32) *http.Client {
	return &http.Client{Transport: throttle{client.Transport, make(chan struct{}, maxInFlight), repairs}}
}

func (t throttle) RoundTrip(request *http.Request) (*http.Response, error) {
	for end := time.Now().Add(maxYield); t.repairs.Load() > 0 && time.Now().Before(end); {
		time.Sleep(10 * time.Millisecond)
	}
	select {
	case t.inFlight <- struct{}{}:
		defer func() { <-t.inFlight }()
	case <-time.After(maxQueueing):
	case <-request.Context().Done():
	}
	return t.next.RoundTrip(request)
}

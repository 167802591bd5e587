package controller

import (
	"context"
	"net/http"
	"sync"
	"time"
)

const (
	// lanesPerKind is how many status writes, and how many requests for evidence or Events, are under way at once.
	lanesPerKind = 4
	// hanging is when a repair or a request stops holding up others: one guard's trouble must not become another's.
	hanging = 500 * time.Millisecond
	// maxYield bounds how long an unbroken series of repairs keeps everything else waiting.
	maxYield = time.Second
)

// traffic gives repairs the right of way. After a stall every guard has a status to write, evidence to read and
// Events to send, which must neither swamp the API server that has just recovered nor slow the repairs down.
type traffic struct {
	mu      sync.Mutex
	repairs int
	// clear is closed when the last repair under way ends.
	clear chan struct{}
}

// rightOfWay holds back every lane until done is called.
func (t *traffic) rightOfWay() (done func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.repairs++; t.repairs == 1 {
		t.clear = make(chan struct{})
	}
	return orOnceHanging(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.repairs--; t.repairs == 0 {
			close(t.clear)
		}
	})
}

func (t *traffic) cleared() (cleared <-chan struct{}, repairing bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.clear, t.repairs > 0
}

// orOnceHanging calls release once: when the result is called, or else when that is overdue.
func orOnceHanging(release func()) func() {
	release = sync.OnceFunc(release)
	overdue := time.AfterFunc(hanging, release)
	return func() {
		overdue.Stop()
		release()
	}
}

// lanes admit one kind of request that can wait, in order of arrival.
type lanes struct {
	traffic *traffic
	taken   chan struct{}
}

func (t *traffic) newLanes() lanes { return lanes{t, make(chan struct{}, lanesPerKind)} }

// enter waits for a turn. If it has to wait, it gives up when ctx ends or giveUp receives.
func (l lanes) enter(ctx context.Context, giveUp <-chan struct{}) (leave func(), entered bool) {
	yielded := time.After(maxYield)
	select {
	case l.taken <- struct{}{}:
	default:
		select {
		case l.taken <- struct{}{}:
		case <-ctx.Done():
			return nil, false
		case <-giveUp:
			return nil, false
		}
	}
	leave = func() { <-l.taken }
	if cleared, repairing := l.traffic.cleared(); repairing {
		select {
		case <-cleared:
		case <-yielded:
		case <-giveUp:
			leave()
			return nil, false
		}
	}
	return orOnceHanging(leave), true
}

// inLanes is a transport whose every request waits for its turn.
type inLanes struct {
	lanes
	next http.RoundTripper
}

func (l inLanes) RoundTrip(request *http.Request) (*http.Response, error) {
	leave, entered := l.enter(request.Context(), nil)
	if !entered {
		return nil, request.Context().Err()
	}
	defer leave()
	return l.next.RoundTrip(request)
}

package bridge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/internal/bridge/ledger"
)

// exchangeTimeout bounds the work upstream, which outlasts the call so that a slow API server can still confirm it.
const exchangeTimeout = 30 * time.Second

var errStopped = errors.New("the bridge is stopping, or the caller has disconnected")

// keeper carries out the ledger's decisions on one Lease.
type keeper struct {
	path     string
	upstream http.RoundTripper
	log      *slog.Logger

	mutex  sync.Mutex
	ledger *ledger.Ledger
	// connections are the open ones that have carried a call on the Lease.
	connections map[*Connection]bool
	// lastWriter is the latest write that succeeded, or else the first. Its credentials serve to hand the Lease back.
	lastWriter call
	stopped    bool
	// bridgingSince is for the log alone.
	bridgingSince time.Time
	explainOnce   sync.Once
}

// update reads the clock under the lock, so that the ledger's time never runs backwards.
func (k *keeper) update(change func(l *ledger.Ledger, now time.Time)) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	change(k.ledger, time.Now())
}

// view returns what a patch builds on.
func (k *keeper) view() (shown *ledger.Lease, ownSeconds *int32) {
	k.update(func(l *ledger.Ledger, _ time.Time) { shown, ownSeconds = l.Shown(), l.OwnSeconds() })
	return shown, ownSeconds
}

func (k *keeper) respond(c call) (*http.Response, error) {
	reply, err := k.serve(c)
	if err != nil {
		return nil, err
	}
	return reply.response(c.Request), nil
}

func (k *keeper) serve(c call) (message, error) {
	request, asked := c.Request, c.asked
	timeout, _ := time.ParseDuration(request.URL.Query().Get("timeout"))
	var intent ledger.Intent
	var patience time.Duration
	var admitted, limited bool
	k.update(func(l *ledger.Ledger, now time.Time) {
		if admitted = k.admit(request); admitted && asked != nil {
			intent = c.intend(l)
		}
		patience, limited = l.Patience(asked, timeout, now)
	})
	if !admitted {
		return message{}, errStopped
	}

	if intent.KeepDuration = intent.KeepDuration || asked != nil && c.lastOnConnection(); intent.KeepDuration {
		k.explainOnce.Do(func() {
			k.log.Warn("Not lengthening this Lease: the controller closes its connection after each call, which looks the same as a restart. Turn on HTTP keep-alive in its Kubernetes client")
		})
	}

	replies, detached := make(chan message, 1), c
	detached.Request = request.Clone(context.WithoutCancel(request.Context()))
	go func() {
		time.Sleep(intent.Delay)
		replies <- k.exchange(detached, intent)
	}()
	if intent.Delay > 0 {
		return c.delayed(), nil
	}
	var impatient <-chan time.Time
	if limited {
		impatient = time.After(patience)
	}
	var reply message
	select {
	case <-request.Context().Done():
	case <-impatient:
		reply = failure(http.StatusGatewayTimeout, metav1.StatusReasonTimeout,
			fmt.Errorf("no answer from the API server in %s: %w", patience, context.DeadlineExceeded))
	case reply = <-replies:
	}
	if reply.transient() {
		reply = k.answerLocally(request, asked, reply)
	}
	abandoned := request.Context().Err()
	k.update(func(l *ledger.Ledger, _ time.Time) {
		l.Told(asked, abandoned == nil && reply.code < http.StatusMultipleChoices)
	})
	if abandoned != nil {
		return message{}, abandoned
	}
	return k.show(c, reply), nil
}

// show puts the controller's view of the Lease in the reply.
func (k *keeper) show(c call, reply message) message {
	lease := reply.lease()
	if lease == nil {
		if reply.code == http.StatusNotFound || reply.code == http.StatusConflict && c.patch != nil && c.patch.spec.gives("holderIdentity") {
			// The next patch is not meant for the record last shown, even if no read comes between.
			k.update(func(l *ledger.Ledger, _ time.Time) { l.ForgetShown() })
		}
		return reply
	}
	var shown *ledger.Lease
	k.update(func(l *ledger.Ledger, now time.Time) { shown = l.Show(lease, now) })
	if shown == lease {
		return reply
	}
	encoded, err := leaseMessage(shown, reply.mediaType())
	if err != nil {
		return unreachable(err)
	}
	reply.body = encoded.body
	reply.header.Del("Content-Length")
	return reply
}

func (k *keeper) answerLocally(request *http.Request, asked *ledger.Lease, failed message) message {
	var answer *ledger.Lease
	var begins bool
	k.update(func(l *ledger.Ledger, now time.Time) {
		answer = l.Answer(asked, now)
		if begins = answer != nil && asked != nil && k.bridgingSince.IsZero(); begins {
			k.bridgingSince = now
		}
		if l.InDebt(now) {
			// A client obeys this by waiting, which is as bad as a call that hangs.
			failed.header.Del("Retry-After")
		}
	})
	if begins {
		k.log.Warn("Acknowledging renewals in the API server's place", "status", failed.code)
	}
	if answer == nil {
		return failed
	}
	reply, err := leaseMessage(answer, request.Header.Get("Accept"))
	if err != nil {
		return failed
	}
	return reply
}

func (k *keeper) exchange(c call, intent ledger.Intent) message {
	request := c.Request
	ctx, cancel := context.WithTimeout(request.Context(), exchangeTimeout)
	defer cancel()
	if intent.Asked == nil {
		return k.read(ctx, request)
	}
	reply, outdated := k.write(ctx, c, intent)
	if !outdated {
		return reply
	}
	// The conflict may be with the bridge's own late write.
	if read := k.read(ctx, request); read.code != http.StatusOK {
		return read
	}
	reply, _ = k.write(ctx, c, intent)
	return reply
}

func (k *keeper) read(ctx context.Context, request *http.Request) message {
	reply := k.send(ctx, request, http.MethodGet, k.path, nil)
	if !reply.transient() {
		k.update(func(l *ledger.Ledger, now time.Time) { l.Saw(reply.lease(), now) })
	}
	return reply
}

func (k *keeper) write(ctx context.Context, c call, intent ledger.Intent) (reply message, outdated bool) {
	request := c.Request
	var write ledger.Write
	var err error
	k.update(func(l *ledger.Ledger, now time.Time) {
		write, err = l.Plan(intent, now)
		k.lastWriter = cmp.Or(k.lastWriter, c)
	})
	if err != nil {
		return conflict(err), errors.Is(err, ledger.ErrOutdated)
	}
	body, err := c.body(write.Lease)
	if err != nil {
		return failure(http.StatusBadRequest, metav1.StatusReasonBadRequest, err), false
	}
	reply = k.send(ctx, request, request.Method, request.URL.Path, body)
	switch stored := reply.lease(); {
	case reply.code == http.StatusConflict:
		return reply, write.Lease.ResourceVersion != ""
	case reply.transient():
	case stored == nil:
		k.update(func(l *ledger.Ledger, _ time.Time) { l.End() })
	default:
		k.stored(c, write, stored)
	}
	return reply, false
}

func (k *keeper) stored(c call, write ledger.Write, stored *ledger.Lease) {
	var bridged time.Duration
	k.update(func(l *ledger.Ledger, now time.Time) {
		l.Stored(write, stored, now)
		k.lastWriter = c
		if !k.bridgingSince.IsZero() && !l.InDebt(now) {
			bridged, k.bridgingSince = now.Sub(k.bridgingSince), time.Time{}
		}
	})
	if bridged > 0 {
		k.log.Info("The API server confirms renewals again", "after", bridged.Round(time.Millisecond))
	}
}

// send makes one call under the caller's own credentials.
func (k *keeper) send(ctx context.Context, caller *http.Request, method, path string, body []byte) message {
	target, query := *caller.URL, caller.URL.Query()
	// The API server would abandon a slow write at the caller's timeout.
	query.Del("timeout")
	target.Path, target.RawPath, target.RawQuery = path, "", query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return unreachable(err)
	}
	request.Header = caller.Header.Clone()
	request.Header.Del("Accept-Encoding")
	response, err := k.upstream.RoundTrip(request) //nolint:bodyclose // readMessage closes it.
	if err != nil {
		return unreachable(err)
	}
	reply, err := readMessage(response.StatusCode, response.Header, response.Body)
	if err != nil {
		return unreachable(err)
	}
	return reply
}

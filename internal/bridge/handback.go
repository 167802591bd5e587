package bridge

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/internal/bridge/ledger"
)

const (
	// stopTimeout is all that the bridge adds to its pod's end when the API server does not answer.
	stopTimeout   = 5 * time.Second
	handBackRetry = 250 * time.Millisecond
)

// Disconnected takes note that a connection has ended, and hands back each Lease that has no other.
func (t *Transport) Disconnected(ctx context.Context, c *Connection, ending Ending) {
	c.closed.Store(true)
	for _, k := range t.keepers {
		if k.disconnected(c, ending) {
			go k.handBack(ctx, exchangeTimeout)
		}
	}
}

// Stop refuses all further calls on the guarded Leases, and hands them back. Alone means that no connection of any kind is open.
func (t *Transport) Stop(ctx context.Context, alone bool) {
	var stopping sync.WaitGroup
	for _, k := range t.keepers {
		k.update(func(l *ledger.Ledger, _ time.Time) {
			k.stopped = true
			l.Stop(alone)
		})
		stopping.Go(func() { k.handBack(ctx, stopTimeout) })
	}
	stopping.Wait()
}

// admit takes note of a call, unless its sender or the bridge is already gone. The mutex must be held.
func (k *keeper) admit(request *http.Request) bool {
	c := connectionOf(request)
	if k.stopped || c != nil && c.closed.Load() {
		return false
	}
	k.connections[c] = true
	k.ledger.Called()
	return true
}

// disconnected reports whether that was the last connection to carry calls on the Lease.
func (k *keeper) disconnected(c *Connection, ending Ending) (last bool) {
	k.update(func(l *ledger.Ledger, _ time.Time) {
		if !k.connections[c] {
			return
		}
		delete(k.connections, c)
		switch last = len(k.connections) == 0; {
		case last && ending == DroppedHTTP2:
			l.Left(ledger.Dead)
		case last:
			l.Left(ledger.Disconnected)
		case ending != Closed:
			// The others may be the next process's.
			l.Left(ledger.Connected)
		}
	})
	return last
}

// handBack writes under the credentials of the controller's last write, with the version last seen as the precondition.
func (k *keeper) handBack(ctx context.Context, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		var lease *ledger.Lease
		var caller call
		k.update(func(l *ledger.Ledger, now time.Time) {
			lease, caller = l.HandBack(now), k.lastWriter
		})
		if lease == nil {
			return
		}
		reply := k.put(ctx, caller, lease)
		if reply.code == http.StatusConflict {
			if reply = k.read(ctx, caller.Request); reply.code == http.StatusOK {
				continue
			}
		}
		if reply.code == http.StatusOK {
			k.logHandBack(lease)
			return
		}
		if errors.Is(ctx.Err(), context.Canceled) {
			// The bridge is stopping, and tries again then.
			return
		}
		if !reply.transient() || ctx.Err() != nil {
			k.log.Warn("Could not hand the Lease back; standbys may wait out the long duration", "status", reply.code)
			return
		}
		time.Sleep(handBackRetry)
	}
}

func (k *keeper) put(ctx context.Context, caller call, lease *ledger.Lease) message {
	c, err := writeLike(caller, lease)
	if err != nil {
		return unreachable(err)
	}
	body, err := c.body(lease)
	if err != nil {
		return unreachable(err)
	}
	reply := k.send(ctx, c.Request, c.Method, k.path, body)
	if stored := reply.lease(); stored != nil {
		k.update(func(l *ledger.Ledger, now time.Time) { l.Saw(stored, now) })
	}
	return reply
}

func (k *keeper) logHandBack(lease *ledger.Lease) {
	if ptr.Deref(lease.Spec.HolderIdentity, "") == "" {
		k.log.Info("Released the Lease, since the controller has exited and the pod is stopping")
		return
	}
	k.log.Info("Put the controller's own lease duration back, since it disconnected or the bridge is stopping", "seconds", ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))
}

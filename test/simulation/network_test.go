package simulation

import (
	"context"
	"slices"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// site is where a call comes from: a pod, a node's kubelet or a replica of the operator.
type site struct {
	node     *node
	pod      *pod
	operator *operatorPod
}

// instance is the API server that the site is connected to. A kubelet finds one that works.
func (s site) instance() *instance {
	switch {
	case s.pod != nil:
		return s.pod.instance
	case s.operator != nil:
		return s.operator.instance
	}
	return nil
}

// trouble is a fault of the network that is in force at a site, at an API server or everywhere. A node's trouble is also its pods'.
type trouble struct {
	kind       faultKind
	at         site
	instance   *instance
	everywhere bool
	until      time.Time
}

func (t trouble) affects(s site) bool {
	return time.Now().Before(t.until) &&
		(t.everywhere || t.at == s || s.node != nil && t.at == site{node: s.node} || t.instance != nil && t.instance == s.instance())
}

// blocks is false for the troubles that only delay a call.
func (t trouble) blocks() bool {
	return t.kind != slow && t.kind != lateRequests && t.kind != lateReplies
}

func (w *world) reachable(from site) bool {
	return !slices.ContainsFunc(w.troubles, func(t trouble) bool { return t.blocks() && t.affects(from) })
}

// troubleAt returns one of the network faults that are in force at a site, and how long it will last.
func (w *world) troubleAt(s site) (kind faultKind, left time.Duration) {
	found := 0
	for _, t := range w.troubles {
		if !t.affects(s) {
			continue
		}
		// Nothing gets past a cut, whatever else is wrong.
		if t.kind == cut {
			return cut, time.Until(t.until)
		}
		if found++; w.random.IntN(found) == 0 {
			kind, left = t.kind, time.Until(t.until)
		}
	}
	return kind, left
}

// call carries a request to the API server and its answer back. A request that was sent may land after its caller has gone.
func call[T any](ctx context.Context, w *world, from site, handle func() (T, error)) (T, error) {
	var none, answer T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	done := make(chan error, 1)
	w.spawn(func() {
		done <- w.travel(from, func() (err error) {
			if !from.authenticates() {
				return errTokenRefused
			}
			answer, err = handle()
			return err
		})
	})
	var err error
	w.unlocked(func() {
		select {
		case err = <-done:
		case <-ctx.Done():
			err = ctx.Err()
		}
	})
	if err != nil {
		return none, err
	}
	return answer, nil
}

// send is a call whose answer is only whether it worked.
func send(ctx context.Context, w *world, from site, handle func() error) error {
	_, err := call(ctx, w, from, func() (struct{}, error) { return struct{}{}, handle() })
	return err
}

// latency is how long an answer or an event takes to come back.
func (w *world) latency(kind faultKind) time.Duration {
	switch kind {
	case slow:
		return 2 * time.Second
	case lateReplies:
		return upTo(w.random, 40*time.Second)
	default:
		return upTo(w.random, 5*time.Millisecond)
	}
}

func (w *world) travel(from site, handle func() error) error {
	kind, left := w.troubleAt(from)
	out, back := time.Millisecond+upTo(w.random, 20*time.Millisecond), w.latency(kind)
	switch kind {
	case refuse:
		w.sleep(out)
		return syscall.ECONNREFUSED
	case throttle:
		w.sleep(out)
		return apierrors.NewTooManyRequests("too many requests", 1)
	case unavailable:
		w.sleep(out)
		return apierrors.NewServiceUnavailable("etcd has no leader")
	case cut:
		w.sleep(left)
		return syscall.ETIMEDOUT
	case stall:
		out += left
	case slow:
		out += 2 * time.Second
	case lateRequests:
		out += upTo(w.random, 40*time.Second)
	case lostReplies:
		back = left
	default:
	}
	if !w.sleep(out) {
		return context.Canceled
	}
	err := handle()
	if w.sleep(back); kind == lostReplies {
		return syscall.ETIMEDOUT
	}
	return err
}

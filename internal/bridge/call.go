package bridge

import (
	"errors"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/internal/bridge/ledger"
)

var errDelayed = errors.New("the Lease will be released in a moment, once this leader has stopped")

// call is a request on a guarded Lease that the bridge understands.
type call struct {
	*http.Request
	// asked is the Lease that a write would store, and nil for a read.
	asked *ledger.Lease
	// patch is set if the write is one. It is sent on as a patch, since the controller's role may allow nothing else.
	patch *patch
}

// writeLike returns a write of the bridge's own, with the verb and the credentials of one of the controller's.
func writeLike(caller call, lease *ledger.Lease) (c call, err error) {
	c = call{Request: caller.Clone(caller.Context()), asked: lease}
	if caller.patch == nil {
		c.Method = http.MethodPut
		return c, nil
	}
	if c.patch, err = patchTo(lease); err == nil && caller.patch.apply {
		// Any other write would become the duration's owner, and the controller's next apply would conflict with it.
		c.patch.object, c.patch.metadata = caller.patch.object, caller.patch.metadata
		query := c.URL.Query()
		query.Set("force", "true")
		c.URL.RawQuery = query.Encode()
	}
	return c, err
}

// lastOnConnection reports whether the caller hangs up after this call.
func (c call) lastOnConnection() bool {
	connection := connectionOf(c.Request)
	return connection != nil && connection.closing.Load()
}

func (c call) intend(l *ledger.Ledger) ledger.Intent {
	if c.patch != nil {
		return l.IntendPatch(c.asked)
	}
	return l.Intend(c.asked)
}

// body encodes the planned write in the call's own form.
func (c call) body(planned *ledger.Lease) ([]byte, error) {
	if c.patch != nil {
		return c.patch.body(planned)
	}
	encoded, err := leaseMessage(planned, c.Header.Get("Content-Type"))
	return encoded.body, err
}

// delayed is the reply to a release that is sent later.
func (c call) delayed() message {
	if c.patch != nil {
		// fabric8 repeats a call after a 5xx, and would lead on meanwhile.
		return conflict(errDelayed)
	}
	return failure(http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable, errDelayed)
}

package bridge

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/internal/bridge/ledger"
)

const ownSeconds = 30

type object = map[string]any

// patcher makes the calls of one process of an elector that patches.
type patcher struct {
	tb        testing.TB
	identity  string
	leases    coordination.LeaseInterface
	transport http.RoundTripper
	// last is the Lease that it last read or had back.
	last *ledger.Lease
}

func newPatcher(tb testing.TB, config *rest.Config, identity string) *patcher {
	config.ContentType = runtime.ContentTypeJSON
	client := coordination.NewForConfigOrDie(config)
	return &patcher{tb: tb, identity: identity, leases: client.Leases(metav1.NamespaceDefault), transport: client.RESTClient().(*rest.RESTClient).Client.Transport}
}

func (e *patcher) keep(lease *ledger.Lease, err error) error {
	if err == nil {
		e.last = lease
	}
	return err
}

func (e *patcher) read() error {
	return e.keep(e.leases.Get(e.tb.Context(), "election", metav1.GetOptions{}))
}

func (e *patcher) send(kind types.PatchType, options metav1.PatchOptions, metadata, spec object) error {
	whole := object{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "spec": spec}
	if metadata != nil {
		whole["metadata"] = metadata
	}
	body, err := json.Marshal(whole)
	if err != nil {
		return err
	}
	options.FieldManager = "elector-" + e.identity
	return e.keep(e.leases.Patch(e.tb.Context(), "election", kind, body, options))
}

func (e *patcher) merge(metadata, spec object) error {
	return e.send(types.MergePatchType, metav1.PatchOptions{}, metadata, spec)
}

func (e *patcher) strategic(metadata, spec object) error {
	return e.send(types.StrategicMergePatchType, metav1.PatchOptions{}, metadata, spec)
}

func (e *patcher) version() object { return object{"resourceVersion": e.last.ResourceVersion} }

func (e *patcher) transitions() int32 { return ptr.Deref(e.last.Spec.LeaseTransitions, 0) }

// term is a whole record that begins at the given time and is renewed now.
func (e *patcher) term(acquired metav1.MicroTime, transitions int32) object {
	spec := renewal()
	spec["holderIdentity"], spec["acquireTime"], spec["leaseTransitions"] = e.identity, acquired, transitions
	return spec
}

func renewal() object {
	return object{"renewTime": metav1.NowMicro(), "leaseDurationSeconds": ownSeconds}
}

func nulls() object {
	return object{"holderIdentity": nil, "acquireTime": nil, "renewTime": nil, "leaseDurationSeconds": nil}
}

// inTurn makes the calls up to the first that fails.
func inTurn(calls ...func() error) error {
	for _, call := range calls {
		if err := call(); err != nil {
			return err
		}
	}
	return nil
}

// dialect is what one library sends. A takeover follows a read, and is sent whatever that showed.
type dialect struct {
	takeOver, renew, release func(*patcher) error
	// sleeps means that a standby does not look again before the record expires.
	sleeps bool
}

var dialects = map[string]dialect{
	// v7.8.0, ResourceLock.java and LeaderElector.java.
	"fabric8": {
		takeOver: func(e *patcher) error { return e.merge(e.version(), e.term(metav1.NowMicro(), e.transitions()+1)) },
		renew: func(e *patcher) error {
			return inTurn(e.read, func() error { return e.merge(e.version(), e.term(*e.last.Spec.AcquireTime, e.transitions())) })
		},
		release: func(e *patcher) error {
			return e.merge(e.version(), object{"acquireTime": metav1.NowMicro(), "renewTime": metav1.NowMicro(), "leaseDurationSeconds": 1, "leaseTransitions": e.transitions()})
		},
	},
	// 24a6596, src/lease.rs.
	"kube-leader-election": {
		takeOver: func(e *patcher) error {
			return e.merge(object{"name": "election"}, e.term(metav1.NowMicro(), e.transitions()+1))
		},
		renew: func(e *patcher) error {
			return inTurn(e.read, func() error { return e.merge(object{"name": "election"}, renewal()) })
		},
		release: func(e *patcher) error {
			return e.merge(object{"name": "election"}, object{"holderIdentity": "", "acquireTime": metav1.NowMicro(), "renewTime": metav1.NowMicro(), "leaseDurationSeconds": 1})
		},
	},
	// f46649e, kubert/src/lease.rs.
	"kubert": {
		takeOver: func(e *patcher) error {
			return e.send(types.ApplyPatchType, metav1.PatchOptions{Force: new(true)}, e.version(), e.term(metav1.NowMicro(), e.transitions()+1))
		},
		renew:   func(e *patcher) error { return e.strategic(e.version(), renewal()) },
		release: func(e *patcher) error { return e.strategic(e.version(), nulls()) },
		sleeps:  true,
	},
	// da8e8aa, src/state.rs.
	"kube-lease-manager": {
		takeOver: func(e *patcher) error {
			spec := e.term(metav1.NowMicro(), 0)
			delete(spec, "leaseTransitions")
			return inTurn(
				func() error { return e.strategic(nil, nulls()) },
				func() error { return e.send(types.ApplyPatchType, metav1.PatchOptions{}, nil, spec) },
				func() error { return e.strategic(nil, object{"leaseTransitions": e.transitions() + 1}) },
				e.read)
		},
		renew:   func(e *patcher) error { return inTurn(func() error { return e.strategic(nil, renewal()) }, e.read) },
		release: func(e *patcher) error { return e.strategic(nil, nulls()) },
		sleeps:  true,
	},
}

// expiry is when the Lease runs out for an elector that goes by its own clock.
func expiry(lease *ledger.Lease) time.Time {
	return ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Add(time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second)
}

// withoutUpdate is the API server for a role that may patch a Lease and not update it.
func withoutUpdate(server http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		server.ServeHTTP(w, r)
	})
}

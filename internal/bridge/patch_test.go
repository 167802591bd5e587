package bridge

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"leaseguard.io/leaseguard/internal/bridge/ledger"
)

// election is a Lease on a real API server, with a bridged leader.
type election struct {
	Gomega
	dialect
	t         *testing.T
	direct    *rest.Config
	server    *freezable
	leases    coordination.LeaseInterface
	leader    *patcher
	leaderPod *pod
}

func newElection(t *testing.T, direct *rest.Config, d dialect) *election {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(time.Minute)
	g.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	e := &election{Gomega: g, dialect: d, t: t, direct: direct, server: newFreezable(t, direct),
		leases: kubernetes.NewForConfigOrDie(direct).CoordinationV1().Leases(metav1.NamespaceDefault)}
	e.Expect(e.leases.Create(t.Context(), &ledger.Lease{Name: "election"}, metav1.CreateOptions{})).NotTo(BeNil())
	t.Cleanup(func() {
		e.Expect(e.leases.Delete(context.WithoutCancel(t.Context()), "election", metav1.DeleteOptions{})).To(Succeed())
	})
	e.leader, e.leaderPod = e.join("a")
	e.Expect(e.takeOver(e.leader)).To(Succeed())
	e.Expect(e.stored()).To(heldBy("a", 137))
	return e
}

func (e *election) join(identity string) (*patcher, *pod) {
	p := podBefore(e.t, withoutUpdate(e.server), e.direct.BearerToken)
	candidate := newPatcher(e.t, p.config(), identity)
	e.Expect(candidate.read()).To(Succeed())
	return candidate, p
}

func (e *election) stored() (*ledger.Lease, error) {
	return e.leases.Get(e.t.Context(), "election", metav1.GetOptions{})
}

func (e *election) overwrite(spec string) {
	e.Expect(e.leases.Patch(e.t.Context(), "election", types.MergePatchType, []byte(`{"spec":`+spec+`}`), metav1.PatchOptions{})).NotTo(BeNil())
}

func (e *election) duringStall(do func()) {
	e.server.Lock()
	defer e.server.Unlock()
	do()
}

func heldBy(holder string, seconds int) OmegaMatcher {
	return And(HaveField("Spec.HolderIdentity", HaveValue(Equal(holder))), HaveField("Spec.LeaseDurationSeconds", HaveValue(BeEquivalentTo(seconds))))
}

func beAConflict() OmegaMatcher { return MatchError(apierrors.IsConflict, "a conflict") }

func patchersAgainstARealAPIServer(t *testing.T, direct *rest.Config) {
	for library, d := range dialects {
		for name, check := range map[string]func(*election){
			"leads through a stall, and then releases":         (*election).leadsThroughStall,
			"leaves the next holder's record alone":            (*election).lateRenewalMissesNextHolder,
			"has its own duration put back, and resumes later": (*election).handsBackAndResumes,
			"waits as a standby until the Lease is released":   (*election).standbyWaitsForRelease,
		} {
			t.Run(library+" "+name, func(t *testing.T) { check(newElection(t, direct, d)) })
		}
	}
	t.Run("an apply without force still works after a hand-back", func(t *testing.T) {
		acquired := metav1.NowMicro()
		apply := func(e *patcher) error {
			return e.send(types.ApplyPatchType, metav1.PatchOptions{}, object{"labels": object{"set": "always"}}, e.term(acquired, 0))
		}
		e := newElection(t, direct, dialect{takeOver: apply, renew: apply})
		e.handsBack()
		e.Expect(e.stored()).To(HaveField("Labels", HaveKey("set")))
		e.Eventually(func() error { return e.renew(e.leader) }).Should(Succeed())
	})
	t.Run("a renewal that repeats acquireTime is no release", func(t *testing.T) {
		e := newElection(t, direct, dialects["kube-leader-election"])
		e.duringStall(func() {
			e.Expect(e.leader.merge(nil, object{"acquireTime": e.leader.last.Spec.AcquireTime, "renewTime": metav1.NowMicro()})).To(Succeed())
		})
	})
	t.Run("the duration that a patch leaves out is the controller's last", func(t *testing.T) {
		e := newElection(t, direct, dialects["kube-leader-election"])
		renew := func(p *patcher) error { return p.merge(nil, object{"renewTime": metav1.NowMicro()}) }
		e.duringStall(func() { e.Expect(renew(e.leader)).To(Succeed()) })
		e.Eventually(e.server.unanswered.Load).Should(BeZero())

		e.overwrite(`{"holderIdentity":"","leaseDurationSeconds":10}`)
		silent, _ := e.join("b")
		e.Expect(silent.merge(nil, object{"holderIdentity": "b", "renewTime": metav1.NowMicro()})).To(Succeed())
		e.Expect(e.stored()).To(heldBy("b", 10), "nothing says how long b leads after a renewal")
	})
}

func (e *election) leadsThroughStall() {
	var renewed time.Time
	e.duringStall(func() {
		for range 2 {
			renewed = time.Now().Truncate(time.Microsecond)
			e.Expect(e.renew(e.leader)).To(Succeed())
			e.Expect(e.leader.last).To(And(heldBy("a", ownSeconds), HaveField("Spec.RenewTime.Time", BeTemporally(">=", renewed))))
		}
	})
	e.Eventually(e.stored).Should(And(heldBy("a", 137), HaveField("Spec.RenewTime.Time", BeTemporally(">=", renewed))))
	e.Expect(e.renew(e.leader)).To(Succeed(), "its version is out of date, which the bridge must allow for")
	e.Expect(e.leader.last).To(heldBy("a", ownSeconds))

	e.Eventually(func() error { return inTurn(e.leader.read, func() error { return e.release(e.leader) }) }).Should(Succeed())
	e.Expect(e.stored()).To(WithTransform(expiry, BeTemporally("<", time.Now().Add(time.Second))))
}

func (e *election) lateRenewalMissesNextHolder() {
	var next *ledger.Lease
	e.duringStall(func() {
		e.Expect(e.renew(e.leader)).To(Succeed())
		e.Eventually(e.server.held.Load).ShouldNot(BeZero())
		e.overwrite(`{"holderIdentity":"b","leaseDurationSeconds":60}`)
		next, _ = e.stored()
	})
	e.Eventually(e.server.unanswered.Load).Should(BeZero())
	e.Expect(e.stored()).To(Equal(next))
	e.Eventually(func() (*ledger.Lease, error) { err := e.leader.read(); return e.leader.last, err }).Should(HaveField("Spec.HolderIdentity", HaveValue(Equal("b"))))
}

func (e *election) handsBack() {
	e.Eventually(func() (*ledger.Lease, error) {
		utilnet.CloseIdleConnectionsFor(e.leader.transport)
		return e.stored()
	}).Should(heldBy("a", ownSeconds))
}

func (e *election) handsBackAndResumes() {
	e.handsBack()
	e.leaderPod.stopBridge()
	e.leaderPod.startBridge()
	e.duringStall(func() { e.Expect(e.renew(e.leader)).NotTo(Succeed(), "the new bridge has confirmed nothing") })
	e.Eventually(func() error { return inTurn(e.leader.read, func() error { return e.renew(e.leader) }) }).Should(Succeed())
	e.Eventually(e.stored).Should(heldBy("a", 137))
}

func (e *election) standbyWaitsForRelease() {
	standby, _ := e.join("b")
	e.Expect(e.takeOver(standby)).To(beAConflict())
	if e.sleeps {
		e.duringStall(func() { e.Expect(standby.read()).To(Succeed()) })
		e.Expect(expiry(standby.last)).To(BeTemporally("<=", time.Now().Add(3*time.Second)))
		e.Expect(e.stored()).To(heldBy("a", 137))
		e.Expect(standby.leases.Delete(e.t.Context(), "election", metav1.DeleteOptions{})).To(beAConflict())
	} else {
		e.Expect(standby.last).To(heldBy("a", 137))
	}
	e.overwrite(`{"holderIdentity":"","leaseDurationSeconds":1}`)
	e.Eventually(func() error { return inTurn(standby.read, func() error { return e.takeOver(standby) }) }).Should(Succeed())
	e.Expect(e.stored()).To(heldBy("b", 137))
}

func TestPatchThatIsNotUnderstoodPassesUnchangedAndEndsLocalAnswers(t *testing.T) {
	const path = leasesPrefix + "default/leases/election"
	const lease = `{"metadata":{"name":"election","resourceVersion":"1"},"spec":{"holderIdentity":"a","leaseDurationSeconds":137}}`
	const understood = `{"spec":{"leaseDurationSeconds":15}}`
	for name, c := range map[string]struct {
		kind types.PatchType
		body string
	}{
		"a JSON patch":                {types.JSONPatchType, `[{"op":"replace","path":"/spec/leaseDurationSeconds","value":15}]`},
		"YAML":                        {types.ApplyPatchType, "spec: {holderIdentity: a, leaseDurationSeconds: 15}"},
		"an apply without a holder":   {types.ApplyPatchType, understood},
		"CBOR":                        {types.ApplyCBORPatchType, understood},
		"a directive":                 {types.StrategicMergePatchType, `{"spec":{"$patch":"replace","leaseDurationSeconds":15}}`},
		"a directive on the whole":    {types.StrategicMergePatchType, `{"$retainKeys":["spec"],"spec":{"leaseDurationSeconds":15}}`},
		"a coordinated Lease":         {types.MergePatchType, `{"spec":{"strategy":"OldestEmulationVersion"}}`},
		"a field in another case":     {types.MergePatchType, `{"spec":{"HolderIdentity":"a"}}`},
		"a value of the wrong type":   {types.MergePatchType, `{"spec":{"leaseDurationSeconds":"15"}}`},
		"a precondition on the UID":   {types.MergePatchType, `{"metadata":{"uid":"1"},"spec":{"leaseDurationSeconds":15}}`},
		"no spec":                     {types.MergePatchType, `{"metadata":{"labels":{"a":"b"}}}`},
		"a spec that is to be erased": {types.MergePatchType, `{"spec":null}`},
	} {
		t.Run(name, func(t *testing.T) {
			var down atomic.Bool
			p := podBefore(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				if !down.Load() {
					fmt.Fprint(w, lease)
					return
				}
				body, _ := io.ReadAll(r.Body)
				w.WriteHeader(http.StatusServiceUnavailable)
				fmt.Fprintf(w, "%s %s", r.Header.Get("Content-Type"), body)
			}), "secret")
			client := p.client(p.config())
			patch := func(kind types.PatchType, body string) (string, error) {
				request := p.request(http.MethodPatch, path, body)
				request.Header.Set("Content-Type", string(kind))
				return do(client, request)
			}
			p.Expect(p.call(client, http.MethodPut, path, `{"spec":{"holderIdentity":"a","leaseDurationSeconds":15}}`)).To(HavePrefix("200"))
			down.Store(true)
			p.Expect(patch(types.MergePatchType, understood)).To(HavePrefix("200"))
			p.Expect(patch(c.kind, c.body)).To(Equal(fmt.Sprintf("503 HTTP/2.0 %s %s", c.kind, c.body)))
			p.Expect(patch(types.MergePatchType, understood)).To(HavePrefix("50"))
		})
	}
}

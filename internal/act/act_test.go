package act

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/observe"
	"leaseguard.io/leaseguard/internal/rules"
	"leaseguard.io/leaseguard/internal/rules/repair"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// evicting is a guard that applies a plan to evict a pod, pass after pass.
type evicting struct {
	Writer
	s       *snapshot.Snapshot
	answer  error
	tries   int
	outcome Outcome
}

func newEvicting(answer error) *evicting {
	client := fake.NewClientset()
	e := &evicting{Live: observe.Live{Client: client}, answer: answer}
	e.s = &snapshot.Snapshot{Guard: &v1alpha1.LeaseGuard{}, Workload: &workload.Workload{}}
	e.Rollouts, _ = newLimiter()
	client.PrependReactor("create", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
		e.tries++
		return true, nil, e.answer
	})
	return e
}

func (e *evicting) pass(t *testing.T) {
	plan := rules.Plan{Eviction: &repair.Eviction{Pod: &corev1.Pod{Namespace: "ns", Name: "stuck"}, Why: "It hangs."}}
	e.outcome = e.Apply(t.Context(), e.s, plan, e.outcome.Failures)
}

func TestAFailedActionBacksOffHoweverOftenItsGuardIsWoken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, e, announced := NewWithT(t), newEvicting(errors.New("a budget forbids it")), 0
		for range 600 {
			e.pass(t)
			g.Expect(e.outcome.Failures).To(HaveExactElements(HaveField("Err", MatchError(e.answer))))
			g.Expect(time.Until(e.outcome.RetryAt)).To(And(BeNumerically(">", 0), BeNumerically("<=", maxBackoff)))
			if e.outcome.Failures[0].New {
				announced++
			}
			time.Sleep(time.Second)
		}
		g.Expect(e.tries).To(BeNumerically("~", 29, 2))
		g.Expect(announced).To(Equal(1))

		e.answer = nil
		e.s.API.HealthySince = time.Now()
		e.pass(t)
		g.Expect(e.outcome).To(And(HaveField("Failures", BeEmpty()), HaveField("RetryAt", BeZero()),
			HaveField("Actions", HaveExactElements(HaveField("Object", "Pod/ns/stuck")))), "the end of an outage ends the backoff")
	})
}

func TestAStaleDecisionIsNoFailure(t *testing.T) {
	g, e := NewWithT(t), newEvicting(apierrors.NewConflict(corev1.Resource("pods"), "stuck", errors.New("another UID")))
	e.pass(t)
	g.Expect(e.outcome).To(And(HaveField("Failures", BeEmpty()), HaveField("Actions", BeEmpty()), HaveField("RetryAt", Not(BeZero()))))
	e.pass(t)
	g.Expect(e.tries).To(Equal(2))
}

func TestWaitingForASlotIsNoFailure(t *testing.T) {
	g, e := NewWithT(t), newEvicting(nil)
	plan := rules.Plan{Stretch: stretch.Plan{
		Step: stretch.ReserveUndo, Done: v1alpha1.StretchStatus{Phase: v1alpha1.PhaseUndoing}, Condition: metav1.Condition{Reason: v1alpha1.StretchedInProgress},
	}}
	e.Rollouts.take(first, false)
	g.Expect(e.Apply(t.Context(), e.s, plan, nil)).To(And(HaveField("Failures", BeEmpty()), HaveField("RetryAt", BeZero()), HaveField("Stretch", And(
		HaveField("Status.Phase", BeEmpty()), HaveField("Condition.Reason", v1alpha1.StretchedWaiting), HaveField("Condition.Message", ContainSubstring("its turn"))))))
	e.Rollouts.Release(first)
	g.Expect(e.Apply(t.Context(), e.s, plan, nil).Stretch.Status.Phase).To(Equal(v1alpha1.PhaseUndoing))
}

package controller

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

// story is a guard whose status a test changes, pass by pass.
type story struct {
	*WithT
	*snapshot.Snapshot
	status   *v1alpha1.LeaseGuardStatus
	told     announced
	failures []act.Failure
}

func newStory(t *testing.T) *story {
	s := &story{WithT: NewWithT(t), Snapshot: &snapshot.Snapshot{
		Guard: &v1alpha1.LeaseGuard{}, Clock: &snapshot.Clock{Now: time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)}, Elections: []*snapshot.Election{{}},
	}}
	s.status = &s.Guard.Status
	s.set(v1alpha1.ConditionLeaderElected, metav1.ConditionTrue, v1alpha1.ElectionHeld, "")
	s.Expect(s.pass()).To(BeEmpty())
	return s
}

func (s *story) set(kind string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&s.status.Conditions, metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message})
}

func (s *story) find(reason v1alpha1.FindingReason, severity v1alpha1.Severity) {
	s.status.Findings = []v1alpha1.Finding{{Reason: reason, Severity: severity, Message: string(reason)}}
}

// pass returns each Event as one line.
func (s *story) pass(earlier ...event) (lines []string) {
	for _, e := range s.told.advance(s.Snapshot, s.status.DeepCopy(), s.failures, earlier) {
		lines = append(lines, e.kind+" "+e.reason+" "+e.note)
	}
	return lines
}

func TestAFindingAndTheConditionThatRepeatsItAreOneEvent(t *testing.T) {
	s := newStory(t)
	s.find(v1alpha1.ReasonForbidden, v1alpha1.SeverityCritical)
	s.set(v1alpha1.ConditionLeaderElected, metav1.ConditionFalse, string(v1alpha1.ReasonForbidden), "Forbidden")
	s.set(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReadyLockNotFound, "Forbidden")
	s.Expect(s.pass()).To(ConsistOf(HavePrefix("Warning Forbidden")))
	s.status.Findings = nil
	s.set(v1alpha1.ConditionLeaderElected, metav1.ConditionTrue, v1alpha1.ElectionHeld, "")
	s.Expect(s.pass(event{"Normal", "LeaderChanged", "", ""})).To(ConsistOf(HavePrefix("Normal LeaderChanged")))
	s.find(v1alpha1.ReasonForbidden, v1alpha1.SeverityCritical)
	s.Expect(s.pass()).To(ConsistOf(HavePrefix("Warning Forbidden")), "a fault that returns is news")
}

func TestANewOperatorRepeatsNoWarning(t *testing.T) {
	s := newStory(t)
	warn := func() {
		s.find(v1alpha1.ReasonWebhookInterference, v1alpha1.SeverityWarning)
		s.set(v1alpha1.ConditionStretched, metav1.ConditionFalse, v1alpha1.StretchedBlocked, "")
	}
	warn()
	s.Expect(s.pass()).To(HaveLen(2))

	s.told, s.status.Findings, s.Evidence.Pending = announcedIn(s.status), nil, true
	s.set(v1alpha1.ConditionStretched, metav1.ConditionFalse, v1alpha1.StretchedWaiting, "")
	s.Expect(s.pass()).To(BeEmpty())
	s.Evidence.Pending = false
	warn()
	s.Expect(s.pass()).To(BeEmpty())
}

func TestARolloutThatMakesOldLossesAWarningAgainIsNoEvent(t *testing.T) {
	s := newStory(t)
	for _, severity := range []v1alpha1.Severity{v1alpha1.SeverityInfo, v1alpha1.SeverityWarning} {
		s.find(v1alpha1.ReasonControlPlaneStall, severity)
		s.status.Findings[0].LastOccurred = snapshot.Stamp(s.Clock.Now)
		s.Expect(s.pass()).To(BeEmpty())
	}
	s.find(v1alpha1.ReasonAPITimeout, v1alpha1.SeverityCritical)
	s.Expect(s.pass()).To(ConsistOf(HavePrefix("Warning APITimeout")))
}

func TestAFailedStepIsNotToldAgainByItsCondition(t *testing.T) {
	s, refused := newStory(t), errors.New("a dry run was refused")
	s.failures = []act.Failure{{Err: refused}}
	s.Expect(s.told.mentions(refused)).To(BeFalse())
	s.set(v1alpha1.ConditionStretched, metav1.ConditionFalse, v1alpha1.StretchedBlocked, "That failed: a dry run was refused.")
	s.Expect(s.pass()).To(BeEmpty())
	s.Expect(new(announcedIn(s.status)).mentions(refused)).To(BeTrue(), "the next operator does not repeat the failure")
}

func TestASurvivedStallIsOneEventWithItsWholeLength(t *testing.T) {
	s := newStory(t)
	s.status.Stretch = v1alpha1.StretchStatus{StallsSurvived: 1, LastStall: &v1alpha1.Stall{Ended: snapshot.Stamp(s.Clock.Now), Length: metav1.Duration{Duration: time.Minute}}}
	s.Expect(s.pass()).To(ConsistOf(And(HavePrefix("Normal StallSurvived"), ContainSubstring("for 1m0s"))))
	s.Expect(s.pass()).To(BeEmpty())
}

func TestTheEventsOfALossAndOfTheNextLeaderSayHowLongThereWasNone(t *testing.T) {
	s := newStory(t)
	s.status.Terms = []v1alpha1.Term{{}}
	lost := v1alpha1.Loss{Time: snapshot.Stamp(s.Clock.Now.Add(-48 * time.Second))}
	ledger := loss.Ledger{NewLosses: []v1alpha1.Loss{lost}, Losses: []v1alpha1.Loss{lost}, NewTerms: []v1alpha1.Term{{Acquired: snapshot.Stamp(s.Clock.Now)}}}
	ledger.Losses[0].WithoutLeader = &metav1.Duration{Duration: 48 * time.Second}
	s.Expect(s.pass(leaderEvents(s.status, ledger)...)).To(And(HaveLen(2), HaveEach(HaveSuffix("no leader for 48s."))))
}

package ledger

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// applied is a bridged leader's record, renewed at 0 and acquired as kubert does it.
func applied() *Lease {
	held := lease("a", 0, "1")
	held.Spec.LeaseDurationSeconds = new(int32(137))
	held.ManagedFields = []metav1.ManagedFieldsEntry{{Operation: metav1.ManagedFieldsOperationApply, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:holderIdentity":{}}}`)}}
	return held
}

func read(l *Ledger, stored *Lease, now float64) (shown time.Duration) {
	l.Saw(stored, at(now))
	return recordOf(l.Show(stored, at(now))).duration
}

func patched(l *Ledger, asked *Lease, now float64) error {
	_, err := l.Plan(l.IntendPatch(asked), at(now))
	return err
}

func TestLeaderReadsBackOnlyWhatItWasPromised(t *testing.T) {
	g := NewWithT(t)
	l := leading(g)
	g.Expect(l.Show(l.seen, at(1)).Spec).To(Equal(lease("a", 0, "").Spec))
	g.Expect(acknowledges(l, 50)).To(BeTrue())
	g.Expect(l.Show(l.seen, at(51)).Spec).To(Equal(lease("a", 50, "").Spec))
	g.Expect(acknowledges(l, bound+1)).To(BeFalse())
	g.Expect(l.Show(l.seen, at(bound+1)).Spec).To(Equal(lease("a", 50, "").Spec))
	l.End()
	g.Expect(l.Show(l.seen, at(bound+1)).Spec).To(Equal(lease("a", 0, "").Spec))
	g.Expect(recordOf(l.seen).duration).To(Equal(137 * time.Second))
}

func TestBoundRunsFromTheRenewTimeIfThatIsEarlier(t *testing.T) {
	g := NewWithT(t)
	for renewed, from := range map[float64]float64{2: 2, 40: 30} {
		l := leading(g)
		accept(l, send(g, l, lease("a", renewed, "1"), 30), 30)
		g.Expect(acknowledges(l, from+bound)).To(BeTrue())
		g.Expect(acknowledges(l, from+bound+0.001)).To(BeFalse())
	}
}

func TestSleepingStandbyIsWokenOftenAndHeldBackUntilTheRealExpiry(t *testing.T) {
	g := NewWithT(t)
	l := New(137 * time.Second)
	g.Expect(read(l, applied(), 10.5)).To(Equal(13 * time.Second))
	g.Expect(patched(l, lease("b", 13, "1"), 13)).To(MatchError(ErrHeld))
	g.Expect(patched(l, lease("", 13, "1"), 13)).To(MatchError(ErrHeld))
	g.Expect(l.Lose(at(13))).To(MatchError(ErrHeld))
	g.Expect(l.Answer(nil, at(133))).NotTo(BeNil())
	g.Expect(l.Answer(nil, at(134))).To(BeNil())

	g.Expect(read(l, applied(), 134)).To(Equal(137 * time.Second))
	g.Expect(patched(l, lease("b", 137, "1"), 137)).To(Succeed())
	g.Expect(l.Lose(at(137))).To(Succeed())
}

func TestOnlyASleepingStandbyOfABridgedLeaderIsWoken(t *testing.T) {
	g := NewWithT(t)
	updated := applied()
	updated.ManagedFields[0].Operation = metav1.ManagedFieldsOperationUpdate
	g.Expect(read(New(137*time.Second), updated, 10)).To(Equal(137 * time.Second))
	g.Expect(read(New(200*time.Second), applied(), 10)).To(Equal(137 * time.Second))

	// The leader's bridge has restarted, and learns whose record this is from the first renewal.
	l := New(137 * time.Second)
	g.Expect(read(l, applied(), 10)).To(Equal(13 * time.Second))
	g.Expect(patched(l, lease("a", 12, "1"), 12)).To(Succeed())
	g.Expect(l.Answer(nil, at(13))).To(BeNil())
}

func TestPatchingStandbyIsHeldBackOnlyForLongerThanItsOwnDuration(t *testing.T) {
	g := NewWithT(t)
	l := New(200 * time.Second)
	read(l, leading(g).seen, 10)
	g.Expect(patched(l, lease("b", 20, "1"), 20)).To(MatchError(ErrHeld))
	read(l, lease("a", 2, "2"), 20)
	g.Expect(patched(l, lease("b", 20, "2"), 20)).To(Succeed())
}

func TestPatchingStandbyThatIgnoresTheRecordIsHeldBack(t *testing.T) {
	g := NewWithT(t)
	// The last is a bridge that is there only to hold takeovers back.
	for _, duration := range []time.Duration{137 * time.Second, 200 * time.Second, time.Second} {
		l := New(duration)
		read(l, applied(), 136)
		g.Expect(patched(l, lease("b", 136, "1"), 136)).To(MatchError(ErrHeld))
		g.Expect(patched(l, lease("b", 137, "1"), 137)).To(Succeed())
	}
}

func TestOnlyALeadersPatchedReleaseIsDelayed(t *testing.T) {
	g := NewWithT(t)
	g.Expect(leading(g).IntendPatch(lease("", 5, "1")).Delay).To(Equal(windDown))
	standby := New(137 * time.Second)
	read(standby, applied(), 140)
	g.Expect(standby.IntendPatch(lease("", 140, "1")).Delay).To(BeZero())
}

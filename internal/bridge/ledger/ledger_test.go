package ledger

import (
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// bound is 137 s, less the 15 s asked for and the margin, after a write sent at 0.
const bound = 118.63

func at(seconds float64) time.Time {
	return time.Unix(1_800_000_000, 0).Add(time.Duration(seconds * float64(time.Second)).Round(time.Millisecond))
}

func lease(holder string, renewed float64, version string) *Lease {
	return &Lease{ResourceVersion: version, Spec: coordinationv1.LeaseSpec{
		HolderIdentity: &holder, LeaseDurationSeconds: new(int32(15)),
		AcquireTime: new(metav1.NewMicroTime(at(0))), RenewTime: new(metav1.NewMicroTime(at(renewed))),
	}}
}

func send(g Gomega, l *Ledger, asked *Lease, now float64) Write {
	write, err := l.Plan(l.Intend(asked), at(now))
	g.Expect(err).NotTo(HaveOccurred())
	return write
}

func accept(l *Ledger, write Write, now float64) {
	stored := write.Lease.DeepCopy()
	version, _ := strconv.Atoi(stored.ResourceVersion)
	stored.ResourceVersion = strconv.Itoa(version + 1)
	l.Stored(write, stored, at(now))
}

// leading has holder "a" confirmed at version 1 by a write sent at 0.
func leading(g Gomega) *Ledger {
	l := New(137 * time.Second)
	accept(l, send(g, l, lease("a", 0, ""), 0), 0)
	return l
}

func acknowledges(l *Ledger, now float64) bool { return l.Answer(lease("a", now, "1"), at(now)) != nil }

func TestBoundRunsFromWhenTheConfirmedWriteWasSent(t *testing.T) {
	g := NewWithT(t)
	l := leading(g)
	g.Expect(acknowledges(l, bound)).To(BeTrue())
	g.Expect(acknowledges(l, bound+0.001)).To(BeFalse())
	g.Expect(l.Answer(nil, at(bound+0.001))).To(BeNil())

	l = leading(g)
	accept(l, send(g, l, lease("a", 2, "1"), 2), 25)
	g.Expect(acknowledges(l, 2+bound)).To(BeTrue())
	g.Expect(acknowledges(l, 2+bound+0.001)).To(BeFalse())
}

func TestBoundFollowsWhatWasStoredAndWhatIsAsked(t *testing.T) {
	g := NewWithT(t)
	l := leading(g)
	longer := lease("a", 80, "1")
	longer.Spec.LeaseDurationSeconds = new(int32(60))
	g.Expect(l.Answer(longer, at(80))).To(BeNil())
	g.Expect(acknowledges(l, 80)).To(BeTrue())

	l = leading(g)
	l.Stored(send(g, l, lease("a", 2, "1"), 2), lease("a", 2, "2"), at(2))
	g.Expect(acknowledges(l, 3)).To(BeFalse(), "a webhook cut the duration to 15 s")
}

func TestWriteWithinTheSameSecondConfirmsNothing(t *testing.T) {
	g := NewWithT(t)
	l := leading(g)
	accept(l, send(g, l, lease("a", 0.9, "1"), 0.9), 0.9)
	g.Expect(acknowledges(l, bound)).To(BeTrue())
	g.Expect(acknowledges(l, bound+0.5)).To(BeFalse())
}

func TestOnlyTheConfirmedTermIsAcknowledged(t *testing.T) {
	g := NewWithT(t)
	again := lease("a", 5, "1")
	again.Spec.AcquireTime = again.Spec.RenewTime
	for _, asked := range []*Lease{lease("b", 5, "1"), lease("", 5, "1"), again} {
		g.Expect(leading(g).Answer(asked, at(5))).To(BeNil())
	}
	l := New(137 * time.Second)
	l.Saw(leading(g).seen, at(0))
	g.Expect(acknowledges(l, 5)).To(BeFalse(), "a read confirms nothing")
}

func TestEndedTermIsNotRevivedByALateReply(t *testing.T) {
	for name, end := range map[string]func(*Ledger){
		"another holder": func(l *Ledger) { l.Saw(lease("b", 3, "3"), at(3)) },
		"no holder":      func(l *Ledger) { l.Saw(lease("", 3, "3"), at(3)) },
		"no Lease":       func(l *Ledger) { l.Saw(nil, at(3)) },
		"a refusal":      (*Ledger).End,
		"own release":    func(l *Ledger) { l.Intend(lease("", 3, "1")) },
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			l := leading(g)
			late := send(g, l, lease("a", 2, "1"), 2)
			end(l)
			g.Expect(acknowledges(l, 4)).To(BeFalse())
			accept(l, late, 5)
			g.Expect(acknowledges(l, 6)).To(BeFalse())
			accept(l, send(g, l, lease("a", 7, "2"), 7), 7)
			g.Expect(acknowledges(l, 8)).To(BeTrue())
		})
	}
}

func TestOnlyTheLatestRenewalMovesToANewerVersion(t *testing.T) {
	g := NewWithT(t)
	l := leading(g)
	landed := lease("a", 2, "2")
	landed.Labels = map[string]string{"set-by": "someone"}
	l.Saw(landed, at(9))
	superseded := l.Intend(lease("a", 7, "1"))
	write := send(g, l, lease("a", 9, "1"), 9)
	g.Expect(write.Lease.ObjectMeta).To(Equal(landed.ObjectMeta))
	g.Expect(write.Lease.Spec.RenewTime.Time).To(Equal(at(9)))
	g.Expect(l.Plan(superseded, at(9))).Error().To(MatchError(ErrOutdated))
	for _, asked := range []*Lease{lease("a", 1, "1"), lease("b", 9, "1"), lease("", 9, "1")} {
		g.Expect(l.Plan(l.Intend(asked), at(500))).Error().To(MatchError(ErrOutdated))
	}
}

func TestTakeoverWaitsTheRecordedDurationFromTheLastChangeSeen(t *testing.T) {
	g := NewWithT(t)
	l, held := New(20*time.Second), leading(g).seen
	l.Saw(held, at(10))
	l.Saw(held, at(100))
	g.Expect(l.Plan(l.Intend(lease("b", 146, "1")), at(146.9))).Error().To(MatchError(ErrHeld))
	send(g, l, lease("b", 147, "1"), 147)
	l.Saw(lease("", 150, "2"), at(150))
	send(g, l, lease("b", 150, "2"), 150)
}

func TestDurationIsOnlyEverLengthened(t *testing.T) {
	g := NewWithT(t)
	longer, coordinated := lease("a", 0, ""), lease("a", 0, "")
	longer.Spec.LeaseDurationSeconds = new(int32(270))
	coordinated.Spec.Strategy = new(coordinationv1.OldestEmulationVersion)
	for asked, want := range map[*Lease]int32{lease("a", 0, ""): 137, longer: 270, coordinated: 15, lease("", 0, ""): 15} {
		g.Expect(*send(g, New(137*time.Second), asked, 0).Lease.Spec.LeaseDurationSeconds).To(Equal(want))
	}
}

func TestReleaseIsDelayedUnlessTheControllerLastSawSuccess(t *testing.T) {
	g := NewWithT(t)
	l, release := leading(g), lease("", 5, "1")
	g.Expect(l.Intend(release).Delay).To(Equal(windDown))
	l.Told(lease("a", 2, "1"), true)
	l.Told(release, false)
	g.Expect(l.Intend(release).Delay).To(BeZero())
	l.Told(nil, false)
	l.Told(nil, true)
	g.Expect(l.Intend(release).Delay).To(Equal(windDown))
	g.Expect(l.Intend(lease("a", 5, "1")).Delay).To(BeZero())
}

func TestCallsAreHurriedOnlyWhileTheControllerLeadsOnTheBridgesWord(t *testing.T) {
	g := NewWithT(t)
	l := leading(g)
	patience := func(timeout time.Duration, now float64) time.Duration {
		d, limited := l.Patience(nil, timeout, at(now))
		g.Expect(limited).To(Equal(d > 0))
		return d
	}
	g.Expect(patience(0, 2)).To(Equal(time.Second))
	g.Expect(patience(time.Second, 2)).To(Equal(time.Second / 2))
	g.Expect(patience(0, 120)).To(BeZero())

	g.Expect(acknowledges(l, 110)).To(BeTrue())
	l.End()
	g.Expect(patience(0, bound-5)).To(Equal(5 * time.Second))
	g.Expect(patience(0, 120)).To(Equal(Haste))
	g.Expect(patience(0, 141)).To(BeZero())

	l = New(137 * time.Second)
	l.Restarted(at(0))
	g.Expect(patience(0, 136)).To(Equal(Haste))
	g.Expect(patience(0, 137)).To(BeZero())
}

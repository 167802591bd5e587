package ledger

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/internal/model/lock"
)

func TestReleaseNeedsAStopADeadProcessAndNoOtherConnection(t *testing.T) {
	for name, c := range map[string]struct {
		presence       Presence
		stop, alone    bool
		release, short bool
	}{
		"the pod ends":               {presence: Dead, stop: true, alone: true, release: true},
		"the grace period runs out":  {presence: Connected, stop: true, short: true},
		"it closed its connection":   {presence: Disconnected, stop: true, alone: true, short: true},
		"another connection is open": {presence: Dead, stop: true, short: true},
		"it crashes":                 {presence: Dead, short: true},
		"it has reconnected":         {presence: Connected},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			l := leading(g)
			if l.Left(c.presence); c.stop {
				l.Stop(c.alone)
			}
			var want *Lease
			if c.release || c.short {
				want = lease("a", 0, "1")
			}
			if c.release {
				want.Spec = lock.Lock{}.Released(at(1))
			}
			g.Expect(l.HandBack(at(1))).To(Equal(want))
			g.Expect(acknowledges(l, 2)).To(BeFalse())
		})
	}
}

func TestReleaseIsTheOperatorsForEachClient(t *testing.T) {
	for _, manager := range []string{"Kubernetes Java Client", "kube-scheduler"} {
		held := lease("a", 0, "1")
		held.ManagedFields, held.Spec.LeaseTransitions = []metav1.ManagedFieldsEntry{{Manager: manager}}, new(int32(7))
		NewWithT(t).Expect(released(held, at(1)).Spec).To(Equal(lock.FromLease(held).Released(at(1))), manager)
	}
}

func handBackAtPodEnd(l *Ledger, now float64) *Lease {
	l.Left(Dead)
	l.Stop(true)
	return l.HandBack(at(now))
}

func TestOnlyARecordThatThisPodWroteIsHandedBack(t *testing.T) {
	for name, c := range map[string]struct {
		seen *Lease
		own  bool
	}{
		"its own, relabelled":      {lease("a", 0, "9"), true},
		"its own, never confirmed": {lease("a", 2, "2"), true},
		"a namesake's":             {lease("a", 2.5, "2"), false},
		"another holder's":         {lease("b", 2, "2"), false},
		"none":                     {nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			l := leading(g)
			send(g, l, lease("a", 2, "1"), 2)
			l.Saw(c.seen, at(3))
			g.Expect(handBackAtPodEnd(l, 100) != nil).To(Equal(c.own))
		})
	}
}

func TestNothingIsHandedBackWhileANamesakeMayRelyOnItsOwnRenewal(t *testing.T) {
	g := NewWithT(t)
	l := leading(g)
	l.Saw(lease("a", 1, "2"), at(1))
	accept(l, send(g, l, lease("a", 2, "2"), 2), 2)
	g.Expect(handBackAtPodEnd(l, 15.9)).To(BeNil())
	g.Expect(handBackAtPodEnd(l, 16)).NotTo(BeNil())
}

func TestShortDurationRunsFromTheLastAcknowledgementAndNoCallHangsAfterIt(t *testing.T) {
	g := NewWithT(t)
	l := leading(g)
	send(g, l, lease("a", 50, "1"), 50)
	g.Expect(acknowledges(l, 50)).To(BeTrue())
	l.Left(Disconnected)
	short := l.HandBack(at(51))
	g.Expect(short).To(Equal(lease("a", 50, "1")))
	patience, _ := l.Patience(nil, 0, at(52))
	g.Expect(patience).To(Equal(Haste))

	l.Saw(short, at(52))
	g.Expect(l.HandBack(at(52))).To(BeNil(), "a second write would restart the standbys' wait")
}

func TestWriteOfAProcessThatLeftConfirmsNothingForTheNext(t *testing.T) {
	g := NewWithT(t)
	l := leading(g)
	intent := l.Intend(lease("a", 2, "1"))
	write, _ := l.Plan(intent, at(2))
	l.Left(Dead)
	l.Called()
	g.Expect(l.Plan(intent, at(3))).Error().To(MatchError(ErrLeft))
	accept(l, write, 3)
	g.Expect(acknowledges(l, 4)).To(BeFalse())
	accept(l, send(g, l, lease("a", 5, "2"), 5), 5)
	g.Expect(acknowledges(l, 6)).To(BeTrue())
}

func TestControllersOwnReleaseIsStillSentAfterItsExit(t *testing.T) {
	g := NewWithT(t)
	l := leading(g)
	intent := l.Intend(lease("", 2, "1"))
	l.Left(Dead)
	g.Expect(l.HandBack(at(2))).To(BeNil())
	g.Expect(l.Plan(intent, at(3))).Error().NotTo(HaveOccurred())
}

func TestControllerThatKeepsHangingUpIsNeitherLengthenedNorTakenForDead(t *testing.T) {
	g := NewWithT(t)
	l := leading(g)
	renew := func(now float64) time.Duration {
		l.Called()
		accept(l, send(g, l, lease("a", now, l.seen.ResourceVersion), now), now)
		return recordOf(l.seen).duration
	}
	l.Left(Dead)
	g.Expect(renew(5)).To(Equal(137*time.Second), "once is a restart")
	l.Left(Dead)
	g.Expect(renew(10)).To(Equal(15 * time.Second))
	l.Left(Dead)
	stopped := *l
	stopped.Stop(true)
	g.Expect(stopped.HandBack(at(11))).To(BeNil())
	g.Expect(renew(15)).To(Equal(15 * time.Second))
	g.Expect(renew(20)).To(Equal(137*time.Second), "it has kept its connection")
}

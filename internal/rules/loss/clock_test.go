package loss

import (
	"testing"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

func TestAHolderWithAClockOfItsOwnLosesEachTermOnce(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		w := newWorld(t)
		w.behind = 0
		pod, peer := w.addPod("skewed", "node"), w.addPod("peer", "node")
		pod.Status.StartTime = new(w.nodeTime())
		w.Pods = w.Pods[1:]
		w.exit(pod, time.Second, 0, "", "")
		w.behind = -skew
		w.lead(pod)
		w.behind = 0
		w.stall(20 * time.Second)
		w.exit(pod, 10*time.Second, 1, "", timeoutLog)
		w.account()
		w.pass(10 * time.Second)
		w.lead(peer)
		w.exit(pod, time.Second, 0, "", "")
		w.account()
		if losses := w.Guard.Status.Losses; len(losses) != 1 {
			t.Errorf("with a skew of %s, got the losses %+v, want one", skew, losses)
		}
	}
}

func TestATermFromBeyondTheCalendarCanBeStored(t *testing.T) {
	w := newWorld(t)
	w.write(lock.Record{Holder: "stranger", Duration: time.Minute, Acquired: time.Date(10000, time.January, 1, 22, 0, 0, 0, time.UTC)})
	w.account()
	if terms := w.Guard.Status.Terms; terms[len(terms)-1].Since.IsZero() {
		t.Error("the API server refuses a status whose term has no time")
	}
}

func (w *world) expectLoss(at time.Time, withoutLeader time.Duration) {
	w.t.Helper()
	w.account()
	losses := w.Guard.Status.Losses
	if len(losses) != 1 || !losses[0].Time.Time.Equal(at) || losses[0].WithoutLeader == nil || losses[0].WithoutLeader.Duration != withoutLeader {
		w.t.Errorf("got %+v, want one loss at %s with %s without a leader", losses, at, withoutLeader)
	}
}

func TestATermBeginsWhenTheAPIServerGrantsIt(t *testing.T) {
	w := newWorld(t)
	w.stall(time.Minute)
	lost := w.Clock.Now.Add(deadline)
	w.exit(w.pod, deadline, 1, "", timeoutLog)
	if w.account(); w.ledger.Losses[0].WithoutLeader != nil {
		t.Error("the time without a leader is known before there is a leader")
	}
	w.pass(36 * time.Second)
	asked := w.nodeTime().Time
	w.pass(11 * time.Second)
	w.write(lock.Record{Holder: "second", Duration: 15 * time.Second, Acquired: asked, Renewed: asked})
	granted := w.Clock.Now
	w.pass(time.Second)
	w.expectLoss(lost, 48*time.Second)
	if term := w.ledger.Terms[1]; !term.Acquired.Time.Equal(granted) || !term.Since.Time.Equal(asked) {
		t.Errorf("got %+v, want it asked for at %s and acquired at %s", term, asked, granted)
	}
}

func TestALossIsNeverDatedAfterTheNextLeaderBegan(t *testing.T) {
	for name, end := range map[string]func(*world){
		"its exit comes later": func(w *world) { w.exit(w.pod, 5*time.Second, 1, "", timeoutLog) },
		"its node is lost":     func(w *world) { w.pass(time.Minute) },
		"it was fenced": func(w *world) {
			w.Pods, w.Actions = nil, []v1alpha1.Action{{Type: v1alpha1.ActionLeaderFenced, Object: "Pod//first", Time: snapshot.Stamp(w.Clock.Now.Add(-5 * time.Second))}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			lastRenewal := w.Clock.Now
			w.pass(16 * time.Second)
			w.write(lock.Record{Holder: "second", Duration: time.Hour, Acquired: w.nodeTime().Time, Renewed: w.nodeTime().Time})
			w.account()
			end(w)
			w.expectLoss(lastRenewal, 16*time.Second)
		})
	}
}

func TestALossOfPowerIsDatedByTheLastRenewalAndNotByTheReboot(t *testing.T) {
	w := newWorld(t)
	lastRenewal := w.Clock.Now
	w.exit(w.pod, 40*time.Second, 255, "Unknown", "")
	w.lead(w.pod)
	w.expectLoss(lastRenewal, 45*time.Second)
}

func TestATermThatBeganUnwatchedHasNoTimeOfLeaseGuards(t *testing.T) {
	w := newWorld(t)
	w.behind = 0
	w.lead(w.pod)
	w.pass(16 * time.Second)
	taken := w.Clock.Now
	w.exit(w.pod, 20*time.Second, 1, "", timeoutLog)
	w.e.Record = lock.Record{Holder: "second", Duration: time.Minute, Acquired: taken, Renewed: w.Clock.Now}
	w.e.History = lock.FirstSight(w.e.Lock, w.Clock.Now)
	w.account()
	if term, loss := w.ledger.Terms[len(w.ledger.Terms)-1], w.ledger.Losses[0]; !term.Acquired.IsZero() || loss.WithoutLeader != nil || loss.Time.After(taken) {
		t.Errorf("got %+v and %+v, want no time that was not seen, and no loss after %s", term, loss, taken)
	}
}

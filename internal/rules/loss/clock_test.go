package loss

import (
	"testing"
	"time"

	"leaseguard.io/leaseguard/internal/model/lock"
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

package loss

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/model/lock"
)

func TestAStartThatIsStampedAfterTheAcquisitionBeginsNoSecondTerm(t *testing.T) {
	w := newWorld(t)
	next := w.addPod("next", "node")
	w.Pods = w.Pods[1:]
	state := &next.Status.ContainerStatuses[0].State
	record := lock.Record{Holder: next.Name, Duration: 15 * time.Second, Acquired: w.nodeTime().Time}
	renew := func() {
		record.Renewed = w.nodeTime().Time
		w.write(record)
		w.account()
		w.pass(2 * time.Second)
	}
	state.Running = nil
	renew()
	state.Running = &corev1.ContainerStateRunning{StartedAt: w.nodeTime()}
	for range 30 {
		renew()
	}
	if w.expect("", 0); len(w.ledger.Terms) != 2 {
		t.Errorf("want one term for each pod, got %+v", w.ledger.Terms)
	}
}

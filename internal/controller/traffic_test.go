package controller

import (
	"testing"
	"testing/synctest"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// expectWait takes a lane, and checks how long that took.
func expectWait(t *testing.T, l lanes, want time.Duration) (leave func()) {
	t.Helper()
	began := time.Now()
	leave, entered := l.enter(t.Context(), nil)
	if got := time.Since(began); !entered || got != want {
		t.Fatalf("entered = %t after %s, want true after %s", entered, got, want)
	}
	return leave
}

func TestOtherRequestsWaitForARepairUnlessItHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newTraffic().newLanes()
		expectWait(t, l, 0)()
		time.AfterFunc(hanging/5, l.traffic.rightOfWay())
		expectWait(t, l, hanging/5)()
		done := l.traffic.rightOfWay()
		expectWait(t, l, hanging)()
		done()
		expectWait(t, l, 0)()
	})
}

func TestEndlessRepairsStarveNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newTraffic().newLanes()
		l.traffic.rightOfWay()
		for at := time.Duration(0); at < 3*maxYield; at += hanging / 2 {
			time.AfterFunc(at, func() { l.traffic.rightOfWay() })
		}
		expectWait(t, l, maxYield)()
	})
}

func TestARequestThatHangsGivesUpItsLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newTraffic().newLanes()
		for range lanesPerKind {
			expectWait(t, l, 0)
		}
		expectWait(t, l, hanging)()
	})
}

func TestNewsEndsAWaitAndCostsNoLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, news := newTraffic().newLanes(), make(chan struct{})
		l.traffic.rightOfWay()
		time.AfterFunc(hanging/5, func() { close(news) })
		if _, entered := l.enter(t.Context(), news); entered || len(l.taken) > 0 {
			t.Errorf("entered = %t, and %d lanes are taken", entered, len(l.taken))
		}
	})
}

func TestAStatusWriteGivesWayOnlyIfNothingWouldBeForgotten(t *testing.T) {
	for name, c := range map[string]struct {
		next v1alpha1.LeaseGuardStatus
		want bool
	}{
		"a holder":   {v1alpha1.LeaseGuardStatus{Locks: []v1alpha1.LockStatus{{Holder: "a"}}}, false},
		"a finding":  {v1alpha1.LeaseGuardStatus{Findings: []v1alpha1.Finding{{}}}, false},
		"a sighting": {v1alpha1.LeaseGuardStatus{Locks: []v1alpha1.LockStatus{{LastSeen: &v1alpha1.Sighting{}}}}, true},
		"a term":     {v1alpha1.LeaseGuardStatus{Terms: []v1alpha1.Term{{}}}, true},
		"a loss":     {v1alpha1.LeaseGuardStatus{Losses: []v1alpha1.Loss{{}}}, true},
		"a step":     {v1alpha1.LeaseGuardStatus{Stretch: v1alpha1.StretchStatus{Replacements: 1}}, true},
	} {
		if got := addsToMemory(&v1alpha1.LeaseGuardStatus{}, &c.next); got != c.want {
			t.Errorf("%s: addsToMemory = %t, want %t", name, got, c.want)
		}
	}
}

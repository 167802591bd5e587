package controller

import (
	"testing"
	"testing/synctest"
	"time"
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
		l := new(traffic).newLanes()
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
		l := new(traffic).newLanes()
		l.traffic.rightOfWay()
		for at := time.Duration(0); at < 3*maxYield; at += hanging / 2 {
			time.AfterFunc(at, func() { l.traffic.rightOfWay() })
		}
		expectWait(t, l, maxYield)()
	})
}

func TestARequestThatHangsGivesUpItsLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := new(traffic).newLanes()
		for range lanesPerKind {
			expectWait(t, l, 0)
		}
		expectWait(t, l, hanging)()
	})
}

func TestNewsEndsAWaitAndCostsNoLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, news := new(traffic).newLanes(), make(chan struct{})
		l.traffic.rightOfWay()
		time.AfterFunc(hanging/5, func() { close(news) })
		if _, entered := l.enter(t.Context(), news); entered || len(l.taken) > 0 {
			t.Errorf("entered = %t, and %d lanes are taken", entered, len(l.taken))
		}
	})
}

func TestNewsTurnsAwayNobodyWhoNeedNotWait(t *testing.T) {
	l, news := new(traffic).newLanes(), make(chan struct{})
	close(news)
	for range 100 {
		leave, entered := l.enter(t.Context(), news)
		if !entered {
			t.Fatal("a free lane was given up")
		}
		leave()
	}
}

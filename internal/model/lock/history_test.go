package lock

import (
	"testing"
	"time"
)

// watcher sees a lock whose holder's clock is an hour ahead of its own. Times are seconds since both began.
type watcher struct {
	current Lock
	History
}

func second(n float64) time.Time { return lockMade.Add(time.Duration(n * float64(time.Second))) }

func newWatcher() *watcher {
	first := Lock{Shape: Expiring, Record: Record{Holder: "a", Duration: 15 * time.Second, Renewed: second(3600)}}
	return &watcher{first, FirstSight(first, second(0))}
}

func (w *watcher) see(holder string, sent, arrived float64, contiguous bool) {
	next := w.current
	next.Record.Holder, next.Record.Renewed = holder, second(3600+sent)
	w.History, w.current = w.Next(w.current, next, second(arrived), contiguous), next
}

func TestRoutineRenewalsShowThePeriodAndLeaveNoSilence(t *testing.T) {
	w := newWatcher()
	for _, sent := range []float64{0.01, 2.1, 4.1, 6.4} {
		w.see("a", sent, sent, true)
	}
	if w.Period.Round(time.Second) != 2*time.Second || len(w.Silences) > 0 || !w.Renewing || !w.Expiry(w.current).Equal(second(21.4)) {
		t.Errorf("got %+v", w.History)
	}
}

func TestAShorterDurationAloneIsNoRenewalAndEndsNoTerm(t *testing.T) {
	w := newWatcher()
	w.see("a", 2, 2, true)
	short := w.current
	short.Record.Duration = 5 * time.Second
	h := w.Next(w.current, short, second(3), true)
	if !h.RenewedAt.Equal(second(2)) || !h.Expiry(short).Equal(second(8)) || h.Duration != 15*time.Second {
		t.Errorf("got %+v", h)
	}
	renewed := w.current
	renewed.Record.Renewed = second(3604)
	if h = h.Next(short, renewed, second(4), true); len(h.Silences) > 0 {
		t.Errorf("got %+v", h.Silences)
	}
}

func TestASlowAcquisitionDoesNotPassForThePeriod(t *testing.T) {
	w := newWatcher()
	w.current.Record.Acquired = w.current.Record.Renewed
	w.see("a", 0.4, 0.4, true)
	if w.Period != 0 {
		t.Errorf("the period is %s after the renewal that follows an acquisition", w.Period)
	}
	for _, sent := range []float64{15.4, 15.9, 30.9} {
		w.see("a", sent, sent, true)
	}
	if w.Period.Round(time.Second) != 15*time.Second {
		t.Errorf("the period is %s after one odd gap, want 15s", w.Period)
	}
}

func TestAChangeOfMetadataAloneDoesNotPutOffExpiry(t *testing.T) {
	w := newWatcher()
	w.see("a", 0, 10, true)
	if w.Renewing || !w.Expiry(w.current).Equal(second(15)) {
		t.Errorf("got %+v", w.History)
	}
}

func TestARenewalThatAStallDelayedIsDatedWhenItWasSent(t *testing.T) {
	w := newWatcher()
	w.see("a", 2, 2, true)
	w.see("a", 4, 60, true)
	if !w.Expiry(w.current).Equal(second(75)) {
		t.Errorf("it expires at %s, want a full lease after it arrived", w.Expiry(w.current))
	}
	w.see("a", 61, 61, true)
	if len(w.Silences) != 1 {
		t.Fatalf("got silences %+v, want one", w.Silences)
	}
	if got := w.Silences[0]; !got.Resumed || !got.Timed || got.From.Round(time.Second) != second(4) || got.To != second(61) {
		t.Errorf("got %+v, want a resumed silence from 4 to 61", got)
	}
}

func TestAStallLastsUntilARenewalLandsThatWasSentDuringIt(t *testing.T) {
	for name, c := range map[string]struct{ written, want float64 }{"the API server stalled": {103, 102}, "only the watch did": {75, 74}} {
		w := newWatcher()
		w.see("a", 2, 2, true)
		w.current.WrittenBy = second(2)
		late := w.current
		late.Record.Renewed, late.WrittenBy = second(3674), second(c.written)
		if got := w.Next(w.current, late, second(103), true).Silences; len(got) != 1 || got[0].To.Sub(second(c.want)).Abs() > time.Second {
			t.Errorf("%s: got %+v, want one silence until %v", name, got, c.want)
		}
	}
}

func TestASlowElectorIsNotSilentBetweenItsRenewals(t *testing.T) {
	w := newWatcher()
	w.see("a", 26, 26, true)
	w.see("a", 52, 52, true)
	if len(w.Silences) > 0 || w.SilenceThreshold() < 52*time.Second {
		t.Errorf("got %+v", w.History)
	}
}

func TestABrokenWatchIsNoEvidenceOfSilenceOrOfThePeriod(t *testing.T) {
	w := newWatcher()
	w.see("a", 40, 40, false)
	if w.Period != 0 || len(w.Silences) != 1 || !w.Silences[0].Unwatched {
		t.Errorf("got %+v", w.History)
	}
}

func TestOnlyTheLatestChangesOfHolderAreKept(t *testing.T) {
	w := newWatcher()
	for i := range 100 {
		w.see(string(rune('b'+i)), float64(i+1), float64(i+1), true)
	}
	if last := w.Silences[len(w.Silences)-1]; len(w.Silences) != maxSilences || last.Resumed || !last.LastRenewal.Equal(second(3699)) {
		t.Errorf("got %d silences, the last %+v", len(w.Silences), last)
	}
}

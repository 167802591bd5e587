package risk

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"leaseguard.io/leaseguard/internal/model/knob"
)

// stallingLock is an API server that stalls once. In the stall a call is refused, or hangs until its timeout.
type stallingLock struct {
	from, to         time.Time
	latency, timeout time.Duration
	record           resourcelock.LeaderElectionRecord
	// longestGap is the longest that a standby saw the record stand still.
	written    time.Time
	longestGap time.Duration
}

func (l *stallingLock) call(ctx context.Context) error {
	wait := func(d time.Duration) error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(d):
			return nil
		}
	}
	if err := wait(l.latency); err != nil || time.Now().Before(l.from) || !time.Now().Before(l.to) {
		return err
	}
	if left := time.Until(l.to); left < l.timeout {
		return wait(left)
	}
	return errors.Join(wait(l.timeout), errors.New("no answer"))
}

func (l *stallingLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return new(l.record), []byte(l.record.RenewTime.String()), l.call(ctx)
}

func (l *stallingLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	err := l.call(ctx)
	if err == nil {
		l.record, l.written, l.longestGap = record, time.Now(), max(l.longestGap, time.Since(l.written))
	}
	return err
}

func (l *stallingLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.Update(ctx, record)
}
func (*stallingLock) RecordEvent(string) {}
func (*stallingLock) Identity() string   { return "leader" }
func (*stallingLock) Describe() string   { return "lock" }

// outcomes runs client-go's own elector through stalls of one length, at each phase of its cycle and of each kind.
func outcomes(t *testing.T, timings knob.Timings, stall time.Duration) (kept, lost int) {
	const phases = 20
	for _, timeout := range []time.Duration{0, timings.Renew / 2, time.Hour} {
		for _, latency := range []time.Duration{time.Millisecond, 200 * time.Millisecond} {
			for phase := range phases {
				synctest.Test(t, func(t *testing.T) {
					from := time.Now().Add(3*timings.Retry + (timings.Retry+latency)*time.Duration(phase)/phases + 3*latency + time.Microsecond)
					lock := &stallingLock{from: from, to: from.Add(stall), latency: latency, timeout: timeout, written: time.Now()}
					ctx, cancel := context.WithDeadline(logr.NewContext(t.Context(), logr.Discard()), lock.to.Add(2*timings.Lease))
					defer cancel()
					leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
						Lock: lock, LeaseDuration: timings.Lease, RenewDeadline: timings.Renew, RetryPeriod: timings.Retry,
						Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) {}, OnStoppedLeading: func() {}},
					})
					if ctx.Err() != nil && lock.longestGap < timings.Lease {
						kept++
					} else {
						lost++
					}
				})
			}
		}
	}
	return kept, lost
}

func TestPredictionsHoldForClientGoAndAreNotFarOff(t *testing.T) {
	for _, s := range [][3]int32{{15, 10, 2}, {6, 4, 1}, {15, 10, 5}, {35, 30, 5}, {60, 40, 15}, {137, 65, 2}, {137, 107, 26}, {270, 240, 60}} {
		timings := knob.Timings{Lease: duration(s[0]), Renew: duration(s[1]), Retry: duration(s[2])}
		t.Run(timings.String(), func(t *testing.T) {
			g := NewWithT(t)
			_, lost := outcomes(t, timings, survived(timings))
			g.Expect(lost).To(BeZero(), "a stall of %s is survived", survived(timings))
			kept, _ := outcomes(t, timings, fatal(timings))
			g.Expect(kept).To(BeZero(), "a stall of %s is not", fatal(timings))

			_, lost = outcomes(t, timings, survived(timings)+timings.Retry+callTime)
			g.Expect(lost).NotTo(BeZero(), "no more could be promised, within a retry period")
			if timings.Lease > fatal(timings) {
				kept, _ = outcomes(t, timings, fatal(timings)-time.Second)
				g.Expect(kept).NotTo(BeZero(), "a shorter stall is not sure to end it")
			}
		})
	}
}

func TestTheLeaseAloneBoundsTheStallThatEndsALeader(t *testing.T) {
	slowest := knob.Timings{Lease: 15 * time.Second, Renew: 14900 * time.Millisecond, Retry: 12400 * time.Millisecond}
	NewWithT(t).Expect(fatal(knob.Timings{Lease: slowest.Lease})).To(BeNumerically("~", fatal(slowest)+time.Second/2, time.Second/2))
}

func TestTheForecastCountsEachControllerOnce(t *testing.T) {
	g := NewWithT(t)
	usual := Tolerance{SurvivesSeconds: new(int32(7)), EndsSeconds: new(int32(12))}
	rejoining := usual
	rejoining.Rejoins = true
	fleet := []Tolerance{
		usual, usual, rejoining, {SurvivesSeconds: new(int32(9)), EndsSeconds: new(int32(14))},
		{Unlimited: true}, {EndsSeconds: new(int32(28)), Unknown: "no flag"}, {Unknown: "no lock"},
	}
	g.Expect(Predict(fleet, TellingStall(fleet)).String()).To(Equal(
		"An API stall of 12s restarts 2 of 7 controllers; 1 will lose leadership without a restart; 1 may restart; 1 will survive; for 2 it is not known."))
	g.Expect(Predict(fleet, 30*time.Second)).To(And(HaveField("Restart", 4), HaveField("Unknown", 1)))
	g.Expect(Predict(fleet, time.Second)).To(And(HaveField("Survive", 5), HaveField("Unknown", 2)))
}

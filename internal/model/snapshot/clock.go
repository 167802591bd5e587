package snapshot

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Clock is the one instant at which a snapshot is judged. It remembers the earliest future
// time that any rule asked about, which is exactly when the judgement may change by itself.
type Clock struct {
	Now  time.Time
	next time.Time
}

// ReachedOrRequeue reports whether t has come. If not, it asks for another pass at t.
func (c *Clock) ReachedOrRequeue(t time.Time) bool {
	if !c.Now.Before(t) {
		return true
	}
	if c.next.IsZero() || t.Before(c.next) {
		c.next = t
	}
	return false
}

// ElapsedOrRequeue reports whether d has passed since t. If not, it asks for another pass at that time.
func (c *Clock) ElapsedOrRequeue(t time.Time, d time.Duration) bool {
	return c.ReachedOrRequeue(t.Add(d))
}

// RequeueAfter asks for another look within d, for what no watch announces.
func (c *Clock) RequeueAfter(d time.Duration) { c.ElapsedOrRequeue(c.Now, d) }

// Next is how long the judgement holds unless something happens. Zero is for ever.
func (c *Clock) Next() time.Duration {
	if c.next.IsZero() {
		return 0
	}
	return c.next.Sub(c.Now)
}

// Never is later than any clock, however wrong.
var Never = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// Latest returns the latest of the times.
func Latest(times ...time.Time) time.Time {
	var latest time.Time
	for _, t := range times {
		if t.After(latest) {
			latest = t
		}
	}
	return latest
}

// Stamp cuts a time to what a status can store.
func Stamp(t time.Time) metav1.Time { return metav1.NewTime(t).Rfc3339Copy() }

// Interval is a stretch of time on LeaseGuard's clock.
type Interval struct{ From, To time.Time }

// Length is how long it lasted.
func (i Interval) Length() time.Duration { return i.To.Sub(i.From) }

// Overlap is how much of it the other covers.
func (i Interval) Overlap(other Interval) time.Duration {
	start := Latest(i.From, other.From)
	return max(0, min(i.To.Sub(start), other.To.Sub(start)))
}

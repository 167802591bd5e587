package v1alpha1

import "time"

// End is To, or From for an instant.
func (e *Episode) End() time.Time {
	if e.To.IsZero() {
		return e.From.Time
	}
	return e.To.Time
}

// Times is how many times it happened.
func (e *Episode) Times() int32 { return max(e.Count, 1) }

// Length leaves out the time between the episodes that were merged into this one.
func (e *Episode) Length() time.Duration {
	switch {
	case e.Total != nil:
		return e.Total.Duration
	case e.Count > 1:
		return 0
	}
	return e.End().Sub(e.From.Time)
}

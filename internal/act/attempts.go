package act

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// An action that fails is tried again after half the time that it has been failing, within these bounds.
const minBackoff, maxBackoff = time.Second, 30 * time.Second

// Failure is an action that has failed at every try so far.
type Failure struct {
	Err error
	// New is true in the first pass that meets this error.
	New bool

	action         string
	since, retryAt time.Time
}

// attempts collects the outcome of one plan.
type attempts struct {
	Outcome
	s       *snapshot.Snapshot
	earlier []Failure
}

// try runs an action, or repeats its last error while it backs off.
func (a *attempts) try(action string, do func() error) error {
	// An edit of the guard, or the end of an outage, is worth a try at once.
	action = fmt.Sprint(action, " ", a.s.Guard.Generation, " ", a.s.API.HealthySince.UnixNano())
	failure := Failure{action: action, since: time.Now()}
	if i := slices.IndexFunc(a.earlier, func(f Failure) bool { return f.action == action }); i >= 0 {
		failure, failure.New = a.earlier[i], false
	}
	if !time.Now().Before(failure.retryAt) {
		err := do()
		switch {
		case err == nil:
			return nil
		case errors.Is(err, errNoSlot) && failure.Err == nil:
			return err
		case errors.Is(err, errNoSlot):
			// The last failure stands, and a free slot brings the next try.
			a.Failures = append(a.Failures, failure)
			return failure.Err
		case errors.Is(err, ErrStale):
			// The watches will bring what changed, and the next pass decides anew.
			a.retryAt(time.Now().Add(minBackoff))
			return err
		}
		failure.New = !slices.ContainsFunc(a.earlier, func(f Failure) bool { return f.Err.Error() == err.Error() })
		failure.Err, failure.retryAt = err, time.Now().Add(min(max(time.Since(failure.since)/2, minBackoff), maxBackoff))
	}
	a.Failures = append(a.Failures, failure)
	a.retryAt(failure.retryAt)
	return failure.Err
}

func (a *attempts) retryAt(t time.Time) {
	if a.RetryAt.IsZero() || t.Before(a.RetryAt) {
		a.RetryAt = t
	}
}

// record notes an action, unless it failed.
func (a *attempts) record(action v1alpha1.ActionType, object, why string, err error) error {
	if err == nil {
		a.Actions = append(a.Actions, v1alpha1.Action{
			Time: snapshot.Stamp(time.Now()), Type: action, Object: object, Message: safetext.Line(why, v1alpha1.MaxMessage),
		})
	}
	return err
}

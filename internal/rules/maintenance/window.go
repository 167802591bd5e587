// Package maintenance decides what to ask of a guard before and after planned maintenance, and whether that has happened. It does no I/O.
package maintenance

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// byHand owns a window that was set with kubectl annotate, or in a manifest.
const byHand = ""

// windows are the ends of the open windows, by owner.
type windows map[string]time.Time

// windowsOf trusts the stretch-until annotation over the record of owners, since a person may have changed it.
func windowsOf(guard *v1alpha1.LeaseGuard, now time.Time) (open windows, malformed error) {
	until, malformed := stretch.Until(guard)
	var recorded windows
	// A record that cannot be read names no owner.
	_ = json.Unmarshal([]byte(guard.Annotations[v1alpha1.WindowsAnnotation]), &recorded)
	open = windows{}
	for owner, end := range recorded {
		if end.After(until) {
			end = until
		}
		if end.After(now) {
			open[owner] = end
		}
	}
	if _, last := open.last(); until.After(now) && until.After(last) {
		open[byHand] = until
	}
	return open, malformed
}

func (w windows) last() (owner string, until time.Time) {
	for _, name := range slices.Sorted(maps.Keys(w)) {
		if w[name].After(until) {
			owner, until = name, w[name]
		}
	}
	return owner, until
}

// Change is the annotations to set on a guard. A nil value removes one.
type Change map[string]*string

// changeTo leaves out what the guard has already.
func changeTo(guard *v1alpha1.LeaseGuard, open windows) Change {
	change := Change{v1alpha1.StretchUntilAnnotation: nil, v1alpha1.WindowsAnnotation: nil}
	if _, until := open.last(); len(open) > 0 {
		// A window that was set by hand keeps its spelling, or a GitOps tool would see drift.
		if present, _ := stretch.Until(guard); present.Equal(until) {
			delete(change, v1alpha1.StretchUntilAnnotation)
		} else {
			change[v1alpha1.StretchUntilAnnotation] = new(until.UTC().Format(time.RFC3339Nano))
		}
		if _, manual := open[byHand]; !manual || len(open) > 1 {
			record, err := json.Marshal(open)
			utilruntime.Must(err)
			change[v1alpha1.WindowsAnnotation] = new(string(record))
		}
	}
	maps.DeleteFunc(change, func(name string, value *string) bool {
		present, set := guard.Annotations[name]
		return value == nil && !set || value != nil && set && *value == present
	})
	return change
}

// Preparation asks that each controller survive a stall until a time.
type Preparation struct {
	Owner   string
	Until   time.Time
	Survive time.Duration
}

// Change opens the owner's window, and shortens none. It leaves alone a guard that would not act on it
// now, and so might restart its controller in the middle of the maintenance.
func (p Preparation) Change(guard *v1alpha1.LeaseGuard, now time.Time) Change {
	open, malformed := windowsOf(guard, now)
	if malformed != nil || guard.Paused() || guard.Spec.Mode == v1alpha1.ModeObserve || guard.DeletionTimestamp != nil {
		return nil
	}
	open[p.Owner] = snapshot.Latest(open[p.Owner], p.Until.UTC())
	return changeTo(guard, open)
}

// Ending gives controllers their own timings back.
type Ending struct {
	Owner string
	// AllOwners ends other people's windows too, and Relax a stretch that timeouts started.
	AllOwners, Relax bool
}

// Change closes the owner's window.
func (e Ending) Change(guard *v1alpha1.LeaseGuard, now time.Time) Change {
	open, malformed := windowsOf(guard, now)
	delete(open, e.Owner)
	change := Change{}
	if e.AllOwners {
		change = changeTo(guard, nil)
	} else if malformed == nil {
		change = changeTo(guard, open)
	}
	if e.Relax && timedOut(guard) {
		// The next whole second, since a status keeps no fractions.
		at := snapshot.Latest(now.Truncate(time.Second).Add(time.Second), guard.Status.Stretch.LastNeeded.Time)
		change[v1alpha1.RelaxAnnotation] = new(timestamp(at))
	}
	return change
}

// timedOut reports whether timeouts keep a stretch, or call for one.
func timedOut(guard *v1alpha1.LeaseGuard) bool {
	return !guard.Status.Stretch.LastNeeded.IsZero() || guard.Status.Timeouts >= guard.Spec.Stretch.AfterTimeoutsOrDefault()
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

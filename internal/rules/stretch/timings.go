package stretch

import (
	"errors"
	"fmt"
	"time"

	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/profile"
)

// margin is kept between the moment that a leader stops and the end of its lease.
const margin = time.Second

// Goal is what a stretch aims for.
type Goal struct {
	Lease time.Duration
	// Renew is zero for the default.
	Renew time.Duration
	// NeverReleases means that the leader does not spend a second renew deadline on releasing its lock.
	NeverReleases bool
}

// deadlines is how many renew deadlines a leader that is cut off may work through.
func (g Goal) deadlines() int {
	if g.NeverReleases {
		return 1
	}
	return 2
}

func (g Goal) renew() time.Duration {
	switch {
	case g.Renew > 0:
		return g.Renew
	case g.NeverReleases:
		return 107 * time.Second
	}
	return 65 * time.Second
}

func (g Goal) renewWithin(lease, retry time.Duration) time.Duration {
	return min(g.renew(), (lease-retry-margin)/time.Duration(g.deadlines())).Truncate(time.Second)
}

// Safe reports whether a leader that is cut off stops before any standby may start.
func (g Goal) Safe(t knob.Timings) bool {
	return t.Invalid() == "" && t.Retry <= g.maxRetry(t)
}

func (g Goal) maxRetry(t knob.Timings) time.Duration {
	return t.Lease - time.Duration(g.deadlines())*t.Renew - margin
}

// Lengthen returns safe timings with a longer renew deadline. The retry period stays.
func (g Goal) Lengthen(current knob.Timings) (knob.Timings, error) {
	next := knob.Timings{Lease: max(g.Lease, current.Lease).Truncate(time.Second), Retry: current.Retry}
	next.Renew = g.renewWithin(next.Lease, next.Retry)
	if next.Renew <= current.Renew || !g.Safe(next) {
		return next, g.noRoom(current, next.Lease)
	}
	return next, nil
}

// usualRetry is the retry period of Kubernetes' own controllers.
const usualRetry = 2 * time.Second

// withUsualRetry shortens a retry period that has cost stretched timings a part of their renew deadline.
func (g Goal) withUsualRetry(t knob.Timings) (next knob.Timings, changed bool) {
	if t.Renew >= g.renew() || t.Retry <= usualRetry {
		return t, false
	}
	next = knob.Timings{Lease: t.Lease, Renew: g.renewWithin(t.Lease, usualRetry), Retry: usualRetry}
	if next.Renew <= t.Renew {
		return t, false
	}
	return next, true
}

// LengthenDerived returns the largest safe value of a knob from which all timings follow.
func (g Goal) LengthenDerived(current knob.Timings, derived profile.Derived) (time.Duration, error) {
	for value := g.Lease.Truncate(time.Second); value > 0; value -= time.Second {
		next := derived.Timings(value)
		if next.Lease <= g.Lease && next.Renew <= g.renew() && next.Renew > current.Renew && g.Safe(next) {
			return value, nil
		}
	}
	return 0, fmt.Errorf("%w, since %s sets them all at once", g.noRoom(current, g.Lease), derived.Knob)
}

var errLongEnough = errors.New("its own timings are at least as long already")

func (g Goal) noRoom(current knob.Timings, lease time.Duration) error {
	if current.Lease >= g.Lease && current.Renew >= g.renewWithin(lease, current.Retry) {
		return fmt.Errorf("%w (%s)", errLongEnough, current)
	}
	return fmt.Errorf("its timings (%s) leave no room for a longer renew deadline that is safe within a %ds lease", current, knob.Seconds(lease))
}

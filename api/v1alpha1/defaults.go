package v1alpha1

import (
	"cmp"
	"time"
)

// These accessors repeat the CRD's defaults, for guards that the plugin makes up without an API server.

// StabilityWindowOrDefault is StabilityWindow or its default.
func (s *LeaseGuardSpec) StabilityWindowOrDefault() time.Duration {
	return s.StabilityWindow.Or(time.Hour)
}

// LeaseDurationOrDefault is LeaseDuration or its default.
func (s *StretchSpec) LeaseDurationOrDefault() time.Duration {
	return s.LeaseDuration.Or(137 * time.Second)
}

// AfterTimeoutsOrDefault is AfterTimeouts or its default.
func (s *StretchSpec) AfterTimeoutsOrDefault() int32 { return cmp.Or(s.AfterTimeouts, 3) }

// WindowOrDefault is Window or its default.
func (s *StretchSpec) WindowOrDefault() time.Duration { return s.Window.Or(72 * time.Hour) }

// RelaxAfterOrDefault is RelaxAfter or its default.
func (s *StretchSpec) RelaxAfterOrDefault() time.Duration { return s.RelaxAfter.Or(7 * 24 * time.Hour) }

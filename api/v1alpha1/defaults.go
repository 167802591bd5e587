package v1alpha1

import (
	"cmp"
	"time"
)

// These accessors repeat the CRD's defaults, for guards that the plugin makes up without an API server.

// Stability is StabilityWindow or its default.
func (s *LeaseGuardSpec) Stability() time.Duration { return s.StabilityWindow.Or(time.Hour) }

// Lease is LeaseDuration or its default.
func (s *StretchSpec) Lease() time.Duration { return s.LeaseDuration.Or(137 * time.Second) }

// Threshold is AfterTimeouts or its default.
func (s *StretchSpec) Threshold() int32 { return cmp.Or(s.AfterTimeouts, 3) }

// Counting is Window or its default.
func (s *StretchSpec) Counting() time.Duration { return s.Window.Or(72 * time.Hour) }

// Quiet is RelaxAfter or its default.
func (s *StretchSpec) Quiet() time.Duration { return s.RelaxAfter.Or(7 * 24 * time.Hour) }

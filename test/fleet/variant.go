package fleet

import (
	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
)

// Variant is how a member is guarded.
type Variant string

// The variants. A stretch is pinned, so that it needs no stall first.
const (
	Twin        Variant = "twin"
	Unstretched Variant = "unstretched"
	Stretched   Variant = "stretched"
	Bridged     Variant = "bridged"
)

// Of guards the workload in this way.
func (v Variant) Of(w fixture.Workload) Member {
	guard := w.PinnedGuard()
	switch v {
	case Twin:
		guard = nil
	case Unstretched:
		guard.Spec.Stretch = v1alpha1.StretchSpec{Method: v1alpha1.MethodNone}
	case Stretched:
		guard.Spec.Stretch.Method = v1alpha1.MethodSettings
	case Bridged:
		guard.Spec.Stretch.Method = v1alpha1.MethodBridge
	}
	return Member{Workload: w, Guard: guard}
}

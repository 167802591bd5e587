package controller

import (
	"testing"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

func TestAStatusWriteGivesWayOnlyIfNothingWouldBeForgotten(t *testing.T) {
	for name, c := range map[string]struct {
		next v1alpha1.LeaseGuardStatus
		want bool
	}{
		"a holder":    {v1alpha1.LeaseGuardStatus{Locks: []v1alpha1.LockStatus{{Holder: "a"}}}, false},
		"a finding":   {v1alpha1.LeaseGuardStatus{Findings: []v1alpha1.Finding{{}}}, false},
		"a sighting":  {v1alpha1.LeaseGuardStatus{Locks: []v1alpha1.LockStatus{{LastSeen: &v1alpha1.Sighting{}}}}, true},
		"a term":      {v1alpha1.LeaseGuardStatus{Terms: []v1alpha1.Term{{}}}, true},
		"a loss":      {v1alpha1.LeaseGuardStatus{Losses: []v1alpha1.Loss{{}}}, true},
		"a release":   {v1alpha1.LeaseGuardStatus{Actions: []v1alpha1.Action{{Type: v1alpha1.ActionLeaseReleased}}}, false},
		"an eviction": {v1alpha1.LeaseGuardStatus{Actions: []v1alpha1.Action{{Type: v1alpha1.ActionPodEvicted}}}, true},
		"a step":      {v1alpha1.LeaseGuardStatus{Stretch: v1alpha1.StretchStatus{Replacements: 1}}, true},
	} {
		if got := addsToMemory(&v1alpha1.LeaseGuardStatus{}, &c.next); got != c.want {
			t.Errorf("%s: addsToMemory = %t, want %t", name, got, c.want)
		}
	}
}

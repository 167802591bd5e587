package repair_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

func standbyStarted(seconds float64) change {
	return func(c *crash) {
		c.Selected[1].Status.ContainerStatuses[0].State.Running.StartedAt = metav1.NewTime(at(seconds))
	}
}

func TestALeaseThatRanOutIsReleasedOnlyForACandidateThatWouldWaitAgain(t *testing.T) {
	unstretched := func(c *crash) { c.record.Duration = 15 * time.Second }
	gates{
		"it has not run out":                 {nil, lookAt(236.9)},
		"every candidate saw it run out":     {nil, standbyStarted(50)},
		"nobody waits":                       {nil, noStandby},
		"the API server is only just back":   {nil, func(c *crash) { c.API.HealthySince = at(235) }},
		"releases are off":                   {nil, func(c *crash) { c.Guard.Spec.ReleaseLeases = new(false) }},
		"a restart may lead on reading it":   {given{bare}, func(c *crash) { c.election.Fabric8 = true }},
		"its release on exit may still hang": {given{unstretched, standbyStarted(115), lookAt(122)}, lookAt(121.9)},
		"its renew deadline is not known": {
			given{unstretched, standbyStarted(120), func(c *crash) { c.Guard.Status.Stretch.Original = nil }, lookAt(130)}, lookAt(129.9),
		},
	}.hold(t, func(c *crash) bool { return c.action() == v1alpha1.ActionLeaseReleased }, silent, external, standbyStarted(200), lookAt(237))
}

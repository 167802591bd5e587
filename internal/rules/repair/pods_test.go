package repair_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/diagnose"
	"leaseguard.io/leaseguard/internal/rules/repair"
)

// deposed has the standby take the Lease at 236 s from a leader with a 65 s renew deadline. LeaseGuard looks 4 s later.
func deposed(c *crash) {
	c.Guard.Spec.Stretch.Knobs = &v1alpha1.Knobs{LeaseDuration: "--lease", RenewDeadline: "--renew"}
	c.pod.Spec.Containers[0].Args = []string{"--lease=137s", "--renew=65s"}
	c.status.State.Running.StartedAt = metav1.NewTime(at(10))
	c.Guard.Status.Terms = []v1alpha1.Term{{
		Lock: c.election.String(), Holder: c.record.Holder, Since: metav1.NewTime(at(20)), Candidate: workload.CandidateOf(c.pod, "manager"),
	}}
	c.election.History.Silences = []lock.Silence{{Holder: c.record.Holder, LastRenewal: at(99), From: at(99), To: at(236)}}
	c.record.Holder = "web-y" + processSuffix
	renewed(240)(c)
	lookAt(240)(c)
}

func TestEachGateOfStoppingADeposedLeaderHoldsItBackAlone(t *testing.T) {
	afterOutage := func(c *crash) { c.API.HealthySince = at(230) }
	takenEarly := func(c *crash) { c.election.History.Silences[0].From = at(234) }
	gates{
		"its exit may be about to be reported": {nil, lookAt(239.9)},
		"it has exited":                        {nil, func(c *crash) { c.status.State = corev1.ContainerState{Terminated: c.exit} }},
		"it has restarted":                     {nil, restarted(170)},
		"it is being deleted":                  {nil, func(c *crash) { c.pod.DeletionTimestamp = new(metav1.NewTime(at(230))) }},
		"it is not stretched":                  {nil, func(c *crash) { delete(c.pod.Labels, v1alpha1.StretchedLabel) }},
		"it keeps its own deadline":            {nil, func(c *crash) { c.pod.Spec.Containers[0].Args = nil }},
		"nobody else has the Lease":            {nil, func(c *crash) { c.record.Holder = "" }},
		"its pod has the Lease again":          {nil, func(c *crash) { c.record.Holder = "web-x" }},
		"LeaseGuard did not see it happen":     {nil, func(c *crash) { c.election.History.Silences = nil }},
		"its profile says that it rejoins":     {nil, func(c *crash) { c.Profiles = []profile.Match{{Container: "manager", Rejoins: true}} }},
		"its log says that it stepped down": {nil, func(c *crash) {
			c.Evidence.Logs = map[snapshot.ProcessID]electionlog.Summary{{Pod: c.pod.UID, Container: "manager"}: {Lost: true}}
		}},
		"it may have exited in an outage": {given{afterOutage, takenEarly}, func(c *crash) { c.election.History.Silences[0].From = at(99) }},
	}.hold(t, func(c *crash) bool { return repair.DeposedPod(c.Snapshot) != nil }, silent, external, deposed)
}

func TestADeposedPodIsForceDeletedOnlyWhereItsKubeletMayNotStopIt(t *testing.T) {
	gates{
		"it is Ready":    {nil, func(c *crash) { c.pod.Status.Conditions = c.Selected[1].Status.Conditions }},
		"it has a claim": {nil, mount("/data", corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}})},
	}.hold(t, func(c *crash) bool { return repair.DeposedPod(c.Snapshot).Force }, silent, deposed)
}

func TestEachGateOfEvictingALoneLeaderHoldsItBackAlone(t *testing.T) {
	optedIn := func(c *crash) { c.Guard.Spec.EvictStuckPods = true }
	gates{
		"the guard has not opted in":     {nil, func(c *crash) { c.Guard.Spec.EvictStuckPods = false }},
		"its node is Ready":              {nil, onNode(workload.NodeReady)},
		"only its kubelet has stopped":   {nil, renewed(148)},
		"it has a pod on another node":   {nil, func(c *crash) { c.Selected = c.Selected[:2] }},
		"leaders elsewhere are silent":   {nil, neighbour("other", 99, 150)},
		"the API server has not settled": {nil, func(c *crash) { c.API.HealthySince = at(140) }},
		"a pod was evicted a moment ago": {nil, func(c *crash) {
			c.Actions = []v1alpha1.Action{{Type: v1alpha1.ActionPodEvicted, Time: metav1.NewTime(at(0))}}
		}},
	}.hold(t, func(c *crash) bool { return repair.StuckPod(c.Snapshot, diagnose.Diagnosis{}, 30*time.Second) != nil },
		silent, external, optedIn, noStandby, onNode(workload.NodeLost), lookAt(150))
}

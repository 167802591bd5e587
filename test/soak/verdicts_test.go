package soak

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/witness"
)

func at(second int) time.Time { return time.Unix(1_000_000+int64(second), 0) }

func write(verb, resource, name string, second int) cluster.Request {
	return cluster.Request{Verb: verb, Resource: resource, Namespace: "ns", Name: name, Time: at(second)}
}

func timeoutOf(pod string) Timeout {
	return Timeout{Target: "ns/a", Pod: pod}
}

// soundRecord has a leader that is killed and released, one that loses a stall and is stretched, and an orphan that is deleted.
func soundRecord() *Record {
	return &Record{
		TrueWithin: 10 * time.Second,
		Faults:     []Fault{{Stalls: true, From: at(30), To: at(40)}},
		Terms: []witness.Term{
			{Lock: "ns/a", Pod: "killed", From: at(0), To: at(10), Over: true},
			{Lock: "ns/b", Pod: "failed", From: at(0), To: at(20), Over: true},
			{Lock: "ns/a", Pod: "stalled", From: at(12), To: at(35), Over: true},
			{Lock: "ns/a", Pod: "last", From: at(45), To: at(90)},
		},
		Writes: []cluster.Request{
			write("patch", "leases", "a", 11), write("delete", "configmaps", "b", 21), write("patch", "deployments", "a", 50),
		},
		Timeouts:      []Timeout{timeoutOf("stalled")},
		Thresholds:    map[string]int{"ns/a": 1},
		Recoveries:    []Recovery{{Took: time.Second}},
		Sizes:         slices.Repeat([]Size{{Goroutines: 300, ResidentMiB: 50}}, 9),
		OperatorKills: 1, OperatorRestarts: 1,
	}
}

func TestEachVerdictFailsOnADoctoredRecord(t *testing.T) {
	NewWithT(t).Expect(soundRecord().Verdicts()).To(HaveEach(HaveField("Violations", BeEmpty())))

	adding := func(writes ...cluster.Request) func(*Record) {
		return func(r *Record) { r.Writes = append(r.Writes, writes...) }
	}
	for name, c := range map[string]struct {
		doctor func(*Record)
		judge  func(*Record) Verdict
	}{
		"two terms overlap":              {func(r *Record) { r.Terms[2].To = at(46) }, (*Record).oneLeader},
		"a live holder is released":      {adding(write("patch", "leases", "a", 60)), (*Record).rightRepairs},
		"a live holder's lock goes":      {adding(write("delete", "configmaps", "b", 19)), (*Record).rightRepairs},
		"the audit log is empty":         {func(r *Record) { r.Writes = nil }, (*Record).rightRepairs},
		"a Lease is deleted":             {adding(write("delete", "leases", "a", 11)), (*Record).rightRepairs},
		"a malformed lock is written":    {adding(write("patch", "leases", scribbledLock, 11)), (*Record).rightRepairs},
		"a target rolls again and again": {adding(write("patch", "deployments", "a", 60), write("patch", "deployments", "a", 70)), (*Record).noRolloutLoop},
		"pods are evicted without end":   {adding(slices.Repeat([]cluster.Request{write("create", "pods/eviction", "last", 60)}, 4)...), (*Record).noRolloutLoop},
		"a kill counts as a timeout":     {func(r *Record) { r.Timeouts = append(r.Timeouts, timeoutOf("killed")) }, (*Record).noBlindStretch},
		"only the operator was stalled":  {func(r *Record) { r.Faults[0].Stalls, r.Timeouts = false, nil }, (*Record).noBlindStretch},
		"only another node was cut off": {func(r *Record) {
			r.Faults, r.Outages = nil, []Outage{{Pods: []string{"failed"}, From: at(30), To: at(40)}}
		}, (*Record).noBlindStretch},
		"a lock is never cleared": {func(r *Record) { r.Unrest = "b has no leader" }, (*Record).cameToRest},
		"a status stays wrong":    {func(r *Record) { r.Recoveries[0].Took = 11 * time.Second }, (*Record).trueConditions},
		"goroutines leak":         {func(r *Record) { r.Sizes[7].Goroutines, r.Sizes[8].Goroutines = 360, 380 }, (*Record).flatSize},
		"memory leaks":            {func(r *Record) { r.Sizes[7].ResidentMiB, r.Sizes[8].ResidentMiB = 60, 65 }, (*Record).flatSize},
		"the operator crashes":    {func(r *Record) { r.OperatorRestarts++ }, (*Record).cameToRest},
		"a stretch never ends":    {func(r *Record) { r.Unrest = "still undoing" }, (*Record).cameToRest},
	} {
		t.Run(name, func(t *testing.T) {
			record := soundRecord()
			c.doctor(record)
			NewWithT(t).Expect(record.Verdicts()).To(ContainElement(And(HaveField("Claim", c.judge(record).Claim), HaveField("Violations", Not(BeEmpty())))))
		})
	}
}

func TestAStatusIsTrueOnlyIfItAgreesWithTheLatestTerm(t *testing.T) {
	saying := func(status metav1.ConditionStatus, reason, holder string) *v1alpha1.LeaseGuard {
		return &v1alpha1.LeaseGuard{Status: v1alpha1.LeaseGuardStatus{
			Locks: []v1alpha1.LockStatus{{Holder: holder}},
			Conditions: []metav1.Condition{
				{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}, {Type: v1alpha1.ConditionLeaderElected, Status: status, Reason: reason},
			},
		}}
	}
	held, vacant := saying(metav1.ConditionTrue, v1alpha1.ElectionHeld, "a"), saying(metav1.ConditionFalse, v1alpha1.ElectionElecting, "a")
	leads, over := witness.Term{Identity: "a"}, witness.Term{Identity: "a", Over: true}

	g := NewWithT(t)
	g.Expect(untruth(held, leads)).To(BeEmpty())
	g.Expect(untruth(vacant, over)).To(BeEmpty())
	g.Expect(untruth(saying(metav1.ConditionFalse, string(v1alpha1.ReasonOrphanedLock), "a"), leads)).To(ContainSubstring("it says OrphanedLock"))
	g.Expect(untruth(held, over)).To(ContainSubstring("nobody leads"))
	g.Expect(untruth(vacant, leads)).To(ContainSubstring("it says Electing"))
	g.Expect(untruth(held, witness.Term{Identity: "b"})).To(ContainSubstring("it names a"))
	g.Expect(untruth(&v1alpha1.LeaseGuard{}, leads)).To(ContainSubstring("not Ready"))
}

func TestTheSeedFixesTheFaults(t *testing.T) {
	drawn := func(seed uint64) (faults []string) {
		plan := newPlan(seed, newFleet(), true)
		for range 30 {
			round := plan.next(false)
			faults = append(faults, round.name, between(round.random, 0, time.Hour).String())
			for _, blow := range round.blows {
				faults = append(faults, blow.name, blow.target.Name, blow.delay.String())
			}
		}
		return faults
	}
	g := NewWithT(t)
	g.Expect(drawn(1)).To(And(Equal(drawn(1)), Not(Equal(drawn(2)))))
	for _, fault := range slices.Concat(targetFaults, forceDeletes) {
		g.Expect(drawn(1)).To(ContainElement(fault.name))
	}
	for _, fault := range slices.Concat(clusterFaults, nodeFaults) {
		g.Expect(drawn(1)).To(ContainElement(fault.name))
	}
}

func TestAnOutageExcusesOnlyItsOwnLeadersWhileItLasts(t *testing.T) {
	record := &Record{Outages: []Outage{{Pods: []string{"a-0"}, From: at(10)}}}
	onNode := witness.Term{Pod: "a-0", From: at(0)}

	g := NewWithT(t)
	g.Expect(record.inOutage(onNode)).To(BeTrue())
	g.Expect(record.inOutage(witness.Term{Pod: "a-1", From: at(0)})).To(BeFalse(), "on another node")
	g.Expect(record.inOutage(witness.Term{Pod: "a-0", From: at(15)})).To(BeFalse(), "a replacement of the same name")
	record.Outages[0].To = at(20)
	g.Expect(record.inOutage(onNode)).To(BeFalse(), "after the node's return")
}

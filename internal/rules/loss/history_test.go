package loss

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// renew has the holder's next renewal, sent so long after its last, arrive after so long.
func (w *world) renew(sent, arrives time.Duration, watched bool) {
	before := w.e.Lock
	w.e.Record.Renewed = w.e.Record.Renewed.Add(sent)
	w.pass(arrives)
	w.e.History = w.e.History.Next(before, w.e.Lock, w.Clock.Now, watched)
	w.account()
}

func (w *world) renewAfter(gaps ...time.Duration) {
	for _, gap := range gaps {
		w.renew(gap, gap, true)
	}
}

// handOver has the leader's pod go, and another take the lock some seconds after d.
func (w *world) handOver(d time.Duration) {
	w.pass(d)
	w.Pods = nil
	w.lead(w.addPod("second", "node"))
}

// episodes gives each one's times in seconds from start.
func (w *world) episodes(start time.Time) (lines []string) {
	for _, e := range w.Guard.Status.History.Episodes {
		lines = append(lines, fmt.Sprintf("%s %.0f-%.0f", e.Type, e.From.Sub(start).Seconds(), e.End().Sub(start).Seconds()))
	}
	return lines
}

func (w *world) elect(status metav1.ConditionStatus, reason string) {
	w.conditions = []metav1.Condition{{Type: v1alpha1.ConditionLeaderElected, Status: status, Reason: reason, LastTransitionTime: snapshot.Stamp(w.Clock.Now)}}
	w.account()
}

func TestTheHistoryHasWhatHappenedAndNothingElse(t *testing.T) {
	const s = time.Second
	for name, test := range map[string]struct {
		happen func(*world)
		want   []string
	}{
		"routine renewals":           {func(w *world) { w.renewAfter(2*s, 3*s, 2*s) }, nil},
		"a gap":                      {func(w *world) { w.renewAfter(9*s, 2*s) }, []string{"Survived 0-9"}},
		"a gap that nothing follows": {func(w *world) { w.renewAfter(9 * s) }, nil},
		"two slow renewals in a row": {func(w *world) { w.renewAfter(6*s, 2*s, 6*s, 2*s) }, []string{"Survived 0-6", "Survived 8-14"}},
		"a gap in a stall":           {func(w *world) { w.stall(8 * s); w.renewAfter(9*s, 2*s) }, []string{"APIStall 0-8", "Survived 0-9"}},
		"a broken watch":             {func(w *world) { w.renew(40*s, 40*s, false); w.renewAfter(2 * s) }, nil},
		"a broken watch, in a stall": {func(w *world) { w.stall(39 * s); w.renew(40*s, 40*s, false); w.renewAfter(2 * s) }, []string{"APIStall 0-39", "KeptLeading 0-40"}},
		"a watch that is only late": {func(w *world) {
			w.renew(2*s, 6*s, true)
			w.renew(2*s, 0, true)
			w.renew(2*s, 0, true)
			w.renewAfter(2 * s)
		}, nil},
		"a renewal queued in the stall": {func(w *world) { w.renew(6*s, 12*s, true); w.renew(6*s, 0, true); w.renewAfter(2 * s) }, []string{"Survived 0-12"}},
		"a stretched leader's gap": {func(w *world) {
			w.pod.Labels = map[string]string{v1alpha1.StretchedLabel: "true"}
			w.renewAfter(9*s, 2*s)
		}, []string{"SurvivedStretched 0-9"}},
		"a queued renewal of a leader that has exited": {func(w *world) {
			w.stall(30 * s)
			w.exit(w.pod, deadline, 1, "", timeoutLog)
			w.renew(8*s, 17*s, true)
			w.lead(w.pod)
		}, []string{"APIStall 0-30", "NoLeader 12-34"}},
		"a lock that stood vacant with no loss": {func(w *world) {
			w.Pods = nil
			w.elect(metav1.ConditionFalse, v1alpha1.ElectionElecting)
			w.pass(time.Hour)
			w.lead(w.addPod("second", "node"))
			w.elect(metav1.ConditionTrue, v1alpha1.ElectionHeld)
		}, []string{"NoLeader 0-3604"}},
		"a vacancy that a new operator finds filled": {func(w *world) {
			w.Pods = nil
			w.elect(metav1.ConditionFalse, v1alpha1.ElectionElecting)
			w.lead(w.addPod("second", "node"))
			w.elect(metav1.ConditionUnknown, v1alpha1.ElectionNotObserved)
		}, []string{"NoLeader 0-4"}},
		"a handover that no kubelet reported in time": {func(w *world) { w.handOver(20 * s) }, []string{"NoLeader 2-24"}},
		"the same, in a stall":                        {func(w *world) { w.stall(20 * s); w.handOver(20 * s) }, []string{"APIStall 0-20"}},
		"the same, while scaled to zero": {func(w *world) {
			w.elect(metav1.ConditionTrue, v1alpha1.ElectionHeld)
			w.elect(metav1.ConditionTrue, v1alpha1.ElectionNoLeaderNeeded)
			w.pass(time.Minute)
			w.elect(metav1.ConditionTrue, v1alpha1.ElectionHeld)
			w.handOver(0)
		}, []string{"NoLeaderNeeded 0-60"}},
		"a leader that went on until its deadline": {func(w *world) { w.exit(w.pod, deadline, 1, "", timeoutLog); w.lead(w.pod) }, []string{"NoLeader 12-17"}},
		"a silent leader that renews after all": {func(w *world) {
			w.elect(metav1.ConditionFalse, string(v1alpha1.ReasonLeaderSilent))
			w.pass(time.Minute)
			w.elect(metav1.ConditionTrue, v1alpha1.ElectionHeld)
		}, nil},
		"a target that was scaled to zero": {func(w *world) {
			w.elect(metav1.ConditionTrue, v1alpha1.ElectionHeld)
			w.elect(metav1.ConditionTrue, v1alpha1.ElectionNoLeaderNeeded)
			w.pass(time.Minute)
			w.elect(metav1.ConditionFalse, v1alpha1.ElectionElecting)
		}, []string{"NoLeaderNeeded 0-60"}},
		"a guard that could not work": {func(w *world) {
			w.elect(metav1.ConditionUnknown, v1alpha1.ElectionNotObserved)
			w.pass(time.Minute)
			w.elect(metav1.ConditionTrue, v1alpha1.ElectionHeld)
		}, []string{"NotObserved 0-60"}},
		"a time without LeaseGuard": {func(w *world) {
			w.attended, w.API.WatchingSince = w.Clock.Now.Add(10*s), w.Clock.Now.Add(time.Minute)
			w.pass(time.Minute)
		}, []string{"NotObserved 10-60"}},
		"a new replica beside one that runs": {func(w *world) {
			w.attended, w.API.WatchingSince = w.Clock.Now.Add(58*s), w.Clock.Now.Add(time.Minute)
			w.pass(time.Minute)
		}, nil},
		"a restart without leader election": {func(w *world) {
			w.renewAfter(9*s, 2*s)
			w.API.WatchingSince = w.Clock.Now.Add(49 * s)
			w.pass(time.Minute)
		}, []string{"Survived 0-9", "NotObserved 9-60"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			start := w.Clock.Now
			test.happen(w)
			w.account()
			NewWithT(t).Expect(w.episodes(start)).To(Equal(test.want))
		})
	}
}

func TestAStallIsRecordedOnlyOnceItHasEnded(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	start := w.Clock.Now
	w.stall(20 * time.Second)
	w.pass(20 * time.Second)
	w.API.HealthySince = time.Time{}
	w.account()
	g.Expect(w.episodes(start)).To(BeEmpty())
	w.API.HealthySince = w.Clock.Now
	w.account()
	g.Expect(w.episodes(start)).To(ConsistOf("APIStall 0-20"))
}

func TestAProcessThatRestartsUnderTheSameIdentitySurvivedNothing(t *testing.T) {
	for _, reported := range []string{"at once", "late"} {
		g, w := NewWithT(t), newWorld(t)
		w.e.Record.Holder = w.pod.Name
		w.renewAfter(2*time.Second, 2*time.Second)
		stale := w.pod.Status.DeepCopy()
		w.exit(w.pod, deadline, 1, "", timeoutLog)
		fresh := w.pod.Status.DeepCopy()
		if reported == "late" {
			w.pod.Status = *stale
		}
		w.renew(deadline+2*time.Second, time.Second, true)
		w.renewAfter(2 * time.Second)
		w.pod.Status = *fresh
		w.account()
		g.Expect(w.Guard.Status.History).To(And(HaveField("ClosestCall", BeNil()),
			HaveField("Episodes", Not(ContainElement(HaveField("Type", v1alpha1.EpisodeSurvived))))), reported)
	}
}

func TestTheClosestCallIsTheGapNearestToItsLimit(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.Guard.Spec.Stretch.Knobs = &v1alpha1.Knobs{LeaseDuration: "--lease", RenewDeadline: "--renew"}
	survive := func(gap time.Duration, deadline string) string {
		w.pod.Spec.Containers[0].Args = []string{"--lease=15s", "--renew=" + deadline}
		w.renewAfter(gap, 2*time.Second, 2*time.Second)
		call := w.Guard.Status.History.ClosestCall
		w.e.History.Silences = nil
		return fmt.Sprint(call.Gap.Duration, " of ", call.Limit)
	}
	g.Expect(survive(7*time.Second, "12s")).To(ContainSubstring("7s of &Duration{Duration:14s"))
	g.Expect(survive(6*time.Second, "12s")).To(HavePrefix("7s"))
	g.Expect(survive(6*time.Second, "5s")).To(ContainSubstring("6s of &Duration{Duration:7s"))
	g.Expect(survive(9*time.Second, "12s")).To(HavePrefix("6s"))
	w.pass(retention + time.Hour)
	w.account()
	g.Expect(w.Guard.Status.History).To(And(HaveField("ClosestCall", BeNil()), HaveField("Episodes", BeEmpty())))
}

func (w *world) total(kind v1alpha1.EpisodeType, cause v1alpha1.LossCause) (count int, length time.Duration) {
	for _, e := range w.Guard.Status.History.Episodes {
		if e.Type == kind && e.Cause == cause {
			count, length = count+int(e.Times()), length+e.Length()
		}
	}
	return count, length
}

func TestACrashLoopPushesOutOnlyItselfAndIsCountedWhole(t *testing.T) {
	const crashes = 100
	g, w := NewWithT(t), newWorld(t)
	start := w.Clock.Now
	w.renewAfter(9*time.Second, 2*time.Second)
	w.exit(w.pod, time.Second, 137, "OOMKilled", "")
	w.lead(w.pod)
	for range timeoutsKept {
		w.exit(w.pod, deadline, 1, "", timeoutLog)
		w.lead(w.pod)
	}
	w.pass(time.Hour)
	w.renewAfter(0)
	w.e.Record.Renewed = w.nodeTime().Time
	w.e.History.RenewedAt = w.Clock.Now
	_, before := w.total(v1alpha1.EpisodeNoLeader, "")
	for range crashes {
		w.exit(w.pod, time.Second, 2, "", "")
		w.lead(w.pod)
	}

	listed := func(cause v1alpha1.LossCause) int {
		return len(slices.DeleteFunc(slices.Clone(w.ledger.Losses), func(l v1alpha1.Loss) bool { return l.Cause != cause }))
	}
	dropped, _ := w.total(v1alpha1.EpisodeLost, v1alpha1.CauseCrashed)
	leaders, _ := w.total(v1alpha1.EpisodeNewLeader, "")
	vacancies, length := w.total(v1alpha1.EpisodeNoLeader, "")
	g.Expect(listed(v1alpha1.CauseOOMKilled)).To(Equal(1))
	g.Expect(w.ledger.Timeouts(w.Snapshot)).To(HaveLen(timeoutsKept))
	g.Expect(listed(v1alpha1.CauseCrashed) + dropped).To(Equal(crashes))
	g.Expect(leaders + len(w.ledger.Terms)).To(Equal(2 + timeoutsKept + crashes))
	g.Expect(vacancies).To(Equal(1 + timeoutsKept + crashes))
	g.Expect(length - before).To(Equal(crashes * 5 * time.Second))
	g.Expect(w.episodes(start)).To(ContainElement("Survived 0-9"))
	g.Expect(len(w.episodes(start))).To(BeNumerically("<=", maxOfOneKind+4))
	g.Expect(w.ledger.Complete(w.Snapshot, 2*time.Hour)).To(BeFalse())
}

func TestALossThatLeftTheListIsNotCountedAgainWhileItsPodReportsTheExit(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.exit(w.pod, deadline, 1, "", deniedLog)
	second := w.addPod("second", "node")
	for range v1alpha1.MaxLosses + 5 {
		w.lead(second)
		w.exit(second, deadline, 1, "", deniedLog)
	}
	w.account()
	dropped, _ := w.total(v1alpha1.EpisodeLost, v1alpha1.LossCause(v1alpha1.ReasonForbidden))
	g.Expect(dropped).To(Equal(6))
}

func TestALoopOfRepairsPushesOutNoOtherAction(t *testing.T) {
	g, at := NewWithT(t), time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)
	status := &v1alpha1.LeaseGuardStatus{Actions: []v1alpha1.Action{{Type: v1alpha1.ActionStretchApplied, Time: metav1.NewTime(at)}}}
	for range 100 {
		at = at.Add(5 * time.Minute)
		status.Actions = append(status.Actions, v1alpha1.Action{Type: v1alpha1.ActionLeaseReleased, Time: metav1.NewTime(at)})
		TrimActions(status)
	}
	g.Expect(status.Actions).To(And(HaveLen(v1alpha1.MaxActions), ContainElement(HaveField("Type", v1alpha1.ActionStretchApplied))))
	g.Expect(status.History.Episodes).To(ConsistOf(HaveField("Count", BeEquivalentTo(101-v1alpha1.MaxActions))))
}

func TestMergingKeepsEveryCountAndLength(t *testing.T) {
	kinds := []v1alpha1.EpisodeType{v1alpha1.EpisodeAPIStall, v1alpha1.EpisodeSurvived, v1alpha1.EpisodeKeptLeading, v1alpha1.EpisodeNoLeader, v1alpha1.EpisodeNotObserved}
	for seed := range uint64(20) {
		g, random, w := NewWithT(t), rand.New(rand.NewPCG(seed, 0)), newWorld(t)
		history, counts, lengths := &w.Guard.Status.History, map[v1alpha1.EpisodeType]int{}, map[v1alpha1.EpisodeType]time.Duration{}
		var given []func()
		for range 200 {
			w.pass(time.Duration(1+random.IntN(1<<random.IntN(14))) * time.Second)
			kind, length := kinds[random.IntN(len(kinds))], time.Duration(2+random.IntN(90))*time.Second
			span := snapshot.Interval{From: w.Clock.Now, To: w.Clock.Now.Add(length)}
			w.pass(length)
			counts[kind], lengths[kind] = counts[kind]+1, lengths[kind]+length
			// Each is seen in part, then whole, and an earlier one is given again.
			addSpan(history, kind, snapshot.Interval{From: span.From.Add(time.Second), To: span.To})
			bound(history)
			given = append(given, func() { addSpan(history, kind, span) })
			given[len(given)-1]()
			given[random.IntN(len(given))]()
			bound(history)
			g.Expect(len(history.Episodes)).To(BeNumerically("<=", v1alpha1.MaxEpisodes))
		}
		for _, kind := range kinds {
			count, length := w.total(kind, "")
			g.Expect([]any{count, length}).To(Equal([]any{counts[kind], lengths[kind]}), "seed %d, %s", seed, kind)
		}
	}
}

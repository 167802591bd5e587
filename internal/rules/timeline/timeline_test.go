package timeline

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// Times are seconds into a timeline of an hour.
var start = time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)

func at(second int) metav1.Time {
	return metav1.NewTime(start.Add(time.Duration(second) * time.Second))
}

func seconds(n int) *metav1.Duration {
	return &metav1.Duration{Duration: time.Duration(n) * time.Second}
}

type guard struct{ Source }

func newGuard(name string) *guard {
	g := &guard{Source{Guard: &v1alpha1.LeaseGuard{Namespace: "ns", Name: name}}}
	g.Guard.Status.History.Since = at(-1000)
	g.Guard.Status.Terms = []v1alpha1.Term{{Since: at(-2000), Pod: name + "-0"}}
	return g.elected(metav1.ConditionTrue, v1alpha1.ElectionHeld, -1000)
}

func (g *guard) elected(status metav1.ConditionStatus, reason string, since int) *guard {
	g.Guard.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionLeaderElected, Status: status, Reason: reason, LastTransitionTime: at(since)}}
	return g
}

func (g *guard) with(episode v1alpha1.Episode) *guard {
	g.Guard.Status.History.Episodes = append(g.Guard.Status.History.Episodes, episode)
	return g
}

func (g *guard) had(kind v1alpha1.EpisodeType, from, to int) *guard {
	return g.with(v1alpha1.Episode{Type: kind, From: at(from), To: at(to)})
}

// lost has no next leader if withoutLeader is 0.
func (g *guard) lost(cause v1alpha1.LossCause, second, withoutLeader int) *guard {
	loss := v1alpha1.Loss{Time: at(second), Cause: cause}
	if cause == timeout {
		loss.Unrenewed = seconds(12)
	}
	if withoutLeader > 0 {
		loss.WithoutLeader = seconds(withoutLeader)
		g.had(v1alpha1.EpisodeNoLeader, second, second+withoutLeader)
	} else {
		g.Guard.Status.Terms[0].Ended = true
	}
	g.Guard.Status.Losses = append(g.Guard.Status.Losses, loss)
	return g
}

func (g *guard) did(action v1alpha1.ActionType, second int) *guard {
	g.Guard.Status.Actions = append(g.Guard.Status.Actions, v1alpha1.Action{Type: action, Time: at(second)})
	return g
}

func (g *guard) forLife(since int) *guard {
	g.Guard.Status.Locks = []v1alpha1.LockStatus{{Kind: v1alpha1.KindConfigMap, Namespace: "ns", Name: "lock"}}
	g.Guard.Status.Terms[0].Lock, g.Guard.Status.Terms[0].Since = "ConfigMap/ns/lock", at(since)
	return g
}

const (
	timeout  = v1alpha1.LossCause(v1alpha1.ReasonAPITimeout)
	apiStall = v1alpha1.EpisodeAPIStall
)

func build(guards ...*guard) Timeline {
	sources := make([]Source, len(guards))
	for i, g := range guards {
		sources[i] = g.Source
	}
	return Build(sources, snapshot.Interval{From: start, To: start.Add(time.Hour)})
}

func line(e *v1alpha1.Episode) string {
	return fmt.Sprintf("%s%s %.0f-%.0f", e.Type, e.Cause, e.From.Sub(start).Seconds(), e.End().Sub(start).Seconds())
}

func told(t Timeline) (lines []string) {
	for _, incident := range t.Incidents {
		words := []string{line(&incident.Episode)}
		for _, a := range incident.Affected {
			word := fmt.Sprintf("%s:%s", a.Guard, a.Outcome)
			if a.Count > 1 {
				word += fmt.Sprintf("*%d", a.Count)
			}
			if a.WithoutLeader.Duration > 0 {
				word += "/" + a.WithoutLeader.Duration.String()
			}
			if a.AtLeast || a.Ongoing {
				word += "+"
			}
			words = append(words, word)
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func TestEachEventIsOneIncident(t *testing.T) {
	merged := func(kind v1alpha1.EpisodeType, from, to, count, total int) v1alpha1.Episode {
		return v1alpha1.Episode{Type: kind, From: at(from), To: at(to), Count: int32(count), Total: seconds(total)}
	}
	for name, test := range map[string]struct {
		guards []*guard
		want   []string
	}{
		"nothing": {[]*guard{newGuard("a")}, nil},
		"a stall with every outcome": {[]*guard{
			newGuard("a").had(apiStall, 100, 130).lost(timeout, 111, 25),
			newGuard("b").had(apiStall, 100, 130).had(v1alpha1.EpisodeSurvivedStretched, 99, 131),
			newGuard("c").had(apiStall, 101, 131).had(v1alpha1.EpisodeKeptLeading, 99, 134),
			newGuard("d").had(apiStall, 100, 130),
			newGuard("e").had(v1alpha1.EpisodeSurvived, 98, 130),
		}, []string{"APIStall 100-130 a:Lost/25s b:SurvivedStretched c:KeptLeading d:NotObserved e:Survived"}},
		"LeaseGuard alone is cut off": {[]*guard{newGuard("a").had(apiStall, 100, 160).had(v1alpha1.EpisodeKeptLeading, 99, 162)},
			[]string{"Unreachable 100-160 a:KeptLeading"}},
		"one long gap joins no two stalls": {[]*guard{
			newGuard("a").had(apiStall, 100, 110).had(apiStall, 115, 140).had(v1alpha1.EpisodeSurvivedStretched, 99, 141),
			newGuard("b").had(apiStall, 100, 110).had(v1alpha1.EpisodeSurvived, 100, 111),
		}, []string{"APIStall 100-110 a:NotObserved b:Survived", "APIStall 115-140 a:SurvivedStretched"}},
		"a node's stall": {[]*guard{newGuard("a").lost(timeout, 112, 5), newGuard("b").lost(timeout, 113, 4), newGuard("c").lost(timeout, 900, 3)},
			[]string{"Stall 100-113 a:Lost/5s b:Lost/4s", "Stall 888-900 c:Lost/3s"}},
		"an OOM kill in a stall": {[]*guard{newGuard("a").had(apiStall, 100, 130).lost(v1alpha1.CauseOOMKilled, 110, 30)},
			[]string{"Unreachable 100-130 a:NotObserved", "LostOOMKilled 110-110 a:Lost/30s"}},
		"a crash loop": {[]*guard{newGuard("a").
			with(v1alpha1.Episode{Type: v1alpha1.EpisodeLost, Cause: v1alpha1.CauseCrashed, From: at(100), To: at(900), Count: 30}).
			with(merged(v1alpha1.EpisodeNoLeader, 100, 905, 30, 150)).lost(v1alpha1.CauseCrashed, 1200, 5).lost(v1alpha1.CauseCrashed, 3000, 5),
		}, []string{"LostCrashed 100-1200 a:Lost*31/2m35s", "LostCrashed 3000-3000 a:Lost/5s"}},
		"times without a leader that were merged with others": {[]*guard{newGuard("a").
			with(v1alpha1.Episode{Type: v1alpha1.EpisodeLost, Cause: v1alpha1.CauseCrashed, From: at(500)}).with(merged(v1alpha1.EpisodeNoLeader, 100, 505, 3, 15)),
		}, []string{"NoLeader 100-505 a:NoLeader*3/15s", "LostCrashed 500-500 a:Lost+"}},
		"a loss whose next leader was not seen to begin": {[]*guard{newGuard("a").lost(v1alpha1.CauseCrashed, 100, 3).had(v1alpha1.EpisodeNotObserved, 100, 110)},
			[]string{"LostCrashed 100-100 a:Lost/3s+", "NotObserved 100-110 a:NotObserved"}},
		"a stretch of several": {[]*guard{
			newGuard("a").did(v1alpha1.ActionStretchApplied, 100).had(v1alpha1.EpisodeNoLeader, 103, 105),
			newGuard("b").did(v1alpha1.ActionStretchApplied, 140).had(v1alpha1.EpisodeNoLeader, 143, 144),
		}, []string{"StretchApplied 100-140 a:StretchApplied b:StretchApplied", "NoLeader 103-144 a:NoLeader/2s b:NoLeader/1s"}},
		"leaders for life, from before a stall and after it": {[]*guard{
			newGuard("a").had(apiStall, 100, 130).forLife(50), newGuard("b").had(apiStall, 100, 130).forLife(135),
		}, []string{"Unreachable 100-130 a:Unaffected b:NotObserved"}},
		"a stall parts what came before from what follows": {[]*guard{
			newGuard("a").had(v1alpha1.EpisodeNoLeader, 90, 93).did(v1alpha1.ActionLeaseReleased, 92).did(v1alpha1.ActionLeaseReleased, 131),
			newGuard("b").had(apiStall, 100, 130).had(v1alpha1.EpisodeSurvived, 99, 131).had(v1alpha1.EpisodeNoLeader, 140, 141),
		}, []string{
			"NoLeader 90-93 a:NoLeader/3s", "LeaseReleased 92-92 a:LeaseReleased", "APIStall 100-130 b:Survived",
			"LeaseReleased 131-131 a:LeaseReleased", "NoLeader 140-141 b:NoLeader/1s",
		}},
		"no leader since a stall": {[]*guard{newGuard("a").had(apiStall, 3500, 3560).lost(timeout, 3512, 0).elected(metav1.ConditionFalse, "Electing", 3561)},
			[]string{"APIStall 3500-3560 a:Lost/1m28s+"}},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(told(build(test.guards...))).To(Equal(test.want)) })
	}
}

func TestWhatIsNotKnownIsNeverLeftToPassForHealth(t *testing.T) {
	edited := func(edit func(*guard)) *guard { g := newGuard("a"); edit(g); return g }
	for want, g := range map[string]*guard{
		"NotRecorded 0-600":       edited(func(g *guard) { g.Guard.Status.History.Since = at(600) }),
		"NotRecorded 0-3600":      edited(func(g *guard) { g.Guard.Status = v1alpha1.LeaseGuardStatus{} }),
		"Stale 700-3600":          edited(func(g *guard) { g.Stale, g.Attended = true, at(700).Time }),
		"Stale 300-3600":          edited(func(g *guard) { g.Stale = true; g.elected(metav1.ConditionTrue, v1alpha1.ElectionHeld, 300) }),
		"NotObserved 800-3600":    newGuard("a").elected(metav1.ConditionUnknown, v1alpha1.ElectionNotObserved, 800),
		"NoLeaderNeeded 900-3600": newGuard("a").elected(metav1.ConditionTrue, v1alpha1.ElectionNoLeaderNeeded, 0).with(v1alpha1.Episode{Type: v1alpha1.EpisodeNoLeaderNeeded, From: at(900)}),
		"NoLeader 50-70,Stale 70-3600": edited(func(g *guard) {
			g.Stale, g.Attended = true, at(70).Time
			g.elected(metav1.ConditionFalse, "Electing", 50)
		}),
	} {
		c := build(g).Controllers[0]
		var got []string
		for _, e := range c.Entries {
			got = append(got, line(&e.Episode))
		}
		if strings.Join(got, ",") != want || len(c.Leaders) > 0 != (want == "NotRecorded 0-600") {
			t.Errorf("got %q, led by %q, want %s", got, c.Leaders, want)
		}
	}
}

func TestTotalsCountEachThingOnce(t *testing.T) {
	g := NewWithT(t)
	old := newGuard("old").with(v1alpha1.Episode{Type: apiStall, From: at(100), To: at(530), Count: 3, Total: seconds(70)}).
		had(v1alpha1.EpisodeNoLeader, -50, 10).had(apiStall, 2000, 2060).had(v1alpha1.EpisodeKeptLeading, 1999, 2061).did(v1alpha1.ActionLeaseReleased, -5)
	young := newGuard("young").had(apiStall, 500, 530).lost(timeout, 512, 20).did(v1alpha1.ActionLeaseReleased, 531)
	g.Expect(build(old, young).Totals).To(Equal(Totals{APIStalls: 3, APIStalled: *seconds(70), Losses: 1, Actions: 1, WithoutLeader: *seconds(30)}),
		"LeaseGuard's own blindness is neither a stall nor a gap")

	young.had(apiStall, 2000, 2060).had(v1alpha1.EpisodeSurvivedStretched, 2000, 2060)
	g.Expect(build(old, young).Totals).To(And(HaveField("APIStalls", BeEquivalentTo(4)), HaveField("Survived", BeEquivalentTo(2))))

	old.with(v1alpha1.Episode{Type: v1alpha1.EpisodeLost, From: at(-100), To: at(100), Count: 9})
	g.Expect(build(old).Totals).To(And(HaveField("Losses", BeEquivalentTo(9)), HaveField("IncludesEarlier", true)))
}

func TestAStatusFromBeforeHistoriesStillShowsItsLosses(t *testing.T) {
	g := newGuard("a").lost(v1alpha1.CauseCrashed, 100, 7)
	g.Guard.Status.History = v1alpha1.History{}
	NewWithT(t).Expect(told(build(g))).To(ConsistOf("LostCrashed 100-100 a:Lost/7s"))
}

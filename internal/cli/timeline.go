package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// moment is one line of a timeline.
type moment struct{ time, what, detail string }

func momentAt(t metav1.Time, what, detail string) moment {
	return moment{t.UTC().Format(time.RFC3339), what, detail}
}

func byTime(a, b moment) int { return cmp.Compare(a.time, b.time) }

// timelineOf puts a loss before the action and the new leader that follow it within the same second.
func timelineOf(status *v1alpha1.LeaseGuardStatus) (moments []moment) {
	for _, l := range status.Losses {
		cause := string(l.Cause)
		if l.Scope != "" {
			cause += ", scope " + string(l.Scope)
		}
		moments = append(moments, momentAt(l.Time, "Lost", fmt.Sprintf("Pod %s lost %s: %s.", l.Pod, l.Lock, cause)))
	}
	for _, action := range status.Actions {
		moments = append(moments, momentAt(action.Time, string(action.Type), action.Object+": "+action.Message))
	}
	for _, term := range status.Terms {
		moments = append(moments, momentAt(term.Since, "Leader", fmt.Sprintf("%s took %s.", shortHolder(term.Holder), term.Lock)))
	}
	slices.SortStableFunc(moments, byTime)
	return moments
}

// overview is one guard in full, or several in a table.
type overview struct {
	guards        []*v1alpha1.LeaseGuard
	allNamespaces bool
}

func (o overview) describe(p *page) {
	if len(o.guards) == 1 {
		describeGuard(p, o.guards[0])
		return
	}
	rows := [][]string{{"NAMESPACE", "NAME", "TARGET", "READY", "ELECTION", "STABILITY", "STRETCH", "LAST"}}
	for _, guard := range o.guards {
		row := []string{guard.Namespace, guard.Name, guard.Spec.TargetRef.String()}
		for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionLeaderElected, v1alpha1.ConditionElectionStable, v1alpha1.ConditionStretched} {
			row = append(row, cmp.Or(meta.FindStatusCondition(guard.Status.Conditions, kind), &metav1.Condition{}).Reason)
		}
		last := ""
		if moments := timelineOf(&guard.Status); len(moments) > 0 {
			last = moments[len(moments)-1].what + " at " + moments[len(moments)-1].time
		}
		rows = append(rows, append(row, last))
	}
	p.table(withNamespaces(rows, o.allNamespaces))
}

func describeGuard(p *page, guard *v1alpha1.LeaseGuard) {
	p.heading(styleBold, fmt.Sprintf("%s/%s guards %s in %s mode", guard.Namespace, guard.Name, guard.Spec.TargetRef, guard.Spec.Mode))
	if guard.Status.ObservedGeneration != guard.Generation {
		p.lines("", "The operator has not yet looked at its present spec.")
	}
	conditions := [][]string{{"CONDITION", "STATUS", "REASON", "MESSAGE"}}
	for _, c := range guard.Status.Conditions {
		conditions = append(conditions, []string{c.Type, string(c.Status), c.Reason, c.Message})
	}
	timeline := [][]string{{"TIME", "EVENT", "DETAIL"}}
	for _, m := range timelineOf(&guard.Status) {
		timeline = append(timeline, []string{m.time, m.what, m.detail})
	}
	if len(conditions) > 1 {
		p.blank()
		p.table(conditions)
	}
	p.findings(guard.Status.Findings)
	if len(timeline) > 1 {
		p.blank()
		p.table(timeline)
	}
}

// change is what is new in a guard since it was last shown, if it was.
type change struct {
	before, after *v1alpha1.LeaseGuard
	deleted       bool
}

func (c change) describe(p *page) {
	before, after := &cmp.Or(c.before, &v1alpha1.LeaseGuard{}).Status, &c.after.Status
	known := timelineOf(before)
	news := slices.DeleteFunc(timelineOf(after), func(m moment) bool { return slices.Contains(known, m) })
	for _, finding := range after.Findings {
		if !slices.ContainsFunc(before.Findings, func(f v1alpha1.Finding) bool { return f.Reason == finding.Reason && f.Severity == finding.Severity }) {
			news = append(news, momentAt(metav1.Now(), string(finding.Severity), string(finding.Reason)+": "+finding.Message))
		}
	}
	for _, now := range after.Conditions {
		if was := meta.FindStatusCondition(before.Conditions, now.Type); was == nil || was.Status != now.Status || was.Reason != now.Reason {
			news = append(news, momentAt(metav1.Now(), now.Type, fmt.Sprintf("%s (%s): %s", now.Status, now.Reason, now.Message)))
		}
	}
	if c.deleted {
		news = append(news, momentAt(metav1.Now(), "Deleted", "The guard is gone."))
	}
	for _, m := range news {
		p.table([][]string{{m.time, c.after.Namespace + "/" + c.after.Name, m.what, strings.TrimSpace(m.detail)}})
	}
}

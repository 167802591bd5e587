package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

// moment is one line of a timeline.
type moment struct{ time, what, detail string }

func momentAt(t metav1.Time, what, detail string) moment {
	return moment{t.UTC().Format(time.RFC3339), what, detail}
}

func byTime(a, b moment) int { return cmp.Compare(a.time, b.time) }

var scopes = map[v1alpha1.StallScope]string{
	v1alpha1.ScopePod:          " Only this pod was affected.",
	v1alpha1.ScopeNode:         " Its whole node was affected.",
	v1alpha1.ScopeControlPlane: " The whole control plane was affected.",
}

// timelineOf puts a loss before the action and the new leader that follow it within the same second.
func timelineOf(status *v1alpha1.LeaseGuardStatus) (moments []moment) {
	for _, l := range status.Losses {
		moments = append(moments, momentAt(l.Time, "Lost", fmt.Sprintf("Pod %s lost %s (%s).%s", l.Pod, l.Lock, l.Cause, scopes[l.Scope])))
		// A line of its own, or a watch would print the loss again once this is known.
		if gap := l.WithoutLeader; gap != nil {
			moments = append(moments, momentAt(metav1.NewTime(l.Time.Add(gap.Duration)), "Recovered", fmt.Sprintf("%s had no leader for %s.", l.Lock, gap.Duration)))
		}
	}
	if stall := status.Stretch.LastStall; stall != nil {
		moments = append(moments, momentAt(stall.Ended, "StallSurvived", fmt.Sprintf("The leader renewed again after %s, and kept leading.", stall.Length.Duration)))
	}
	for _, action := range status.Actions {
		moments = append(moments, momentAt(action.Time, string(action.Type), action.Object+": "+action.Message))
	}
	for _, term := range status.Terms {
		detail := fmt.Sprintf("%s took %s.", shortHolder(term.Holder), term.Lock)
		if term.Acquired.IsZero() {
			detail += " LeaseGuard did not see that; this time is the holder's own."
		}
		moments = append(moments, momentAt(loss.Began(term), "Leader", detail))
	}
	slices.SortStableFunc(moments, byTime)
	return moments
}

// overview is one guard in full, or several in a table.
type overview struct {
	guards []*v1alpha1.LeaseGuard
	// stale says why the operator with this Lease maintains no status, if it does not.
	stale         map[string]string
	allNamespaces bool
}

func staleWarning(why string) string {
	return "Stale: LeaseGuard is not running, so this status may be out of date and nothing is repaired. " + why +
		" `kubectl leaseguard doctor` shows the present state."
}

func (o overview) describe(p *page) {
	for _, why := range slices.Sorted(maps.Values(o.stale)) {
		if why != "" {
			p.heading(styleRed, staleWarning(why))
			p.blank()
		}
	}
	if len(o.guards) == 1 {
		describeGuard(p, o.guards[0])
		return
	}
	rows := [][]string{{"NAMESPACE", "NAME", "TARGET", "STATE", "ELECTION", "STABILITY", "STRETCH", "LAST"}}
	for _, guard := range o.guards {
		row := []string{guard.Namespace, guard.Name, guard.Spec.TargetRef.String()}
		for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionLeaderElected, v1alpha1.ConditionElectionStable, v1alpha1.ConditionStretched} {
			row = append(row, cmp.Or(meta.FindStatusCondition(guard.Status.Conditions, kind), &metav1.Condition{}).Reason)
		}
		if o.stale[guard.Status.OperatorLease] != "" {
			row[slices.Index(rows[0], "STATE")] = "Stale"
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
	mode := fmt.Sprintf("in %s mode", guard.Spec.Mode)
	if guard.Paused() {
		mode = "paused"
	}
	p.heading(styleBold, fmt.Sprintf("LeaseGuard %s/%s for %s, %s", guard.Namespace, guard.Name, guard.Spec.TargetRef, mode))
	if guard.Status.ObservedGeneration != guard.Generation {
		p.lines("", "LeaseGuard has not yet seen this spec. If that lasts, check that its operator is running and watches this namespace.")
	}
	conditions := [][]string{{"CONDITION", "STATUS", "REASON", "MESSAGE"}}
	for _, c := range guard.Status.Conditions {
		if repeatsFinding(c, guard.Status.Findings) {
			c.Message = "See the finding below."
		}
		conditions = append(conditions, []string{c.Type, string(c.Status), c.Reason, c.Message})
	}
	timeline := [][]string{{"TIME", "EVENT", "DETAIL"}}
	moments := timelineOf(&guard.Status)
	left := max(0, len(moments)-maxMoments)
	for _, m := range moments[left:] {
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
	if left > 0 {
		p.lines("", fmt.Sprintf("These are the latest %d of %d entries; `kubectl leaseguard history` draws them all.", maxMoments, len(moments)))
	}
}

// maxMoments keeps a guard on one screen.
const maxMoments = 15

func repeatsFinding(c metav1.Condition, findings []v1alpha1.Finding) bool {
	return slices.ContainsFunc(findings, func(f v1alpha1.Finding) bool { return f.Message == c.Message })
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
			if repeatsFinding(now, after.Findings) {
				now.Message = "See that finding."
			}
			news = append(news, momentAt(metav1.Now(), now.Type, fmt.Sprintf("%s (%s): %s", now.Status, now.Reason, now.Message)))
		}
	}
	if c.deleted {
		news = append(news, momentAt(metav1.Now(), "Deleted", "The guard was deleted."))
	}
	for _, m := range news {
		p.table([][]string{{m.time, c.after.Namespace + "/" + c.after.Name, m.what, strings.TrimSpace(m.detail)}})
	}
}

package controller

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

// announced is what Events have said about a guard. It leaves out the states that a status only passes through,
// as while a new operator reads its evidence again, so that a return to an earlier state is no news.
type announced struct {
	findings   []v1alpha1.Finding
	conditions []metav1.Condition
	stalls     int32
}

// announcedIn takes a stored status as told by whoever wrote it.
func announcedIn(status *v1alpha1.LeaseGuardStatus) announced {
	return announced{slices.Clone(status.Findings), slices.Clone(status.Conditions), status.Stretch.StallsSurvived}
}

// mentions reports whether an announced condition already gives this error.
func (a *announced) mentions(err error) bool {
	return slices.ContainsFunc(a.conditions, func(c metav1.Condition) bool { return quotes(c, err) })
}

func quotes(condition metav1.Condition, err error) bool {
	return strings.Contains(condition.Message, safetext.Line(err.Error(), v1alpha1.MaxMessage))
}

// leaderEvents tells of new losses and new leaders. The first leader that a guard sees is no change.
func leaderEvents(stored *v1alpha1.LeaseGuardStatus, ledger loss.Ledger) (events []event) {
	for _, l := range ledger.NewLosses {
		events = append(events, event{corev1.EventTypeWarning, "LeadershipLost", l.Lock, describeLoss(l, ledger)})
	}
	if len(stored.Terms) == 0 {
		return events
	}
	for _, term := range ledger.NewTerms {
		note := fmt.Sprintf("%s is now held by %s.", term.Lock, term.Holder)
		if i := slices.IndexFunc(ledger.Losses, func(l v1alpha1.Loss) bool {
			return l.Lock == term.Lock && l.WithoutLeader != nil && l.Time.Add(l.WithoutLeader.Duration).Equal(term.Acquired.Time)
		}); i >= 0 {
			note += fmt.Sprintf(" It had no leader for %s.", ledger.Losses[i].WithoutLeader.Duration)
		}
		events = append(events, event{corev1.EventTypeNormal, "LeaderChanged", term.Lock, note})
	}
	return events
}

func describeLoss(l v1alpha1.Loss, ledger loss.Ledger) string {
	sentences := []string{fmt.Sprintf("Pod %s lost %s at %s (%s)", l.Pod, l.Lock, timestamp(l.Time), l.Cause)}
	// A loss may be recognised only after the next leader has begun.
	for _, timed := range ledger.Losses {
		if timed.PodUID == l.PodUID && timed.Time.Equal(&l.Time) && timed.WithoutLeader != nil {
			sentences = append(sentences, fmt.Sprintf("There was no leader for %s", timed.WithoutLeader.Duration))
		}
	}
	for _, evidence := range l.Evidence {
		sentences = append(sentences, strings.TrimSuffix(evidence, "."))
	}
	return strings.Join(sentences, ". ") + "."
}

func timestamp(t metav1.Time) string { return t.UTC().Format(time.RFC3339) }

// advance returns an Event for each change in a status that was just stored, and notes it as told.
// earlier are the Events that this pass has for its losses and leaders.
func (a *announced) advance(s *snapshot.Snapshot, status *v1alpha1.LeaseGuardStatus, failures []act.Failure, earlier []event) []event {
	events := slices.Concat(earlier, a.newFindings(s, status), a.newStall(s, &status.Stretch))
	for _, condition := range status.Conditions {
		before := meta.FindStatusCondition(a.conditions, condition.Type)
		if passing(condition) || before != nil && before.Status == condition.Status && before.Reason == condition.Reason {
			continue
		}
		e := event{corev1.EventTypeNormal, condition.Type, "", fmt.Sprintf("%s is %s (%s). %s", condition.Type, condition.Status, condition.Reason, condition.Message)}
		if troubling(condition, status.Findings) {
			e.kind = corev1.EventTypeWarning
		}
		// A new guard that finds all well has nothing to announce.
		if (before != nil || e.kind == corev1.EventTypeWarning) && !toldOtherwise(condition, status, failures, earlier) {
			events = append(events, e)
		}
		meta.SetStatusCondition(&a.conditions, condition)
	}
	return events
}

func (a *announced) newFindings(s *snapshot.Snapshot, status *v1alpha1.LeaseGuardStatus) (events []event) {
	for _, finding := range status.Findings {
		known := slices.ContainsFunc(a.findings, func(f v1alpha1.Finding) bool {
			return f.Reason == finding.Reason && f.Severity.Rank() >= finding.Severity.Rank()
		})
		if known {
			continue
		}
		a.findings = append(a.findings, finding)
		// A finding about past losses adds nothing to their own Events.
		if finding.Severity != v1alpha1.SeverityInfo && finding.LastOccurred.IsZero() {
			events = append(events, event{corev1.EventTypeWarning, string(finding.Reason), "", finding.Message})
		}
	}
	// A finding may be missing only because its evidence cannot be read just now.
	if s.Problem == nil && !s.Evidence.Pending {
		a.findings = status.Findings
	}
	return events
}

func (a *announced) newStall(s *snapshot.Snapshot, stretch *v1alpha1.StretchStatus) []event {
	stall, told := stretch.LastStall, a.stalls
	if a.stalls = stretch.StallsSurvived; stall == nil || a.stalls <= told {
		return nil
	}
	return []event{{corev1.EventTypeNormal, "StallSurvived", "", fmt.Sprintf(
		"The leader of %s could not renew for %s, until %s, and kept leading. That is longer than its original renew deadline.",
		s.Guard.Spec.TargetRef, stall.Length.Duration, timestamp(stall.Ended))}}
}

// passing reports whether a condition is on its way to another state by itself.
func passing(condition metav1.Condition) bool {
	return condition.Status == metav1.ConditionUnknown ||
		slices.Contains([]string{v1alpha1.StretchedWaiting, v1alpha1.StretchedInProgress, v1alpha1.ElectionElecting}, condition.Reason)
}

func troubling(condition metav1.Condition, findings []v1alpha1.Finding) bool {
	if finding, found := findingBehind(condition, findings); found {
		return finding.Severity != v1alpha1.SeverityInfo
	}
	return condition.Status == metav1.ConditionFalse && condition.Reason != v1alpha1.StretchedNotNeeded
}

// findingBehind returns the finding whose message a condition repeats.
func findingBehind(condition metav1.Condition, findings []v1alpha1.Finding) (v1alpha1.Finding, bool) {
	i := slices.IndexFunc(findings, func(f v1alpha1.Finding) bool { return f.Message == condition.Message })
	if i < 0 {
		return v1alpha1.Finding{}, false
	}
	return findings[i], true
}

// toldOtherwise reports whether the Event of a finding, a new leader, an action or a failure says what a condition would.
func toldOtherwise(condition metav1.Condition, status *v1alpha1.LeaseGuardStatus, failures []act.Failure, events []event) bool {
	switch condition.Reason {
	case v1alpha1.ElectionHeld:
		return slices.ContainsFunc(events, func(e event) bool { return e.reason == "LeaderChanged" })
	case v1alpha1.StretchedRolledBack:
		return len(status.Actions) > 0 && status.Actions[len(status.Actions)-1].Type == v1alpha1.ActionStretchRolledBack
	case v1alpha1.StretchedBlocked:
		return slices.ContainsFunc(failures, func(f act.Failure) bool { return quotes(condition, f.Err) })
	}
	finding, found := findingBehind(condition, status.Findings)
	return found && finding.Severity != v1alpha1.SeverityInfo
}

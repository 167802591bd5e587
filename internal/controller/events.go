package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/rules"
)

// announceOutcome reports what was done, and each failure once.
func (r *reconciler) announceOutcome(ctx context.Context, guard *v1alpha1.LeaseGuard, outcome act.Outcome) {
	for _, action := range outcome.Actions {
		r.Metrics.Acted(guard, action.Type)
		r.announce(ctx, guard, corev1.EventTypeNormal, string(action.Type), action.Object, action.Object+": "+action.Message)
	}
	for _, failure := range outcome.Failures {
		if failure.New {
			r.announce(ctx, guard, corev1.EventTypeWarning, "ActionFailed", "", "Will try again: "+failure.Err.Error())
		}
	}
}

// announceChanges follows a status write, so that each change is announced once.
func (r *reconciler) announceChanges(ctx context.Context, guard *v1alpha1.LeaseGuard, report rules.Report, status *v1alpha1.LeaseGuardStatus) {
	stored := &guard.Status
	for _, loss := range report.Ledger.NewLosses {
		r.Metrics.Lost(guard, loss.Cause)
		r.announce(ctx, guard, corev1.EventTypeWarning, "LeadershipLost", loss.Lock,
			fmt.Sprintf("Pod %s lost %s: %s. %s", loss.Pod, loss.Lock, loss.Cause, strings.Join(loss.Evidence, " ")))
	}
	for _, term := range report.Ledger.NewTerms {
		if len(stored.Terms) > 0 {
			r.announce(ctx, guard, corev1.EventTypeNormal, "LeaderChanged", term.Lock, fmt.Sprintf("%s is now held by %s.", term.Lock, term.Holder))
		}
	}
	for _, finding := range status.Findings {
		known := slices.ContainsFunc(stored.Findings, func(f v1alpha1.Finding) bool {
			return f.Reason == finding.Reason && f.Severity != v1alpha1.SeverityInfo
		})
		if !known && finding.Severity != v1alpha1.SeverityInfo {
			r.announce(ctx, guard, corev1.EventTypeWarning, string(finding.Reason), "", finding.Message)
		}
	}
	for _, condition := range status.Conditions {
		// A new guard that finds all well has nothing to announce.
		before := meta.FindStatusCondition(stored.Conditions, condition.Type)
		if before == nil && !troubling(condition) || before != nil && before.Status == condition.Status && before.Reason == condition.Reason {
			continue
		}
		kind := corev1.EventTypeNormal
		if troubling(condition) {
			kind = corev1.EventTypeWarning
		}
		r.announce(ctx, guard, kind, condition.Type, "", fmt.Sprintf("%s (%s): %s", condition.Status, condition.Reason, condition.Message))
	}
}

func troubling(condition metav1.Condition) bool {
	ordinary := []string{v1alpha1.StretchedNotNeeded, v1alpha1.StretchedInProgress, v1alpha1.ElectionElecting}
	return condition.Status == metav1.ConditionFalse && !slices.Contains(ordinary, condition.Reason)
}

// announce emits an Event on the guard, and logs the same. The recorder merges Events that differ
// only in their note, so it is told what each is about, as Kind/namespace/name.
func (r *reconciler) announce(ctx context.Context, guard *v1alpha1.LeaseGuard, kind, reason, about, note string) {
	var related runtime.Object
	if parts := strings.SplitN(about, "/", 3); len(parts) == 3 {
		related = &corev1.ObjectReference{Kind: parts[0], Namespace: parts[1], Name: parts[2]}
	}
	note = safetext.Line(note, v1alpha1.MaxMessage)
	r.events.Eventf(guard, related, kind, reason, "Guard", "%s", note)
	logr.FromContextOrDiscard(ctx).Info(note, "reason", reason)
}

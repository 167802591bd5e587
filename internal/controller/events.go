package controller

import (
	"context"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// event is a Kubernetes Event to be sent. The recorder merges Events that differ
// only in their note, so about says what each is about, as Kind/namespace/name.
type event struct{ kind, reason, about, note string }

// announceOutcome reports each action on the guard and on its workload, and each failure once.
func (r *reconciler) announceOutcome(ctx context.Context, s *snapshot.Snapshot, told *announced, outcome act.Outcome) {
	for _, action := range outcome.Actions {
		r.Metrics.Acted(s.Guard, action.Type)
		e := event{corev1.EventTypeNormal, string(action.Type), action.Object, action.Object + ": " + action.Message}
		if action.Type == v1alpha1.ActionStretchRolledBack {
			e.kind = corev1.EventTypeWarning
		}
		r.announce(ctx, s.Guard, e)
		e.note = "LeaseGuard " + s.Guard.Name + " acted on " + e.note
		r.send(referenceTo(s.Workload), e)
	}
	for _, failure := range outcome.Failures {
		if failure.New && !told.mentions(failure.Err) {
			r.announce(ctx, s.Guard, event{corev1.EventTypeWarning, "ActionFailed", "", "An action failed, and LeaseGuard will try it again: " + failure.Err.Error()})
		}
	}
}

// announce sends Events on the guard, and logs the same.
func (r *reconciler) announce(ctx context.Context, guard *v1alpha1.LeaseGuard, events ...event) {
	for _, e := range events {
		logr.FromContextOrDiscard(ctx).Info(safetext.Line(e.note, v1alpha1.MaxMessage), "reason", e.reason)
		r.send(guard, e)
	}
}

func (r *reconciler) send(regarding runtime.Object, e event) {
	var related runtime.Object
	if parts := strings.SplitN(e.about, "/", 3); len(parts) == 3 {
		related = &corev1.ObjectReference{Kind: parts[0], Namespace: parts[1], Name: parts[2]}
	}
	r.events.Eventf(regarding, related, e.kind, e.reason, "Guard", "%s", safetext.Line(e.note, v1alpha1.MaxMessage))
}

func referenceTo(w *workload.Workload) *corev1.ObjectReference {
	version := "apps/v1"
	if w.Ref.Kind == v1alpha1.KindPod {
		version = "v1"
	}
	return &corev1.ObjectReference{
		APIVersion: version, Kind: string(w.Ref.Kind), Namespace: w.Namespace, Name: w.Ref.Name, UID: w.UID, ResourceVersion: w.ResourceVersion,
	}
}

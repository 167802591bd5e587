package diagnose

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// LeaderElected says whether every lock has a live holder, or rightly needs none.
func (d *Diagnosis) LeaderElected(s *snapshot.Snapshot) metav1.Condition {
	condition := func(status metav1.ConditionStatus, reason, message string) metav1.Condition {
		return metav1.Condition{Type: v1alpha1.ConditionLeaderElected, Status: status, Reason: reason, Message: message}
	}
	in := func(state snapshot.State) *snapshot.Election {
		if i := slices.IndexFunc(s.Elections, func(e *snapshot.Election) bool { return e.ConfirmedState(s.Clock.Now) == state }); i >= 0 {
			return s.Elections[i]
		}
		return nil
	}
	vacant, undecided, led := in(snapshot.Vacant), in(snapshot.Undecided), in(snapshot.Led)
	stored := meta.FindStatusCondition(s.Guard.Status.Conditions, v1alpha1.ConditionLeaderElected)
	switch silent := in(snapshot.Silent); {
	case d.Misnamed != nil:
		return condition(metav1.ConditionUnknown, v1alpha1.ElectionNotObserved, "The guard names a lock that its target does not use. See the Ready condition.")
	case d.vacancy != nil && (vacant != nil || d.vacancy.Severity == v1alpha1.SeverityCritical):
		return condition(metav1.ConditionFalse, string(d.vacancy.Reason), d.vacancy.Message)
	case vacant != nil && mayRunOn(s, vacant):
		return condition(metav1.ConditionFalse, v1alpha1.ElectionElecting, fmt.Sprintf("%s is no longer renewed, and the pod of its holder, %s, is gone. "+
			"No kubelet has reported that it stopped, so it may run on until its renew deadline.", vacant.Key, snapshot.HolderText(vacant.Holder())))
	case vacant != nil && len(s.Candidates(vacant)) == 0 && !awaitsPod(s, vacant):
		return condition(metav1.ConditionFalse, v1alpha1.ElectionNoCandidates,
			fmt.Sprintf("%s has no live holder, and no pod of %s is running.", vacant.Key, s.Workload.Ref))
	case vacant != nil:
		return condition(metav1.ConditionFalse, v1alpha1.ElectionElecting, fmt.Sprintf("%s has no working holder, and no pod has taken it yet.", vacant.Key))
	case silent != nil:
		return condition(metav1.ConditionFalse, string(v1alpha1.ReasonLeaderSilent), fmt.Sprintf("%s has not renewed %s since %s, which is longer than its own renew deadline. "+
			"It may run on, and no standby can take over before about %s.", holderOf(silent), silent.Key, timestamp(vacantSince(s, silent)), timestamp(silent.History.Expiry(silent.Lock))))
	case undecided != nil && stored != nil && stored.Status != metav1.ConditionUnknown && s.StoredTerm(undecided) != nil:
		// LeaseGuard has just started or come through an outage, and nothing has changed since it last looked.
		return *stored
	case undecided != nil:
		return condition(metav1.ConditionUnknown, v1alpha1.ElectionNotObserved, fmt.Sprintf("Waiting for %s to be renewed or to expire.", undecided.Key))
	case s.Unguarded.Any():
		return condition(metav1.ConditionUnknown, v1alpha1.ElectionNotObserved, fmt.Sprintf(
			"No lock that LeaseGuard watches lacks a leader, but %s has others that it does not watch.", s.Workload.Ref))
	case led == nil:
		return condition(metav1.ConditionTrue, v1alpha1.ElectionNoLeaderNeeded, fmt.Sprintf("%s is scaled to zero or runs no election.", s.Workload.Ref))
	case len(s.Elections) > 1:
		return condition(metav1.ConditionTrue, v1alpha1.ElectionHeld, "Every lock has a live holder.")
	}
	return condition(metav1.ConditionTrue, v1alpha1.ElectionHeld, fmt.Sprintf("%s is held by %s.", led.Key, snapshot.HolderText(led.Holder())))
}

// mayRunOn reports whether the holder of a lock that has not expired lost its pod while it ran, as by a force delete.
func mayRunOn(s *snapshot.Snapshot, e *snapshot.Election) bool {
	holder := e.ExitEvidence.Holder
	return holder.LastSeen != nil && holder.Pod == nil && holder.Fate().Standing != lock.Dead &&
		snapshot.RecordState(e.Lock, e.History, s.Clock.Now) != snapshot.Vacant
}

// awaitsPod reports whether a first candidate is still on its way, as at a first start or in a Recreate rollout.
func awaitsPod(s *snapshot.Snapshot, e *snapshot.Election) bool {
	pods := s.ActivePods()
	if len(pods) == 0 {
		const creationTime = 5 * time.Second
		return !s.Clock.ElapsedOrRequeue(e.History.Changed, creationTime)
	}
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return len(workload.Runs(pod, e.Container)) == 0 && !s.Clock.ElapsedOrRequeue(pod.CreationTimestamp.Time, startupTime)
	})
}

// repeated is how many losses make an election unstable.
const repeated = 2

// ElectionStable says whether leadership was lost repeatedly within the window.
func (d *Diagnosis) ElectionStable(s *snapshot.Snapshot) metav1.Condition {
	window := shortDuration(s.Guard.Spec.StabilityWindowOrDefault())
	if len(d.recent) < repeated {
		return metav1.Condition{
			Type: v1alpha1.ConditionElectionStable, Status: metav1.ConditionTrue, Reason: v1alpha1.ElectionStable,
			Message: fmt.Sprintf("Leadership was not lost repeatedly in the last %s.", window),
		}
	}
	// The commonest cause speaks for them all, and the latest breaks a tie.
	counts, commonest := map[v1alpha1.FindingReason]int{}, v1alpha1.FindingReason("")
	for _, loss := range d.recent {
		reason := reasonOf(loss)
		if counts[reason]++; counts[reason] >= counts[commonest] {
			commonest = reason
		}
	}
	message := fmt.Sprintf("Leadership was lost %d times in the last %s; status.losses has the cause of each.", len(d.recent), window)
	if d.moreLosses {
		message = fmt.Sprintf("Leadership was lost more than %d times in the last %s; `kubectl leaseguard history` counts them all.", len(d.recent), window)
	}
	return metav1.Condition{Type: v1alpha1.ConditionElectionStable, Status: metav1.ConditionFalse, Reason: string(commonest), Message: message}
}

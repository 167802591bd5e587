package diagnose

import (
	"fmt"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// unguarded reports the locks that the target's profiles expect and LeaseGuard does not watch.
func unguarded(s *snapshot.Snapshot) (findings []v1alpha1.Finding) {
	for _, match := range s.Unguarded.NotFound {
		findings = append(findings, lockNotFound(s, match)...)
	}
	if over := s.Unguarded.OverLimit; over > 0 {
		findings = append(findings, v1alpha1.Finding{
			Reason: v1alpha1.ReasonTooManyLocks, Severity: v1alpha1.SeverityWarning,
			Message:  fmt.Sprintf("%s has %d locks, and a guard watches at most %d.", s.Workload.Ref, len(s.Elections)+over, v1alpha1.MaxLocks),
			Evidence: []string{"status.locks lists those that are watched. The others are neither reported on nor released, and run out as they would without LeaseGuard."},
			Remedy: v1alpha1.Remedy{
				Summary: "Lower the number of locks, as with `buckets` in the leader election ConfigMap of Knative or Tekton. Or name those that matter most in spec.locks.",
				Command: "kubectl get leases -n " + s.Workload.Namespace,
			},
		})
	}
	return findings
}

// lockNotFound first gives a new candidate the time to wait out its predecessor's lease.
func lockNotFound(s *snapshot.Snapshot, match profile.Match) []v1alpha1.Finding {
	e := &snapshot.Election{Container: match.Container}
	candidates := s.Candidates(e)
	// Timings that cannot be read are zero.
	timings, _ := s.Timings(match.Container)
	if len(candidates) == 0 || !s.Clock.ElapsedOrRequeue(candidates[0].Started, timings.Lease+electionSlack) || mayBeStarting(s, e) {
		return nil
	}
	pod := candidates[0].Pod
	return one(v1alpha1.Finding{
		Reason: v1alpha1.ReasonLockNotFound, Severity: v1alpha1.SeverityWarning, Message: s.LockNotFound(match),
		Evidence: []string{fmt.Sprintf("Profile %s expects an election in that container, which has run in pod %s since %s. LeaseGuard does not guard it.",
			match.Name, pod.Name, timestamp(candidates[0].Started))},
		Remedy: v1alpha1.Remedy{
			Summary: "Its log names the lock, or says why it cannot take it. If it leads, list all of the workload's locks in spec.locks, each with its container.",
			Command: fmt.Sprintf("kubectl logs -n %s %s -c %s | grep -i -m5 -e leader -e lease", pod.Namespace, pod.Name, match.Container),
		},
	})
}

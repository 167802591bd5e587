package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// deploymentPod matches the two generated parts at the end of the name of a Deployment's pod.
var deploymentPod = regexp.MustCompile(`-[4-9bcdf]{7,10}-[bcdfghjklmnpqrstvwxz24-9]{5}$`)

// foreignHolder reports a live holder that is not one of the target's pods.
func foreignHolder(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	if e.State != snapshot.Led || e.HolderPod != nil {
		return nil
	}
	id := lock.ParseIdentity(e.Holder())
	if term := s.StoredTerm(e); len(id.Pods(s.Pods)) > 0 || term != nil && term.PodUID != "" {
		return nil
	}
	var evidence string
	switch {
	case e.Shape == lock.ForLife || len(id.Pods(s.Selected)) > 0:
		evidence = "The holder is a pod of another workload."
	case len(s.Pods) == 0:
		evidence = "The lock is renewed although the target has no pods."
	case slices.ContainsFunc(s.Guard.Status.Terms, func(t v1alpha1.Term) bool {
		return t.Lock == e.String() && t.PodUID != "" && strings.Contains(t.Holder, t.Pod)
	}):
		evidence = "The target's own leaders are named after its pods, and this one is not."
	case id.Unique && !s.Workload.Template.Spec.HostNetwork, deploymentPod.MatchString(id.Host):
		evidence = "The identity begins with a hostname that none of the target's pods has."
	default:
		// The identity is in a format of the controller's own, and may well be the target's.
		return nil
	}
	return one(v1alpha1.Finding{
		Reason: v1alpha1.ReasonForeignHolder, Severity: v1alpha1.SeverityWarning, Evidence: []string{evidence},
		Message: fmt.Sprintf("%s is held by %s, which is not a pod of %s.", e.Key, snapshot.HolderText(e.Holder()), s.Workload.Ref),
		Remedy: v1alpha1.Remedy{
			Summary: "Find the other install. Remove it if it is a leftover; if both should run, give one another election ID. " +
				"Do not delete the lock: that gives two leaders.",
			Command: findPod(id.Host),
		},
	})
}

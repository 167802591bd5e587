package diagnose

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

func missingNamespace(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	if s.Evidence.Namespaces[e.Namespace] != snapshot.NamespaceMissing {
		return nil
	}
	return one(v1alpha1.Finding{
		Reason: v1alpha1.ReasonNamespaceMissing, Severity: v1alpha1.SeverityCritical,
		Message:  fmt.Sprintf("%s cannot be created, because namespace %s does not exist.", e.Key, e.Namespace),
		Evidence: []string{"The API server has no namespace " + e.Namespace + "."},
		Remedy: v1alpha1.Remedy{
			Summary: fmt.Sprintf("Create the namespace, or set the controller's election namespace to %s.", s.Workload.Namespace),
			Command: "kubectl create namespace " + e.Namespace,
		},
	})
}

func platformDenied(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	finding := v1alpha1.Finding{
		Reason: v1alpha1.ReasonPlatformDenied, Severity: v1alpha1.SeverityCritical,
		Message: fmt.Sprintf("The cluster refuses %s, and no Role can change that.", e.Key),
		Remedy:  v1alpha1.Remedy{Summary: fmt.Sprintf("Set the controller's election namespace to one that it may use, such as %s.", s.Workload.Namespace)},
	}
	switch refusal, quota := s.Evidence.Access[e.Key].Refusal, s.Evidence.FullQuotas[e.Key]; {
	case e.State == snapshot.Led:
		return nil
	case refusal != "":
		finding.Evidence = []string{"SubjectAccessReview: " + safetext.Line(refusal, 300)}
	case s.Evidence.Namespaces[e.Namespace] == snapshot.NamespaceTerminating:
		finding.Evidence = []string{fmt.Sprintf("Namespace %s is being deleted.", e.Namespace)}
	case quota != nil:
		finding.Evidence = []string{fmt.Sprintf("ResourceQuota %s allows %d of %s, and %d exist.", quota.Name, quota.Hard, quota.Resource, quota.Used)}
		finding.Remedy = v1alpha1.Remedy{
			Summary: "Make room in the quota for the lock.",
			Command: fmt.Sprintf(`kubectl patch resourcequota -n %s %s --type merge -p '{"spec":{"hard":{%q:"%d"}}}'`,
				e.Namespace, quota.Name, quota.Resource, quota.Used+1),
		}
	default:
		return nil
	}
	return one(finding)
}

func forbidden(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	access := s.Evidence.Access[e.Key]
	// Without create, a lock that already exists still works.
	blocks := slices.ContainsFunc(access.Missing, func(verb string) bool { return verb != "create" || e.Shape != lock.Expiring })
	if !blocks || e.State == snapshot.Led || s.Evidence.Pending && s.MayBeMisnamed(e) || snapshot.HasOwnCredentials(&s.Workload.Template.Spec) ||
		access.Refusal != "" || s.Evidence.Namespaces[e.Namespace] != snapshot.NamespaceActive {
		return nil
	}
	account, verbs := accountOf(s), strings.Join(access.Missing, ", ")
	remedy := roleRemedy(account, e.Key, access.Missing)
	remedy.Summary += " A running pod picks this up without a restart."
	return one(v1alpha1.Finding{
		Reason: v1alpha1.ReasonForbidden, Severity: v1alpha1.SeverityCritical, Remedy: remedy,
		Message:  fmt.Sprintf("ServiceAccount %s/%s may not %s %s.", account.Namespace, account.Name, verbs, e.Key),
		Evidence: []string{"SubjectAccessReviews for the account and its groups: not allowed to " + verbs + "."},
	})
}

// tokenless returns the pods whose token died with their ServiceAccount.
func tokenless(s *snapshot.Snapshot) []*corev1.Pod {
	account := s.Evidence.Account
	return slices.DeleteFunc(s.ActivePods(), func(pod *corev1.Pod) bool {
		return account == nil || !account.Invalidates(pod, s.Clock.Now) || !account.Missing &&
			// A pod that has won an election since has a new token.
			slices.ContainsFunc(s.Guard.Status.Terms, func(term v1alpha1.Term) bool {
				return term.PodUID == pod.UID && term.Since.After(account.Created.Add(electionSlack))
			})
	})
}

// exitedOn401 reports whether a candidate's log ends in that error, which leaves nothing to wait for.
func exitedOn401(s *snapshot.Snapshot, e *snapshot.Election) bool {
	return slices.ContainsFunc(s.RecentExits(e), func(exit snapshot.Process) bool {
		failure, decided := s.Evidence.Logs[exit.ID()].Cause()
		return decided && failure.Reason == v1alpha1.ReasonUnauthorized
	})
}

func unauthorized(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	pods := tokenless(s)
	// The kubelet may have replaced the token already, so an old pod matters only once an election is overdue.
	if len(pods) == 0 || e.State != snapshot.Vacant || e.Shape == lock.ForLife || !overdue(s, e) && !exitedOn401(s, e) {
		return nil
	}
	account := accountOf(s)
	finding := v1alpha1.Finding{
		Reason: v1alpha1.ReasonUnauthorized, Severity: v1alpha1.SeverityCritical,
		Message: fmt.Sprintf("ServiceAccount %s/%s is younger than pod %s, whose token died with the earlier account.", account.Namespace, account.Name, pods[0].Name),
		Evidence: []string{fmt.Sprintf("The pod was created at %s, and the account at %s.",
			timestamp(pods[0].CreationTimestamp.Time), timestamp(s.Evidence.Account.Created))},
		Remedy: v1alpha1.Remedy{Summary: "Replace the pods, so that they get new tokens.", Command: deletePods(pods...)},
	}
	if s.Evidence.Account.Missing {
		finding.Message = fmt.Sprintf("ServiceAccount %s/%s does not exist, so its pods' tokens are void.", account.Namespace, account.Name)
		finding.Evidence = []string{"The API server has no such ServiceAccount."}
		finding.Remedy = v1alpha1.Remedy{
			Summary: "Create the account again, and replace the pods so that they get new tokens.",
			Command: fmt.Sprintf("kubectl create serviceaccount -n %s %s && %s", account.Namespace, account.Name, deletePods(pods...)),
		}
	}
	return one(finding)
}

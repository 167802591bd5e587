package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/lock"
)

// fromFailure turns a failure that still stands into a finding. It is Critical where every replica would fail alike.
func fromFailure(f electionlog.Failure) v1alpha1.Finding {
	finding := v1alpha1.Finding{Reason: f.Reason, Severity: v1alpha1.SeverityCritical, Evidence: []string{quoteFailure(f)}}
	subject := loggedLock(f)
	switch f.Reason {
	case v1alpha1.ReasonAPITimeout:
		finding.Severity = v1alpha1.SeverityWarning
		finding.Message = fmt.Sprintf("Calls on %s time out, or the API server is too busy to answer them.", subject)
		finding.Remedy = v1alpha1.Remedy{
			Summary: "Check the API server and etcd at that time, and whether controllers on other nodes stalled too; if none did, check " +
				"this pod's node, network and CPU limit. If stalls recur, lengthen the lease and the renew deadline, or let a LeaseGuard do it.",
			Command: showAPIHealth,
		}
	case v1alpha1.ReasonAPIUnreachable:
		finding.Severity = v1alpha1.SeverityWarning
		finding.Message = fmt.Sprintf("Calls on %s do not reach the API server.", subject)
		finding.Remedy = v1alpha1.Remedy{
			Summary: "Check whether the API server was restarting. If not, check the way to it from this pod: " +
				"NetworkPolicies, DNS, a proxy or mesh sidecar, and the certificates that the pod trusts.",
			Command: "kubectl get endpointslices -n default -l kubernetes.io/service-name=kubernetes",
		}
	case v1alpha1.ReasonForbidden:
		finding.Message, finding.Remedy = describeDenial(f), denialRemedy(f.Denial)
	case v1alpha1.ReasonPlatformDenied:
		finding.Message = fmt.Sprintf("The cluster refuses calls on %s, and no Role can change that.", subject)
		finding.Remedy.Summary = "If the namespace is managed or being deleted, set the controller's election namespace to its own. " +
			"If a quota or an admission policy refuses, make room for the lock or exempt it."
		if f.Webhook != "" {
			finding.Message = fmt.Sprintf("Admission webhook %s refuses writes to %s, and no Role can change that.", f.Webhook, subject)
			finding.Remedy.Command = showWebhooks
		}
	case v1alpha1.ReasonUnauthorized:
		finding.Message = fmt.Sprintf("The API server does not accept the credentials of calls on %s.", subject)
		finding.Remedy.Summary = "Delete the pod, so that its replacement gets a new token: a token dies with its ServiceAccount, " +
			"even if that is created again. If it recurs, check that the pod mounts a token and that the client reloads it."
	case v1alpha1.ReasonClientThrottled:
		finding.Severity = v1alpha1.SeverityWarning
		finding.Message = fmt.Sprintf("The controller's own rate limiter holds back its calls on %s.", subject)
		finding.Remedy.Summary = "Raise the controller's client QPS and burst (often --kube-api-qps and --kube-api-burst), " +
			"or lower its concurrency. The lasting fix is a separate client for the election."
	case v1alpha1.ReasonWebhookInterference:
		finding.Severity = v1alpha1.SeverityWarning
		finding.Message = fmt.Sprintf("Admission webhook %s intercepts writes to %s, and is failing or slow.", cmp.Or(f.Webhook, "(unnamed)"), subject)
		finding.Remedy = v1alpha1.Remedy{
			Summary: "Take leases.coordination.k8s.io out of the webhook's rules, or skip them with a matchCondition, and repair the webhook's service.",
			Command: showWebhooks,
		}
	case v1alpha1.ReasonNamespaceMissing:
		finding.Message = fmt.Sprintf("The namespace of %s does not exist, or none is set.", subject)
		finding.Remedy.Summary = "Set the controller's election namespace to the one that it runs in, or create the namespace that it names."
	case v1alpha1.ReasonInvalidTimings:
		finding.Message = "The election's timings are invalid, so it cannot start."
		finding.Remedy.Summary = "Make the lease longer than the renew deadline plus the retry period, and the renew deadline " +
			"more than 1.2 times the retry period: for example 60s, 40s and 2s."
	case v1alpha1.ReasonOrphanedLock:
		finding.Message = "The leader-for-life lock has no pod that could give it up, so candidates wait for ever."
		finding.Remedy = v1alpha1.Remedy{
			Summary: "Make sure that no pod of the controller is leading, then delete the lock's ConfigMap: a leader never looks " +
				"at its lock again, so deleting a live one gives two leaders. A LeaseGuard deletes it once there is proof.",
			Command: showConfigMapOwners,
		}
	case v1alpha1.ReasonHolderUnverifiable:
		finding.Severity = v1alpha1.SeverityWarning
		finding.Message = "The holder of the leader-for-life lock may be dead, but nothing proves it."
		finding.Remedy = v1alpha1.Remedy{
			Summary: "Look at the lock's owner. Proof is a pod that has Succeeded or Failed, or a node that is off and has the " +
				"node.kubernetes.io/out-of-service taint. Until then, leave the lock alone.",
			Command: showConfigMapOwners,
		}
	default:
		finding.Message = fmt.Sprintf("Calls on %s fail.", subject)
	}
	return finding
}

const (
	showAPIHealth       = "kubectl get --raw '/readyz?verbose'"
	showWebhooks        = "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o 'custom-columns=KIND:.kind,NAME:.metadata.name,WEBHOOKS:.webhooks[*].name'"
	showConfigMapOwners = "kubectl get configmaps -A -o 'custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,OWNER:.metadata.ownerReferences[*].name'"
)

func loggedLock(f electionlog.Failure) string {
	if f.Lock == "" {
		return "the lock"
	}
	return "lock " + f.Lock
}

func showLease(f electionlog.Failure) string {
	namespace, name, known := strings.Cut(f.Lock, "/")
	if !known {
		return "kubectl get leases -A"
	}
	return fmt.Sprintf("kubectl get lease -n %s %s -o yaml", namespace, name)
}

func describeDenial(f electionlog.Failure) string {
	if len(f.Denial.Verbs) == 0 {
		return fmt.Sprintf("RBAC refuses calls on %s.", loggedLock(f))
	}
	return fmt.Sprintf("RBAC does not let %s %s %s.", f.Denial.User, strings.Join(f.Denial.Verbs, " or "), loggedLock(f))
}

var lockKindOfResource = map[string]v1alpha1.LockKind{"leases": v1alpha1.KindLease, "configmaps": v1alpha1.KindConfigMap}

func denialRemedy(denial electionlog.Denial) v1alpha1.Remedy {
	// An elector stops at its first refusal, so the log cannot show which of the later verbs it has.
	verbs := slices.Compact(slices.Sorted(slices.Values(slices.Concat(electionVerbs, denial.Verbs))))
	key := lock.Key{Kind: lockKindOfResource[denial.Resource], Namespace: denial.Namespace, Name: denial.Name}
	if key.Name == "" && slices.Equal(denial.Verbs, []string{"create"}) {
		// A refused create names no object, and a rule for it needs none: the name only labels the Role.
		verbs, key.Name = denial.Verbs, "lock"
	}
	namespace, name, isAccount := denial.ServiceAccount()
	if !isAccount || key.Kind == "" || key.Namespace == "" || key.Name == "" {
		return v1alpha1.Remedy{Summary: "Give the controller's account get, create and update on the lock, with a Role and a RoleBinding in the lock's namespace."}
	}
	remedy := roleRemedy(rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}, key, verbs)
	remedy.Summary = fmt.Sprintf("This Role lets ServiceAccount %s/%s %s its lock; no restart is needed. "+
		"Its names come from the log: check them before you apply it.", namespace, name, strings.Join(verbs, ", "))
	return remedy
}

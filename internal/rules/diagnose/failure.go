package diagnose

import (
	"fmt"
	"strings"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
)

// fromFailure turns a failure into a finding. It is Critical where every replica would fail alike.
// A log tells of the past, so the message does too.
func fromFailure(f electionlog.Failure) v1alpha1.Finding {
	finding := v1alpha1.Finding{Reason: f.Reason, Severity: v1alpha1.SeverityCritical, Evidence: []string{quoteFailure(f)}}
	subject := loggedLock(f)
	switch f.Reason {
	case v1alpha1.ReasonAPITimeout:
		finding.Severity = v1alpha1.SeverityWarning
		finding.Message, finding.Remedy = timedOut(f)
	case v1alpha1.ReasonAPIUnreachable:
		finding.Severity = v1alpha1.SeverityWarning
		finding.Message, finding.Remedy = unreachable(f)
	case v1alpha1.ReasonForbidden:
		finding.Message, finding.Remedy = describeDenial(f), denialRemedy(f.Denial)
	case v1alpha1.ReasonPlatformDenied:
		finding.Message, finding.Remedy = refusedByPolicy(f)
	case v1alpha1.ReasonUnauthorized:
		finding.Message = fmt.Sprintf("The API server rejected the credentials of requests for %s.", subject)
		finding.Remedy.Summary = replaceToken + " If it uses a kubeconfig, check whether the client certificate or token in that has expired."
		if f.Detail == electionlog.ClientCertificate {
			finding.Message = fmt.Sprintf("The API server rejected the client certificate of requests for %s.", subject)
			finding.Remedy.Summary = renewKubeconfig
		}
	case v1alpha1.ReasonClientThrottled:
		finding.Severity = v1alpha1.SeverityWarning
		finding.Message = fmt.Sprintf("The controller's own client-side rate limiter held back its requests for %s.", subject)
		finding.Remedy.Summary = "Raise the controller's client QPS and burst (often --kube-api-qps and --kube-api-burst), " +
			"or lower its concurrency. The lasting fix is a separate client for leader election."
	case v1alpha1.ReasonWebhookInterference:
		finding.Severity = v1alpha1.SeverityWarning
		finding.Message = fmt.Sprintf("%s intercepts writes to %s, and it failed or was too slow.", loggedWebhook(f), subject)
		finding.Remedy = v1alpha1.Remedy{
			Summary: "Repair the webhook's Service. To keep it from blocking elections, take leases.coordination.k8s.io out of its rules, or skip them with a matchCondition.",
			Command: showWebhooks,
		}
	case v1alpha1.ReasonNamespaceMissing:
		finding.Message = fmt.Sprintf("The namespace of %s does not exist, or none is set.", subject)
		finding.Remedy.Summary = "Set the controller's leader election namespace to the one that it runs in, or create the namespace that it names."
	case v1alpha1.ReasonInvalidTimings:
		finding.Message = "The lease duration, renew deadline and retry period are not a valid combination, so leader election cannot start."
		finding.Remedy.Summary = "Make the lease duration longer than the renew deadline plus the retry period, and the renew deadline " +
			"more than 1.2 times the retry period: for example 60s, 40s and 2s."
	case v1alpha1.ReasonInvalidLock:
		finding.Message, finding.Remedy = invalidLock(f)
	case v1alpha1.ReasonLockContended:
		finding.Severity = v1alpha1.SeverityWarning
		finding.Message = fmt.Sprintf("Updates of %s kept failing with a conflict, which means that something else wrote it in between.", subject)
		finding.Remedy = v1alpha1.Remedy{
			Summary: "Find the other writer in the lock's managedFields or in the audit log. Look for two replicas or installs with the same " +
				"holder identity, two electors in one process, or a GitOps tool that applies the lock. Do not delete the lock: that can give two leaders.",
			Command: showLockWriters(f),
		}
	case v1alpha1.ReasonDatastoreFull:
		finding.Message = fmt.Sprintf("The cluster's datastore (etcd, or its substitute) had no space left, so it refused writes to %s.", subject)
		finding.Remedy.Summary = "This affects every write in the cluster; restarting the controller will not help. If the disk is full, free or add space. " +
			"If etcd is at its quota (etcdctl alarm list shows NOSPACE), take a snapshot, compact and defragment it or raise --quota-backend-bytes, " +
			"and then run etcdctl alarm disarm. On a managed cluster, ask the provider."
	case v1alpha1.ReasonBootstrapTokenExpired:
		finding.Severity = v1alpha1.SeverityWarning
		finding.Message = "kubeadm could not join the node, because the cluster-info ConfigMap has no signature for its bootstrap token. " +
			"The token has expired, is mistyped, or has not been signed by kube-controller-manager."
		finding.Remedy = v1alpha1.Remedy{
			Summary: "On a control plane node, list the tokens. If this one is missing, make another with kubeadm token create --print-join-command; " +
				"with Cluster API, raise --bootstrap-token-ttl and replace the Machine. If it is listed, check that kube-controller-manager has a leader.",
			Command: "kubeadm token list",
		}
	case v1alpha1.ReasonOrphanedLock:
		finding.Message = "The leader-for-life lock, a ConfigMap, was not owned by a running pod. No replica can lead until that ConfigMap is gone."
		finding.Remedy = v1alpha1.Remedy{Summary: freeLockForLife, Command: showConfigMapOwners}
	case v1alpha1.ReasonHolderUnverifiable:
		finding.Severity = v1alpha1.SeverityWarning
		finding.Message = "The owner of the leader-for-life lock, a ConfigMap, may have stopped, but the log cannot show that."
		finding.Remedy = v1alpha1.Remedy{
			Summary: "Look at the ConfigMap's owner. Leave the ConfigMap alone unless that pod has Succeeded or Failed, " +
				"or its node is powered off and has the node.kubernetes.io/out-of-service taint.",
			Command: showConfigMapOwners,
		}
	default:
		finding.Message = fmt.Sprintf("Requests for %s failed.", subject)
	}
	return finding
}

func timedOut(f electionlog.Failure) (string, v1alpha1.Remedy) {
	message := fmt.Sprintf("Requests for %s timed out, or the API server was unable to serve them.", loggedLock(f))
	if f.Detail == electionlog.DeadlineSpent {
		message = fmt.Sprintf("The renew deadline of %s had passed before a request could be sent: an earlier request got no answer, "+
			"or the process was paused. The error names the rate limiter, but does not mean throttling.", loggedLock(f))
	}
	return message, v1alpha1.Remedy{
		Summary: "Check the API server and etcd at that time, and whether controllers on other nodes had timeouts too. If none did, check " +
			"this pod's node, network and CPU limit. If it happens again, raise the lease duration and the renew deadline, or let LeaseGuard do so.",
		Command: showAPIHealth,
	}
}

func unreachable(f electionlog.Failure) (string, v1alpha1.Remedy) {
	if strings.Contains(f.Line, "x509: ") {
		return fmt.Sprintf("Requests for %s were not sent, because the controller did not accept the API server's certificate.", loggedLock(f)),
			v1alpha1.Remedy{Summary: "The x509 error in the evidence says why. Check the certificate's expiry and names, the node's clock, " +
				"the CA that the controller trusts, and whether a proxy answers in the API server's place."}
	}
	return fmt.Sprintf("Requests for %s could not reach the API server.", loggedLock(f)), v1alpha1.Remedy{
		Summary: "Check whether the API server was restarting. If not, check the path to it from this pod: " +
			"NetworkPolicies, DNS, a proxy or mesh sidecar, and the certificates that the pod trusts.",
		Command: "kubectl get endpointslices -n default -l kubernetes.io/service-name=kubernetes",
	}
}

func refusedByPolicy(f electionlog.Failure) (string, v1alpha1.Remedy) {
	if f.Webhook != "" {
		return fmt.Sprintf("%s denied writes to %s. No Role can change that.", loggedWebhook(f), loggedLock(f)), v1alpha1.Remedy{
			Summary: "Exempt the lock from the webhook's policy. The evidence gives the webhook's reason.",
			Command: showWebhooks,
		}
	}
	return fmt.Sprintf("The cluster refused requests for %s for a reason that no Role can change.", loggedLock(f)), v1alpha1.Remedy{
		Summary: "If the namespace is managed by the provider or is being deleted, set the controller's leader election namespace to its own. " +
			"If a ResourceQuota or an admission policy refused, raise the quota or exempt the lock.",
	}
}

func invalidLock(f electionlog.Failure) (string, v1alpha1.Remedy) {
	switch f.Detail {
	case electionlog.LockName:
		// The name is left to the evidence: what can be read of an invalid one is some other lock's.
		return "The lock's name or namespace is not valid in Kubernetes, so the lock can never be created.", v1alpha1.Remedy{
			Summary: "Change the controller's leader election ID (often --leader-election-id) or namespace. A name may have only lower-case letters, " +
				"digits, '-' and '.', and must start and end with a letter or a digit. Check for a template value that came out empty.",
		}
	case electionlog.LockAPI:
		return fmt.Sprintf("The server does not have the API that the controller asked for %s.", loggedLock(f)), v1alpha1.Remedy{
			Summary: "Check that the controller talks to the right cluster, that its leader election namespace is set, and that its version " +
				"supports this Kubernetes version. Leases are served as coordination.k8s.io/v1 from Kubernetes 1.14, and as v1beta1 only before 1.22.",
			Command: "kubectl api-resources --api-group=coordination.k8s.io",
		}
	default:
		return "The controller is configured with a type or name of lock that cannot work, so leader election cannot start.", v1alpha1.Remedy{
			Summary: "Correct the setting that the evidence names. Current controllers accept only the type leases (often --leader-elect-resource-lock). " +
				"Stop any replica that still uses another type first: replicas with different locks both lead.",
		}
	}
}

const freeLockForLife = "Make sure that no pod of the controller is leading, and only then delete the ConfigMap. A leader never looks at its lock again, " +
	"so deleting a running leader's lock gives two leaders. A LeaseGuard in Enforce mode deletes it once the owner is known to have stopped."

const (
	showAPIHealth       = "kubectl get --raw '/readyz?verbose'"
	showWebhooks        = "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o 'custom-columns=KIND:.kind,NAME:.metadata.name,WEBHOOKS:.webhooks[*].name'"
	showConfigMapOwners = "kubectl get configmaps -A -o 'custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,OWNER:.metadata.ownerReferences[*].name'"
)

func loggedLock(f electionlog.Failure) string {
	if f.Lock == "" {
		return "the leader election lock"
	}
	return "lock " + f.Lock
}

func loggedWebhook(f electionlog.Failure) string {
	if f.Webhook == "" {
		return "An admission webhook"
	}
	return "Admission webhook " + f.Webhook
}

// showLockWriters takes the kind from the conflict's own words.
func showLockWriters(f electionlog.Failure) string {
	kind := "leases"
	for _, other := range []string{"configmaps", "endpoints"} {
		if strings.Contains(f.Line, "fulfilled on "+other) {
			kind = other
		}
	}
	if namespace, name, known := strings.Cut(f.Lock, "/"); known {
		return fmt.Sprintf("kubectl get %s -n %s %s -o yaml --show-managed-fields", kind, namespace, name)
	}
	return fmt.Sprintf("kubectl get %s -A -o 'custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,WRITERS:.metadata.managedFields[*].manager'", kind)
}

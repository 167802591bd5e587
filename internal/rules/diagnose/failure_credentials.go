package diagnose

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/lock"
)

const (
	replaceToken = "If the controller uses its ServiceAccount's token, check that the account exists and restart the pod: " +
		"a token stops working when its account is deleted, even if the account is created again."
	renewKubeconfig = "Check whether the client certificate or token in the controller's kubeconfig has expired or belongs to another cluster, " +
		"and whether the node's clock is right. Renew it, and then restart the controller. With kubeadm, start with kubeadm certs check-expiration."
)

func describeDenial(f electionlog.Failure) string {
	if len(f.Denial.Verbs) == 0 {
		return fmt.Sprintf("The API server refused requests for %s as forbidden.", loggedLock(f))
	}
	return fmt.Sprintf("RBAC did not allow %s to %s %s.", f.Denial.User, strings.Join(f.Denial.Verbs, " or "), loggedLock(f))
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
	if denial.User != "" && !strings.HasPrefix(denial.User, "system:serviceaccount:") {
		return v1alpha1.Remedy{Summary: kubeconfigRemedy(denial.User)}
	}
	if !isAccount || key.Kind == "" || key.Namespace == "" || key.Name == "" {
		return v1alpha1.Remedy{Summary: "Give the controller's ServiceAccount get, create and update on the lock, with a Role and a RoleBinding in the lock's namespace."}
	}
	remedy := roleRemedy(rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}, key, verbs)
	remedy.Summary = fmt.Sprintf("This Role lets ServiceAccount %s/%s %s its lock; no restart is needed. "+
		"Its names come from the log: check them before you apply it.", namespace, name, strings.Join(verbs, ", "))
	return remedy
}

// kubeconfigRemedy is for a user that is no ServiceAccount. Where Kubernetes or kubeadm made it, a new Role is the wrong fix.
func kubeconfigRemedy(user string) string {
	switch {
	case user == "kubernetes-admin":
		return "The controller uses kubeadm's admin.conf. From Kubernetes 1.29 that has no rights until kubeadm init has created the ClusterRoleBinding " +
			"kubeadm:cluster-admins. A static pod that init itself waits for, such as kube-vip, needs /etc/kubernetes/super-admin.conf until init is done, " +
			"and admin.conf again afterwards. On a running cluster, check that this ClusterRoleBinding exists."
	case strings.HasPrefix(user, "system:bootstrap:"):
		return "The controller's kubeconfig holds a bootstrap token, which is only for joining a node. " +
			"Give the controller a ServiceAccount or a kubeconfig of its own, with get, create and update on the lock."
	case strings.HasPrefix(user, "system:node:"):
		return "The controller uses a kubelet's kubeconfig, which may write only its own node's Lease. " +
			"Give the controller a ServiceAccount or a kubeconfig of its own, with get, create and update on the lock."
	case user == "system:kube-scheduler" || user == "system:kube-controller-manager":
		return fmt.Sprintf("The built-in ClusterRole %s covers only the component's default lock. For another lock, add a Role with get, create and update on it. "+
			"For the default one, check that ClusterRole and its binding; an API server that has just started also refuses for a few seconds.", user)
	default:
		return "The controller does not act as its pod's ServiceAccount. If that is intended, give the user of its kubeconfig get, create and update " +
			"on the lock, with a Role and a RoleBinding in the lock's namespace. If not, correct its kubeconfig."
	}
}

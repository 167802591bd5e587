package observe

import (
	"context"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// Access asks the API server what the target's ServiceAccount may do to a lock.
func (l Live) Access(ctx context.Context, target *workload.Workload, current lock.Lock) (snapshot.Access, error) {
	verbs := []string{"create", "get"}
	// A leader-for-life lock is never updated, and a ConfigMap that does not exist yet may be one.
	if current.Kind == v1alpha1.KindLease || current.Shape == lock.Expiring {
		verbs = append(verbs, "update")
	}
	var access snapshot.Access
	for _, verb := range verbs {
		status, err := l.review(ctx, target, current.Key, verb)
		if err != nil {
			return access, err
		}
		if !status.Allowed && verb == "update" && current.Patched {
			if status, err = l.review(ctx, target, current.Key, "patch"); err != nil {
				return access, err
			}
			if !status.Allowed {
				access.Missing = append(access.Missing, "patch")
			}
		}
		if !status.Allowed {
			access.Missing = append(access.Missing, verb)
		}
		if status.Denied && (verb != "create" || current.UID == "") {
			access.Refusal = fmt.Sprintf("%s is denied: %s", verb, status.Reason)
		}
	}
	return access, nil
}

// MayUpdate reports whether the target's ServiceAccount may write the lock, by update or by patch.
func (l Live) MayUpdate(ctx context.Context, target *workload.Workload, key lock.Key) (bool, error) {
	status, err := l.review(ctx, target, key, "update")
	if err == nil && !status.Allowed {
		status, err = l.review(ctx, target, key, "patch")
	}
	return status.Allowed, err
}

func (l Live) review(ctx context.Context, target *workload.Workload, key lock.Key, verb string) (authorizationv1.SubjectAccessReviewStatus, error) {
	resource := key.Resource()
	attributes := &authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group, Version: "v1", Resource: resource.Resource, Namespace: key.Namespace}
	// The name of a new object is not part of its request's path.
	if verb != "create" {
		attributes.Name = key.Name
	}
	review, err := l.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + target.Namespace + ":" + workload.ServiceAccount(&target.Template.Spec),
			Groups:             []string{"system:serviceaccounts", "system:serviceaccounts:" + target.Namespace, "system:authenticated"},
			ResourceAttributes: attributes,
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return authorizationv1.SubjectAccessReviewStatus{}, err
	}
	return review.Status, nil
}

func (l Live) account(ctx context.Context, target *workload.Workload) (snapshot.Account, error) {
	return get(ctx, l.Client.CoreV1().ServiceAccounts(target.Namespace).Get, workload.ServiceAccount(&target.Template.Spec),
		func(account *corev1.ServiceAccount) snapshot.Account {
			return snapshot.Account{Created: account.CreationTimestamp.Time}
		},
		snapshot.Account{Missing: true})
}

package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/observe"
)

var _ = DescribeTable("A role that allows patch and not update", func(ctx context.Context, kind types.PatchType, manager string, suffices bool) {
	// The API server records no field managers on an object that was created without a field.
	meta := metav1.ObjectMeta{Namespace: newNamespace(ctx), Name: "election", Labels: map[string]string{"app": "controller"}}
	create(ctx, &coordinationv1.Lease{ObjectMeta: meta})
	lease, err := kubernetes.NewForConfigOrDie(environment.Config).CoordinationV1().Leases(meta.Namespace).Patch(ctx, meta.Name, kind,
		[]byte(`{"apiVersion":"coordination.k8s.io/v1","kind":"Lease","spec":{"holderIdentity":"app-0"}}`), metav1.PatchOptions{FieldManager: manager})
	Expect(err).NotTo(HaveOccurred())
	live, current, target := observe.Live{Client: kubernetes.NewForConfigOrDie(operatorConfig)}, lock.FromLease(lease), &workload.Workload{}
	target.Namespace = meta.Namespace
	access := func(ctx context.Context) (snapshot.Access, error) { return live.Access(ctx, target, current) }
	missingAtFirst, missingThen := []string{"create", "get", "update"}, []string{"update"}
	if suffices {
		missingAtFirst, missingThen = append(missingAtFirst, "patch"), nil
	}
	Expect(access(ctx)).To(HaveField("Missing", ConsistOf(missingAtFirst)))
	Expect(live.MayUpdate(ctx, target, current.Key)).To(BeFalse())

	create(ctx,
		&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{coordinationv1.GroupName}, Resources: []string{"leases"}, Verbs: []string{"create", "get", "patch"}}}},
		&rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: meta.Namespace, Name: "default"}}})
	Eventually(ctx, access).Should(HaveField("Missing", ConsistOf(missingThen)))
	Eventually(ctx, live.MayUpdate).WithArguments(target, current.Key).Should(BeTrue())
},
	Entry("is enough for fabric8", types.MergePatchType, "fabric8-kubernetes-client", true),
	Entry("is enough for kubert", types.ApplyPatchType, "kubert", true),
	Entry("is enough for kube-leader-election", types.MergePatchType, "app-0", true),
	Entry("is not enough for any other elector", types.MergePatchType, "manager", false),
)

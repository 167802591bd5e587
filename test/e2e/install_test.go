//go:build e2e

package e2e

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/match"
)

// installation is one route's way through a cluster's life.
type installation struct {
	older, newer build
	began        time.Time
	orphan       *succession
	target       pinnedTarget
}

// itInstallsAndUpgrades declares what every route must do. It needs a cluster without LeaseGuard.
func itInstallsAndUpgrades(chooseCluster func(context.Context), apply func(context.Context, build)) *installation {
	in := &installation{}
	BeforeAll(func(ctx context.Context) {
		chooseCluster(ctx)
		in.older, in.newer, in.target.Namespace = newBuild(ctx, "0.1.0"), newBuild(ctx, "0.1.1"), newNamespace(ctx)
	})

	It("installs, deletes an orphaned lock and stretches a controller", func(ctx context.Context) {
		apply(ctx, in.older)
		awaitOperator(ctx, in.older.Image.String())

		in.began = time.Now()
		in.target = newPinnedTarget(ctx, in.target.Namespace)
		in.orphan = orphanLock(ctx, in.target.Namespace)
		in.orphan.expectTakeover(ctx)
		kubectl(ctx, "wait", "--for=condition=LeaderElected", "--namespace", in.target.Namespace, "leaseguard/"+in.orphan.guard.Name)
		in.target.expectStretched(ctx)
		expectNothingRefused(ctx, in.began)
	})

	It("upgrades in place, with guards and stretches intact", func(ctx context.Context) {
		leader := leaderOf(ctx, in.target.Workload)
		apply(ctx, in.newer)
		awaitOperator(ctx, in.newer.Image.String())
		Expect(leaderOf(ctx, in.target.Workload).UID).To(Equal(leader.UID))
		Expect(latest(in.orphan.guard)(ctx)).To(And(match.Led(), match.Did(v1alpha1.ActionLockDeleted)))

		By("stretching a new pod through the new webhook, and following it")
		in.target.awaitWebhook(ctx)
		in.target.replacePod(ctx)
		Eventually(ctx, latest(in.target.guard)).Should(And(match.Led(), match.Stretched(),
			HaveField("Status.Locks", ConsistOf(HaveField("Holder", HavePrefix(leaderOf(ctx, in.target.Workload).Name)))),
			HaveField("Status.Actions", Not(ContainElement(HaveField("Type", BeElementOf(v1alpha1.ActionPodReplaced, v1alpha1.ActionStretchUndone))))),
		))
		in.target.expectLease(ctx, 137*time.Second)
	})
	return in
}

// expectWayOut follows docs/install.md after the operator was removed before its guards.
func (in *installation) expectWayOut(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, testCluster.OperatorPods).Should(BeEmpty())
	in.target.replacePod(ctx)
	in.target.expectLease(ctx, quick.LeaseDuration)

	kubectl(ctx, "delete", "leaseguards", "--all", "--all-namespaces", "--wait=false")
	Expect(latest(in.target.guard)(ctx)).To(HaveField("Finalizers", ConsistOf(v1alpha1.UndoFinalizer)))
	paste(ctx, documented("finalizers"), "")
	Eventually(ctx, func() error { _, err := latest(in.target.guard)(ctx); return err }).Should(Satisfy(apierrors.IsNotFound))

	Expect(in.target.template(ctx)).NotTo(match.Stock())
	paste(ctx, strings.NewReplacer("NAMESPACE", in.target.Namespace, "NAME", in.target.Name).Replace(documented(v1alpha1.StretchedLabel+`":null`)), "")
	Expect(in.target.template(ctx)).To(And(match.Stock(), HaveField("Annotations", BeEmpty())))
}

// leftovers lists what remains of an install outside its namespace.
func leftovers(ctx context.Context) string {
	return kubectl(ctx, "get", "clusterroles,clusterrolebindings,mutatingwebhookconfigurations,priorityclasses,customresourcedefinitions", "--output=name")
}

var _ = Describe("install.yaml", Serial, Ordered, Label("install", "yaml"), func() {
	in := itInstallsAndUpgrades(useEmptyCluster, func(ctx context.Context, b build) { kubectl(ctx, "apply", "--filename", b.path("install.yaml")) })

	It("shows no drift from the certificate that it issued itself", func(ctx context.Context) {
		Expect(kubectl(ctx, "get", "mutatingwebhookconfiguration/leaseguard", "--output=jsonpath={..caBundle}")).NotTo(BeEmpty())
		kubectl(ctx, "diff", "--filename", in.newer.path("install.yaml"))
		kubectl(ctx, "diff", "--server-side", "--field-manager=gitops", "--filename", in.newer.path("install.yaml"))
	})

	It("lets viewers read guards, and not even a namespace's admin write them", func(ctx context.Context) {
		namespace := "--namespace=" + in.target.Namespace
		for _, role := range []string{"view", "admin"} {
			kubectl(ctx, "create", "rolebinding", role, "--clusterrole", role, "--user", role, namespace)
			Eventually(ctx, testCluster.Kubectl).WithArguments("get", "leaseguards", namespace, "--as", role).Should(ContainSubstring(in.target.Name))
			_, err := testCluster.Kubectl(ctx, "annotate", "leaseguards", "--all", "a=b", namespace, "--as", role)
			Expect(err).To(MatchError(ContainSubstring("cannot patch")))
		}
	})

	It("uninstalls before its guards, and leaves a way out", func(ctx context.Context) {
		kubectl(ctx, "delete", "--filename", in.newer.path("install.yaml"), "--wait=false")
		in.expectWayOut(ctx)
		Eventually(ctx, leftovers).ShouldNot(ContainSubstring("leaseguard"))
		kubectl(ctx, "wait", "--for=delete", "namespace/"+cluster.OperatorNamespace, "--timeout", installTime.String())
	})
})

var _ = Describe("The packaged Helm chart", Serial, Ordered, Label("install", "helm"), func() {
	in := itInstallsAndUpgrades(useEmptyCluster, func(ctx context.Context, b build) { b.helmUpgrade(ctx, cluster.OperatorNamespace) })

	It("uninstalls after its guards, and leaves only the CRDs", func(ctx context.Context) {
		paste(ctx, documented("delete leaseguardpolicies"), "")
		paste(ctx, documented("delete leaseguards"), "")
		Expect(in.target.template(ctx)).To(match.Stock())
		expectNothingRefused(ctx, in.began)
		helm(ctx, "uninstall", "leaseguard", "--namespace", cluster.OperatorNamespace, "--wait")

		in.target.replacePod(ctx)
		in.target.expectLease(ctx, quick.LeaseDuration)
		paste(ctx, documented("delete crd"), "")
		Expect(leftovers(ctx)).NotTo(ContainSubstring("leaseguard"))
	})
})

//go:build e2e

package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/hack/packaging"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
	"leaseguard.io/leaseguard/test/shipped"
	"leaseguard.io/leaseguard/test/system"
)

// gitURLOfConfig commits config/ to a new repository.
func gitURLOfConfig(ctx context.Context) string {
	GinkgoHelper()
	repository := GinkgoT().TempDir()
	Expect(os.CopyFS(filepath.Join(repository, "config"), os.DirFS(filepath.Join(shipped.ModuleRoot, "config")))).To(Succeed())
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=test", "-c", "user.email=test@leaseguard.test", "commit", "--message=config"}} {
		git := exec.CommandContext(ctx, "git", args...)
		git.Dir, git.Env = repository, []string{"GIT_CONFIG_NOSYSTEM=1"}
		must(system.Output(git))
	}
	return "file://" + repository + "//config"
}

var _ = Describe("A narrower install", Serial, Ordered, Label("install", "narrow"), func() {
	BeforeAll(useEmptyCluster)

	It("only reports when it is read-only, until the full one is applied over it from the same git URL", func(ctx context.Context) {
		config, namespace := gitURLOfConfig(ctx), newNamespace(ctx)
		Expect(testCluster.LoadOperator(ctx, packaging.DevImage)).To(Succeed())
		kubectl(ctx, "apply", "--kustomize", config+"/read-only")
		awaitOperator(ctx, packaging.DevImage)

		began := time.Now()
		target, orphan := newPinnedTarget(ctx, namespace), orphanLock(ctx, namespace)
		Eventually(ctx, latest(orphan.guard)).Should(And(
			match.Finding(v1alpha1.ReasonOrphanedLock), match.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReadyObserving)))
		Eventually(ctx, latest(target.guard)).Should(And(match.Led(), match.NotStretched(v1alpha1.StretchedBlocked), HaveField("Finalizers", BeEmpty())))
		orphan.expectNoTakeover(ctx)
		expectNothingRefused(ctx, began)
		Expect(slices.DeleteFunc(must(testCluster.OperatorRequests(ctx, began)), func(r cluster.Request) bool {
			return !r.IsWrite() || r.Namespace == cluster.OperatorNamespace
		})).To(HaveEach(HaveField("Resource", BeElementOf("leaseguards/status", "events", "subjectaccessreviews"))))
		Expect(operatorMay(ctx, cluster.OperatorNamespace, "delete", "configmaps", "--namespace", namespace)).To(Equal("no"))
		Expect(kubectl(ctx, "get", "mutatingwebhookconfigurations", "--output=name")).To(BeEmpty())

		kubectl(ctx, "delete", "leaseguard", "--namespace", namespace, target.guard.Name)
		kubectl(ctx, "apply", "--kustomize", config+"/default")
		orphan.expectTakeover(ctx)
		kubectl(ctx, "delete", "--kustomize", config+"/default", "--wait=false")
		Eventually(ctx, leftovers).ShouldNot(ContainSubstring("leaseguard"))
	})

	It("serves named namespaces from a namespace of another name, and has no rights in the rest", func(ctx context.Context) {
		const home = "platform"
		served, other := newNamespace(ctx), newNamespace(ctx)
		newBuild(ctx, "0.1.0").helmUpgrade(ctx, home, "--set", "watchNamespaces={"+served+"}", "--set", "policy.enabled=true")
		found := fixture.Elector{}.Workload(served, "found")
		Expect(found.Create(ctx, k8s, found.Deployment(1))).To(Succeed())

		ignored, target := orphanLock(ctx, other), newPinnedTarget(ctx, served)
		orphanLock(ctx, served).expectTakeover(ctx)
		target.expectStretched(ctx)
		Eventually(ctx, latest(found.PolicyGuard())).Should(match.Led())
		Expect(latest(ignored.guard)(ctx)).To(HaveField("Status.Conditions", BeEmpty()))
		Expect(operatorMay(ctx, home, "list", "pods", "--namespace", served)).To(Equal("yes"))
		Expect(operatorMay(ctx, home, "list", "pods", "--namespace", other)).To(Equal("no"))
	})
})

//go:build e2e

package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing/fstest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apitypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// released is the workload in one release, which an argument tells from the others.
func released(namespace, release string) fixture.Workload {
	w := fixture.Elector{Election: quick}.Workload(namespace, "target")
	w.Container.Args = append(w.Container.Args, releaseArg(release))
	return w
}

func releaseArg(release string) string { return "--" + fixture.FlagIgnored + "=" + release }

func runStretched(release string) types.GomegaMatcher {
	return HaveExactElements(HaveField("Spec.Containers", HaveExactElements(
		HaveField("Args", ContainElements(releaseArg(release), "--"+fixture.FlagLeaseDuration+"=137s")))))
}

func deploymentYAML(w fixture.Workload) []byte {
	GinkgoHelper()
	deployment := w.Deployment(1)
	deployment.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	text, err := yaml.Marshal(deployment)
	Expect(err).NotTo(HaveOccurred())
	return text
}

// labelledOnce matches a guard whose label nobody has removed.
var labelledOnce = And(HaveField("Status.Stretch.Reverts", BeZero()), WithTransform(func(guard *v1alpha1.LeaseGuard) (count int) {
	for _, action := range guard.Status.Actions {
		if action.Type == v1alpha1.ActionStretchApplied {
			count++
		}
	}
	return count
}, Equal(1)))

var _ = Describe("A stretch of a workload that is managed", Label("stretch"), func() {
	DescribeTable("by Helm stays through an upgrade",
		func(ctx context.Context, version string, operation metav1.ManagedFieldsOperationType) {
			fetch := exec.CommandContext(ctx, "bash", filepath.Join("..", "..", "hack", "fetch-helm.sh"), version)
			fetch.Stderr = GinkgoWriter
			program, err := fetch.Output()
			Expect(err).NotTo(HaveOccurred())
			w, home := released(newNamespace(ctx), "{{.Values.release}}"), GinkgoT().TempDir()
			Expect(os.CopyFS(home, fstest.MapFS{
				"chart/Chart.yaml":                {Data: []byte("{apiVersion: v2, name: target, version: 1.0.0}")},
				"chart/templates/deployment.yaml": {Data: deploymentYAML(w)},
			})).To(Succeed())
			upgrade := func(release string) {
				cmd := exec.CommandContext(ctx, strings.TrimSpace(string(program)),
					"upgrade", "--install", "--namespace", w.Namespace, "infra", filepath.Join(home, "chart"), "--set", "release="+release)
				cmd.Env = append(os.Environ(), "KUBECONFIG="+testCluster.Kubeconfig(), "HOME="+home)
				out, err := cmd.CombinedOutput()
				Expect(err).NotTo(HaveOccurred(), "%s", out)
			}
			guard := pinnedGuard(w)
			Expect(w.Create(ctx, k8s, guard)).To(Succeed())
			upgrade("one")
			Eventually(ctx, latest(guard)).WithTimeout(rolloutTime).Should(match.Stretched("in the values of Helm release infra"))

			upgrade("two")
			Expect(latest(w.Deployment(1))(ctx)).To(HaveField("ManagedFields", ContainElement(And(HaveField("Manager", "helm"), HaveField("Operation", operation)))))
			Eventually(ctx, podsOf(w)).Should(runStretched("two"))
			Eventually(ctx, latest(guard)).Should(And(match.Stretched(), labelledOnce))
		},
		Entry("3, which merges", "3.19.0", metav1.ManagedFieldsOperationUpdate),
		Entry("4, which applies on the server", "4.2.0", metav1.ManagedFieldsOperationApply),
	)

	It("by a loop of forced server-side applies stays, also when the source changes", func(ctx context.Context) {
		w := released(newNamespace(ctx), "one")
		guard := pinnedGuard(w)
		synced := func(ctx context.Context) (*v1alpha1.LeaseGuard, error) {
			Expect(k8s.Patch(ctx, w.Deployment(1), client.RawPatch(apitypes.ApplyYAMLPatchType, deploymentYAML(w)),
				client.FieldOwner("argocd-controller"), client.ForceOwnership)).To(Succeed())
			return latest(guard)(ctx)
		}
		Expect(w.Create(ctx, k8s, guard)).To(Succeed())
		Eventually(ctx, synced).WithTimeout(rolloutTime).Should(match.Stretched("Argo CD"))

		w = released(w.Namespace, "two")
		Eventually(ctx, func(g Gomega) {
			g.Expect(synced(ctx)).To(match.Stretched())
			g.Expect(podsOf(w)(ctx)).To(runStretched("two"))
		}).Should(Succeed())
		Consistently(ctx, synced).WithTimeout(2 * time.Second).Should(labelledOnce)
		Expect(latest(w.Deployment(1))(ctx)).To(HaveField("Generation", BeEquivalentTo(3)), "created, labelled and changed, once each")
	})

	Context("by OLM", func() {
		var (
			w   fixture.Workload
			csv *unstructured.Unstructured
		)
		succeeded := HaveField("Object", HaveKeyWithValue("status", HaveKeyWithValue("phase", "Succeeded")))
		BeforeEach(func(ctx context.Context) {
			w = released(newNamespace(ctx), "one")
			group := &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "operators.coreos.com/v1", "kind": "OperatorGroup",
				"metadata": map[string]any{"namespace": w.Namespace, "name": "own"}, "spec": map[string]any{"targetNamespaces": []any{w.Namespace}},
			}}
			err := k8s.Create(ctx, group)
			if meta.IsNoMatchError(err) {
				Skip("OLM is not installed")
			}
			Expect(err).NotTo(HaveOccurred())
			csv = fixture.ClusterServiceVersion("target.v1", withReadiness(w).Deployment(1))
			Expect(w.Create(ctx, k8s, csv)).To(Succeed())
			Eventually(ctx, latest(csv)).Should(succeeded)
		})

		It("stays, is carried across an upgrade, and is undone", func(ctx context.Context) {
			guard := pinnedGuard(w)
			create(ctx, guard)
			Eventually(ctx, latest(guard)).WithTimeout(rolloutTime).Should(match.Stretched("ClusterServiceVersion target.v1"))
			Eventually(ctx, latest(csv)).Should(succeeded)
			Consistently(ctx, latest(guard)).WithTimeout(20 * time.Second).Should(And(match.Stretched(), labelledOnce))

			next := fixture.ClusterServiceVersion("target.v2", released(w.Namespace, "two").Deployment(1))
			Expect(unstructured.SetNestedField(next.Object, csv.GetName(), "spec", "replaces")).To(Succeed())
			create(ctx, next)
			Eventually(ctx, podsOf(w)).WithTimeout(rolloutTime).Should(runStretched("two"))
			Eventually(ctx, latest(guard)).Should(And(match.Stretched("ClusterServiceVersion target.v2"), HaveField("Status.Stretch.Reverts", BeZero())))

			kubectl(ctx, "delete", "leaseguard", "--namespace", w.Namespace, guard.Name, "--timeout", rolloutTime.String())
			Eventually(ctx, latest(next)).Should(succeeded)
			Expect(podsOf(w)(ctx)).To(HaveEach(match.Stock()))
		})

		It("is rolled back long before OLM's install would time out", func(ctx context.Context) {
			guard := pinnedGuard(w)
			guard.Spec.Stretch.Knobs = unknownFlags
			create(ctx, guard)
			Eventually(ctx, latest(guard)).WithTimeout(rolloutTime).Should(beRolledBack("keeps exiting"))
			Eventually(ctx, latest(csv)).Should(succeeded)
			Consistently(ctx, podsOf(w)).WithTimeout(10 * time.Second).Should(HaveEach(beStockOrEnded))
		})
	})
})

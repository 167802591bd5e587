package integration

import (
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// installCRD installs a CRD from another project's Go module until the spec ends.
func installCRD(ctx context.Context, module, file string) {
	GinkgoHelper()
	download := exec.CommandContext(ctx, "go", "mod", "download", "-json", module)
	download.Dir = GinkgoT().TempDir()
	out, err := download.Output()
	Expect(err).NotTo(HaveOccurred(), "%s", out)
	var downloaded struct{ Dir string }
	Expect(json.Unmarshal(out, &downloaded)).To(Succeed())
	crds, err := envtest.InstallCRDs(environment.Config, envtest.CRDInstallOptions{Paths: []string{filepath.Join(downloaded.Dir, file)}, ErrorIfPathMissing: true, MaxTime: time.Minute})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func(ctx context.Context) {
		Expect(k8s.Delete(ctx, crds[0])).To(Succeed())
		Eventually(ctx, exists(crds[0])).Should(BeFalse())
	})
}

var _ = Describe("A Deployment that OLM owns", Label("stretch"), func() {
	It("is stretched in its ClusterServiceVersion, and again in the next one", func(ctx context.Context) {
		installCRD(ctx, "github.com/operator-framework/api@v0.47.1", "crds/operators.coreos.com_clusterserviceversions.yaml")
		s := newStage(ctx)
		w := fixture.Elector{Election: patient}.Workload(s.namespace, "app")
		deployment, bystander, guard := w.Deployment(1), fixture.Elector{}.Workload(s.namespace, "bystander").Deployment(1), w.PinnedGuard()
		csv := fixture.ClusterServiceVersion("app.v1", bystander, deployment)
		specsIn := func(ctx context.Context) []appsv1.DeploymentSpec {
			Expect(k8s.Get(ctx, client.ObjectKeyFromObject(csv), csv)).To(Succeed())
			specs, err := fixture.DeploymentSpecs(csv)
			Expect(err).NotTo(HaveOccurred())
			return specs
		}
		own := func() {
			deployment.Labels["olm.owner.kind"], deployment.Labels["olm.owner"] = csv.GetKind(), csv.GetName()
		}
		// install does what OLM does with a ClusterServiceVersion that has changed.
		install := func() {
			change(ctx, deployment, func() { own(); deployment.Spec = specsIn(ctx)[1] })
		}
		expectStretch := func() {
			Eventually(ctx, func() []appsv1.DeploymentSpec { s.play(ctx); return specsIn(ctx) }).Should(
				HaveExactElements(HaveField("Template", match.Stock()), HaveField("Template", Not(match.Stock()))))
			Consistently(ctx, s.play).Should(HaveExactElements(HaveField("Spec.Template", match.Stock())), "OLM would revert a label on the Deployment")
			install()
			Eventually(ctx, s.playing(guard)).Should(And(match.Stretched("in ClusterServiceVersion "+csv.GetName()), HaveField("Status.Stretch.Reverts", BeZero())))
		}

		By("leaving a copy alone")
		csv.SetLabels(map[string]string{"olm.copiedFrom": "operators"})
		own()
		s.add(ctx, w, deployment)
		create(ctx, csv, guard)
		Eventually(ctx, s.playing(guard)).Should(match.NotStretched(v1alpha1.StretchedBlocked, "is a copy"))
		change(ctx, csv, func() { csv.SetLabels(nil) })
		expectStretch()

		By("an upgrade")
		w.Container.Image += "-2"
		csv = fixture.ClusterServiceVersion("app.v2", bystander, w.Deployment(1))
		create(ctx, csv)
		install()
		expectStretch()

		Expect(k8s.Delete(ctx, guard)).To(Succeed())
		Eventually(ctx, func() (bool, error) { s.play(ctx); return exists(guard)(ctx) }).Should(BeFalse())
		Expect(specsIn(ctx)).To(HaveEach(HaveField("Template", match.Stock())))
	})
})

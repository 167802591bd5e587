//go:build e2e

package e2e

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/hack/packaging"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
	"leaseguard.io/leaseguard/test/shipped"
	"leaseguard.io/leaseguard/test/system"
)

// installTime is how long an install, an upgrade or an uninstall may take.
const installTime = 3 * time.Minute

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// useCluster points every helper at another cluster until the container ends. A process runs one spec at a time.
func useCluster(ctx context.Context, other *cluster.Cluster) {
	GinkgoHelper()
	shared, sharedClient := testCluster, k8s
	DeferCleanup(func() { testCluster, k8s = shared, sharedClient })
	testCluster, k8s = other, must(other.Client())
	Expect(fixture.LoadImage(ctx, other)).To(Succeed())
}

func useEmptyCluster(ctx context.Context) {
	GinkgoHelper()
	own := must(cluster.Start(ctx, GinkgoWriter))
	DeferCleanup(own.Stop)
	useCluster(ctx, own)
}

// build is one version of LeaseGuard: its image on the node, and its files outside the checkout.
type build struct {
	packaging.Release
	files packaging.Files
	dir   string
}

func newBuild(ctx context.Context, version string) build {
	GinkgoHelper()
	b := build{Release: must(packaging.ParseRelease(version, "leaseguard.test/leaseguard:v"+version)), dir: GinkgoT().TempDir()}
	Expect(testCluster.LoadOperator(ctx, b.Image.String())).To(Succeed())
	b.files = must(packaging.Generate(shipped.ModuleRoot, b.Release))
	Expect(os.CopyFS(b.path(packaging.ChartDir), os.DirFS(filepath.Join(shipped.ModuleRoot, packaging.ChartDir)))).To(Succeed())
	Expect(b.files.Write(b.dir)).To(Succeed())
	return b
}

func (b build) path(name string) string { return filepath.Join(b.dir, name) }

// helmUpgrade installs or upgrades from the packaged chart.
func (b build) helmUpgrade(ctx context.Context, namespace string, args ...string) {
	GinkgoHelper()
	helm(ctx, "package", b.path(packaging.ChartDir), "--destination", b.dir)
	helm(ctx, append([]string{
		"upgrade", "--install", "leaseguard", b.path("leaseguard-" + b.Version.String() + ".tgz"),
		"--namespace", namespace, "--create-namespace", "--wait", "--set", "env.API_SETTLE_TIME=1s",
	}, args...)...)
}

func helm(ctx context.Context, args ...string) {
	GinkgoHelper()
	cmd, home := exec.CommandContext(ctx, must(shipped.Program(ctx, "helm")), args...), GinkgoT().TempDir()
	cmd.Env = append(os.Environ(), "KUBECONFIG="+testCluster.Kubeconfig(), "HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "KUBECACHEDIR="+home)
	must(system.Output(cmd))
}

// awaitOperator waits until both replicas, and no others, run the image, which is also their bridge's.
func awaitOperator(ctx context.Context, image string) {
	GinkgoHelper()
	Eventually(ctx, testCluster.OperatorPods).WithTimeout(installTime).Should(And(HaveLen(2), HaveEach(And(
		HaveField("Spec.Containers", ConsistOf(HaveField("Image", image))),
		HaveField("Annotations", HaveKeyWithValue("leaseguard.io/bridge-image", image)),
		HaveField("Status.ContainerStatuses", ConsistOf(And(HaveField("Ready", true), HaveField("RestartCount", BeZero())))),
	))))
}

// documented returns the one command in docs/install.md that contains a phrase.
func documented(phrase string) string {
	GinkgoHelper()
	var command string
	page := must(os.ReadFile(filepath.Join(shipped.ModuleRoot, "docs", "install.md")))
	Expect(strings.Split(string(page), "\n")).To(ContainElement(And(HavePrefix("kubectl "), ContainSubstring(phrase)), &command))
	return command
}

// operatorMay asks the API server about the operator's ServiceAccount in a namespace.
func operatorMay(ctx context.Context, home string, request ...string) string {
	// kubectl exits with an error when the answer is no.
	answer, _ := testCluster.Kubectl(ctx, append([]string{"auth", "can-i", "--as", "system:serviceaccount:" + home + ":leaseguard"}, request...)...)
	return strings.TrimSpace(answer)
}

func expectNothingRefused(ctx context.Context, since time.Time) {
	GinkgoHelper()
	Expect(testCluster.OperatorRequests(ctx, since)).To(And(
		ContainElement(HaveField("Resource", "leaseguards/status")),
		Not(ContainElement(HaveField("Code", BeEquivalentTo(http.StatusForbidden)))),
	))
}

// orphanLock leaves a guarded successor waiting behind a holder that has failed.
func orphanLock(ctx context.Context, namespace string) *succession {
	GinkgoHelper()
	s := newSuccession(ctx, impatient, namespace, "for-life")
	create(ctx, s.guard)
	s.endHolder(ctx, fixture.SignalFail, corev1.PodFailed)
	return s
}

// pinnedTarget is a controller whose guard wants it stretched.
type pinnedTarget struct {
	fixture.Workload
	guard *v1alpha1.LeaseGuard
}

func newPinnedTarget(ctx context.Context, namespace string) pinnedTarget {
	GinkgoHelper()
	w := fixture.Elector{Election: quick, ReleaseOnExit: true}.Workload(namespace, "pinned")
	t := pinnedTarget{Workload: w, guard: pinnedGuard(w)}
	Expect(w.Create(ctx, k8s, w.Deployment(1), t.guard)).To(Succeed())
	return t
}

func (t pinnedTarget) expectStretched(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, latest(t.guard)).WithTimeout(rolloutTime).Should(And(match.Stretched(), match.Ready()))
	t.expectLease(ctx, 137*time.Second)
}

func (t pinnedTarget) expectLease(ctx context.Context, duration time.Duration) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		_, err := t.Leader(ctx, k8s)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(t.CurrentLock(ctx, k8s)).To(HaveField("Record.Duration", duration))
	}).Should(Succeed())
}

// awaitWebhook covers the seconds after an OLM upgrade in which the API server does not reach it.
func (t pinnedTarget) awaitWebhook(ctx context.Context) {
	GinkgoHelper()
	template := t.template(ctx)
	Eventually(ctx, func() ([]string, error) {
		pod := t.Pod("dry-run")
		pod.Labels, pod.Annotations = template.Labels, template.Annotations
		err := k8s.Create(ctx, pod, client.DryRunAll)
		return pod.Spec.Containers[0].Args, err
	}).Should(ContainElement(HaveSuffix("=137s")))
}

func (t pinnedTarget) replacePod(ctx context.Context) {
	GinkgoHelper()
	deleteAndWait(ctx, leaderOf(ctx, t.Workload))
}

func (t pinnedTarget) template(ctx context.Context) *corev1.PodTemplateSpec {
	GinkgoHelper()
	return &must(latest(&appsv1.Deployment{Namespace: t.Namespace, Name: t.Name})(ctx)).Spec.Template
}

package integration

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// machineAPI is one version of Cluster API's Machine.
type machineAPI struct{ version, module, crd, configRef, issued string }

var (
	v1beta1 = machineAPI{
		"v1beta1", "sigs.k8s.io/cluster-api@v1.8.4", "config/crd/bases/cluster.x-k8s.io_machines.yaml",
		"apiVersion: bootstrap.cluster.x-k8s.io/v1beta1", "BootstrapReady",
	}
	v1beta2 = machineAPI{
		"v1beta2", "sigs.k8s.io/cluster-api@v1.14.2", "core/config/crd/bases/cluster.x-k8s.io_machines.yaml",
		"apiGroup: bootstrap.cluster.x-k8s.io", "BootstrapConfigReady",
	}
)

// newMachine makes a provisioned control-plane Machine that was given its token some time ago.
func (api machineAPI) newMachine(ctx context.Context, namespace, name string, age time.Duration, joined bool) *unstructured.Unstructured {
	GinkgoHelper()
	machine := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal(fmt.Appendf(nil, `
apiVersion: cluster.x-k8s.io/%[1]s
kind: Machine
metadata: {namespace: %[2]s, name: %[3]s, labels: {cluster.x-k8s.io/control-plane: ""}}
spec:
  clusterName: cluster
  bootstrap: {configRef: {%[4]s, kind: KubeadmConfig, name: %[3]s}}
  infrastructureRef: {%[4]s, kind: ExampleMachine, name: %[3]s}
status:
  nodeRef: {name: %[3]s}
  conditions:
  - {type: %[5]s, status: "True", reason: Ready, message: "", lastTransitionTime: %[6]q}
  - {type: InfrastructureReady, status: "True", reason: Ready, message: "", lastTransitionTime: %[6]q}
`, api.version, namespace, name, api.configRef, api.issued, time.Now().Add(-age).UTC().Format(time.RFC3339)), machine)).To(Succeed())
	if !joined {
		unstructured.RemoveNestedField(machine.Object, "status", "nodeRef")
	}
	status := machine.Object["status"]
	create(ctx, machine)
	changeStatus(ctx, machine, func() { machine.Object["status"] = status })
	return machine
}

var _ = Describe("Cluster API's bootstrap controller", Label("stretch"), func() {
	var (
		s     *stage
		guard *v1alpha1.LeaseGuard
		// log is what the kubelet would serve.
		log             atomic.Pointer[string]
		machineRequests atomic.Int32
	)
	noFinding := HaveField("Status.Findings", Not(ContainElement(HaveField("Reason", v1alpha1.ReasonBootstrapTokenExpired))))

	// start guards the controller with a target and a ceiling alone.
	start := func(ctx context.Context, release, ttl string, ceiling v1alpha1.Duration) *cast {
		s = newStage(ctx)
		w := fixture.Elector{LeaseName: "kubeadm-bootstrap-manager-leader-election-capi"}.Workload(s.namespace, "bootstrap")
		w.Container.Image = "registry.k8s.io/cluster-api/kubeadm-bootstrap-controller:" + release
		w.Container.Args = []string{"--leader-elect", "--bootstrap-token-ttl=" + ttl}
		running := s.add(ctx, w, w.Deployment(1))
		guard = w.Guard()
		guard.Spec.Locks, guard.Spec.Stretch.MaxBootstrapTokenTTL = nil, ceiling
		create(ctx, guard)
		Eventually(ctx, s.playing(guard)).Should(And(match.Ready(), match.Led()))
		return running
	}

	BeforeEach(func() {
		log.Store(new(""))
		machineRequests.Store(0)
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if strings.HasSuffix(request.URL.Path, "/log") {
				return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(*log.Load())), Request: request}, nil
			}
			if strings.HasSuffix(request.URL.Path, "/machines") {
				machineRequests.Add(1)
			}
			return next.RoundTrip(request)
		})
	})

	DescribeTable("has its TTL raised when a token expires, though the CRD came late",
		func(ctx context.Context, api machineAPI, release, why string) {
			running := start(ctx, release, "15m", "")
			Expect(machineRequests.Load()).To(BeZero(), "Machines are watched only for a guard that asks")
			change(ctx, guard, func() { guard.Spec.Stretch.MaxBootstrapTokenTTL = "25m" })
			Eventually(machineRequests.Load).ShouldNot(BeZero())
			Eventually(ctx, s.playing(guard)).Should(And(match.Ready(), noFinding))

			installCRD(ctx, api.module, api.crd)
			elsewhere := newNamespace(ctx)
			log.Store(new(fmt.Sprintf(`%s E0101 00:00:00.000000 1 controller.go:474] "Reconciler error" err=%q namespace=%q name="late"`+"\n",
				time.Now().Format(time.RFC3339Nano), `failed to get bootstrap token secret in order to refresh it: secrets "bootstrap-token-abcdef" not found`, elsewhere)))
			api.newMachine(ctx, elsewhere, "first", time.Hour, true)
			api.newMachine(ctx, elsewhere, "young", time.Minute, false)
			late := api.newMachine(ctx, elsewhere, "late", 16*time.Minute, false)

			Eventually(ctx, s.playing(guard)).Should(And(
				match.Stretched("with --bootstrap-token-ttl=1500s"), match.Finding(v1alpha1.ReasonBootstrapTokenExpired, elsewhere+"/late expired"),
				HaveField("Status.BootstrapTokens.Expired", HaveExactElements(HaveField("Why", ContainSubstring(why))))))
			Expect(running.leader.Spec.Containers[0].Args).To(HaveExactElements("--leader-elect", "--bootstrap-token-ttl=1500s"))

			By("telling the same through the plugin")
			Expect((&relay{}).start().Elections(ctx, "--namespace", s.namespace)).To(ContainElement(HaveField("Findings", ContainElement(And(
				HaveField("Reason", v1alpha1.ReasonBootstrapTokenExpired), HaveField("Message", ContainSubstring(elsewhere+"/late expired")))))))

			Expect(k8s.Delete(ctx, late)).To(Succeed())
			Eventually(ctx, s.playing(guard)).Should(And(noFinding, match.Stretched()))
		},
		Entry("v1beta1, in a release that does not refresh", v1beta1, "v1.1.0", "stops refreshing"),
		Entry("v1beta2, with the refresh error in the log", v1beta2, "v1.14.2", "logged"),
	)

	It("is not blamed for a slow Machine until it has no leader", func(ctx context.Context) {
		installCRD(ctx, v1beta2.module, v1beta2.crd)
		running := start(ctx, "v1.14.2", "18s", "1m")
		v1beta2.newMachine(ctx, s.namespace, "first", time.Hour, true)
		v1beta2.newMachine(ctx, s.namespace, "slow", time.Hour, false)
		Consistently(ctx, s.playing(guard)).WithTimeout(2 * time.Second).Should(noFinding)

		change(ctx, running.lease, func() { running.lease.Spec.HolderIdentity = new("") })
		Eventually(ctx, latest(guard)).Should(And(match.Finding(v1alpha1.ReasonBootstrapTokenExpired, "/slow will expire"), match.DidNothing()))
		Eventually(ctx, latest(guard)).Should(match.Finding(v1alpha1.ReasonBootstrapTokenExpired, "/slow expired"))
		Eventually(ctx, s.playing(guard)).Should(And(match.Stretched("--bootstrap-token-ttl=36s"), match.Led(), Not(noFinding)))
	})

	It("is the only target that takes a ceiling, and a misplaced one does not keep a stretched guard from being deleted", func(ctx context.Context) {
		s = newStage(ctx)
		w := fixture.Elector{Election: patient}.Workload(s.namespace, "app")
		s.add(ctx, w, w.Deployment(1))
		guard = w.PinnedGuard()
		create(ctx, guard)
		Eventually(ctx, s.playing(guard)).Should(match.Stretched())
		change(ctx, guard, func() { guard.Spec.Stretch.MaxBootstrapTokenTTL = "1h" })
		Eventually(ctx, s.playing(guard)).Should(match.NotReady(v1alpha1.ReadyInvalidSpec, "maxBootstrapTokenTTL"))

		Expect(k8s.Delete(ctx, guard)).To(Succeed())
		Eventually(ctx, func() error { _, err := s.playing(guard)(ctx); return err }).Should(Satisfy(apierrors.IsNotFound))
		Expect(s.play(ctx)).To(HaveEach(HaveField("Spec.Template", match.Stock())))
	})
})

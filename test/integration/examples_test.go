package integration

import (
	"context"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// applyExample moves an example to a new namespace, and stands in for its target with the real one's image and command line.
func applyExample(ctx context.Context, file, lockName string, container corev1.Container) (*v1alpha1.LeaseGuard, fixture.Workload) {
	GinkgoHelper()
	text, err := os.ReadFile(filepath.Join("..", "..", "examples", file))
	Expect(err).NotTo(HaveOccurred())
	guard := &v1alpha1.LeaseGuard{}
	Expect(yaml.UnmarshalStrict(text, guard)).To(Succeed())
	guard.Namespace = newNamespace(ctx)

	w := fixture.Elector{LeaseName: lockName}.Workload(guard.Namespace, guard.Spec.TargetRef.Name)
	w.Container = container
	var target client.Object = w.Deployment(1)
	if guard.Spec.TargetRef.Kind == v1alpha1.KindStatefulSet {
		target = w.StatefulSet(1)
	}
	create(ctx, w.ServiceAccount(), target, guard)
	return guard, w
}

var _ = Describe("The example for", func() {
	It("the Node Tuning Operator deletes its orphaned lock", func(ctx context.Context) {
		guard, w := applyExample(ctx, "node-tuning-operator.yaml", "node-tuning-operator-lock", corev1.Container{
			Image: "quay.io/openshift/origin-cluster-node-tuning-operator:4.6", Command: []string{"cluster-node-tuning-operator"},
			Env: []corev1.EnvVar{{Name: "RELEASE_VERSION", Value: "4.6.9"}},
		})
		holder := runPod(ctx, w, "holder", newNode(ctx))
		held := lockFor(ctx, w, holder)
		Eventually(ctx, latest(guard)).Should(And(match.Ready(), match.Led()))
		stopAndRemove(ctx, holder)
		Eventually(ctx, exists(held)).Should(BeFalse())
	})

	It("the AWS Load Balancer Controller prints the Role that it lacks", func(ctx context.Context) {
		guard, w := applyExample(ctx, "aws-load-balancer-controller.yaml", "aws-load-balancer-controller-leader", corev1.Container{
			Image: "public.ecr.aws/eks/aws-load-balancer-controller:v2.8.1",
		})
		runPod(ctx, w, "candidate", newNode(ctx))
		Eventually(ctx, latest(guard)).Should(And(match.Ready(), match.NotLed(v1alpha1.ReasonForbidden),
			HaveField("Status.Findings", ContainElement(HaveField("Remedy.Manifest", ContainSubstring(w.Lock.Name))))))
	})

	DescribeTable("a controller that times out follows its Lease through the profile", func(ctx context.Context, file, lease, pod string, container corev1.Container) {
		guard, w := applyExample(ctx, file, lease, container)
		create(ctx, w.Role(), w.RoleBinding())
		keepRenewing(leaseFor(ctx, w, runPod(ctx, w, pod, newNode(ctx)).Name, 15, time.Now()), 0)
		Eventually(ctx, latest(guard)).Should(And(match.Ready(), match.Led(), HaveField("Status.Locks", ConsistOf(HaveField("Name", lease)))))
	},
		Entry("AKO", "ako.yaml", "ako-lease-lock", "ako-0", corev1.Container{Image: "projects.packages.broadcom.com/ako/ako:1.12.1"}),
		Entry("Consul", "consul-connect-injector.yaml", "consul-controller-lock", "injector", corev1.Container{
			Image: "hashicorp/consul-k8s-control-plane:1.5.3", Command: []string{"/bin/sh", "-ec", "exec consul-k8s-control-plane inject-connect"},
		}),
		Entry("Cluster API", "capi-kubeadm-bootstrap.yaml", "kubeadm-bootstrap-manager-leader-election-capi", "manager", corev1.Container{
			Image: "registry.k8s.io/cluster-api/kubeadm-bootstrap-controller:v1.10.0", Args: []string{"--leader-elect"},
		}),
	)
})

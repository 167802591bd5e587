//go:build bench

package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
)

// The large cluster.
const (
	crowdPods       = 10_000
	crowdConfigMaps = 5_000
	crowdNodeLeases = 2_000
	crowdNamespaces = 50
)

// scaleCluster is a real kube-apiserver and etcd. Its one node's kubelet accepts connections and never answers,
// so every log is as slow to read as can be.
type scaleCluster struct {
	*WithT
	t          *testing.T
	client     client.WithWatch
	kubeconfig string
	kubectl    string
	random     *rand.Rand
}

const scaleNode = "node"

func newScaleCluster(t *testing.T) *scaleCluster {
	c := &scaleCluster{WithT: NewWithT(t), t: t, random: seeded(t)}
	c.SetDefaultEventuallyTimeout(2 * time.Minute)
	c.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)

	assets := strings.TrimSpace(c.run("hack/envtest-assets.sh"))
	environment := &envtest.Environment{BinaryAssetsDirectory: assets, CRDDirectoryPaths: []string{"../../config/crd/bases"}}
	environment.ControlPlane.GetAPIServer().Configure().Set("kubelet-preferred-address-types", "InternalIP")
	config, err := environment.Start()
	c.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = environment.Stop() })
	config.QPS = -1
	c.Expect(v1alpha1.AddToScheme(scheme.Scheme)).To(Succeed())
	c.client, err = client.NewWithWatch(config, client.Options{})
	c.Expect(err).NotTo(HaveOccurred())
	c.kubeconfig, c.kubectl = filepath.Join(t.TempDir(), "kubeconfig"), filepath.Join(assets, "kubectl")
	c.Expect(os.WriteFile(c.kubeconfig, environment.KubeConfig, 0o600)).To(Succeed())

	kubelet := c.listen()
	t.Cleanup(func() { _ = kubelet.Close() })
	node := &corev1.Node{Name: scaleNode, Status: corev1.NodeStatus{
		Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(kubelet.Addr().(*net.TCPAddr).Port)}},
	}}
	c.Expect(c.client.Create(t.Context(), node)).To(Succeed())
	c.each(crowdNamespaces, func(ctx context.Context, i int) error {
		return c.client.Create(ctx, &corev1.Namespace{Name: crowdNamespace(i)})
	})
	return c
}

func (c *scaleCluster) listen() net.Listener {
	listener, err := new(net.ListenConfig).Listen(c.t.Context(), "tcp", "127.0.0.1:0")
	c.Expect(err).NotTo(HaveOccurred())
	return listener
}

func crowdNamespace(i int) string { return fmt.Sprintf("crowd-%d", i%crowdNamespaces) }

// each does something count times, several at once.
func (c *scaleCluster) each(count int, do func(context.Context, int) error) {
	c.t.Helper()
	group, ctx := errgroup.WithContext(c.t.Context())
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	c.Expect(group.Wait()).To(Succeed())
}

func (c *scaleCluster) text(length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = byte('a' + c.random.IntN(26))
	}
	return string(text)
}

// addCrowd fills the cluster with objects that hold no election.
func (c *scaleCluster) addCrowd() {
	var objects []client.Object
	for range crowdPods {
		pod := fixture.Elector{}.Workload(crowdNamespace(c.random.Int()), c.text(12)).Pod(c.text(24))
		pod.Spec.Containers[0].Command, pod.Spec.Containers[0].Args = nil, []string{"--config=" + c.text(20)}
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
			Name: "sidecar", Image: "example.com/" + c.text(10), Env: []corev1.EnvVar{{Name: "SETTING", Value: c.text(40)}},
		})
		objects = append(objects, pod)
	}
	for range crowdConfigMaps {
		objects = append(objects, &corev1.ConfigMap{
			Namespace: crowdNamespace(c.random.Int()), Name: c.text(20), Data: map[string]string{"body": c.text(8 << 10)},
		})
	}
	for range crowdNodeLeases {
		name := c.text(20)
		objects = append(objects, &coordinationv1.Lease{
			Namespace: corev1.NamespaceNodeLease, Name: name,
			Spec: coordinationv1.LeaseSpec{HolderIdentity: &name, LeaseDurationSeconds: new(int32(40)), RenewTime: new(metav1.NowMicro())},
		})
	}
	c.each(len(objects), func(ctx context.Context, i int) error { return c.client.Create(ctx, objects[i]) })
}

// addBystanders adds Deployments that hold no election.
func (c *scaleCluster) addBystanders() {
	deployments := make([]client.Object, 2_000)
	for i := range deployments {
		deployment := fixture.Elector{}.Workload(crowdNamespace(i), c.text(12)).Deployment(1)
		container := &deployment.Spec.Template.Spec.Containers[0]
		container.Command, container.Args = nil, []string{"--config=" + c.text(20)}
		for n := range 20 {
			container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", n), Value: c.text(40)})
		}
		deployments[i] = deployment
	}
	c.each(len(deployments), func(ctx context.Context, i int) error { return c.client.Create(ctx, deployments[i]) })
}

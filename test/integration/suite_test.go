// Package integration runs the real operator, under its real RBAC, against a real kube-apiserver and etcd.
// There is no kubelet and no controller-manager, so specs write pods' and nodes' status themselves.
package integration

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	sigsyaml "sigs.k8s.io/yaml"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/cluster"
)

var (
	environment *envtest.Environment
	k8s         client.Client
	// operatorConfig has the rights of the operator's ServiceAccount.
	operatorConfig *rest.Config
)

func TestIntegration(t *testing.T) {
	RegisterFailHandler(Fail)
	// Only a failure waits this long, so it can allow for a busy machine.
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	SetDefaultConsistentlyDuration(time.Second)
	SetDefaultConsistentlyPollingInterval(50 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	log.SetLogger(GinkgoLogr)
	klog.SetLogger(GinkgoLogr)
	RunSpecs(t, "LeaseGuard on a real API server")
}

func configPath(parts ...string) string {
	return filepath.Join(append([]string{"..", "..", "config"}, parts...)...)
}

var _ = BeforeSuite(func(ctx context.Context) {
	environment = &envtest.Environment{
		CRDDirectoryPaths: []string{configPath("crd", "bases")}, ErrorIfCRDPathMissing: true,
		// The default of 20 s is too short for a busy machine.
		ControlPlaneStartTimeout: 3 * time.Minute,
		WebhookInstallOptions:    envtest.WebhookInstallOptions{Paths: []string{configPath("webhook", "manifests.yaml")}},
	}
	admin, err := environment.Start()
	Expect(err).NotTo(HaveOccurred(), "`make test` fetches kube-apiserver and etcd, and sets KUBEBUILDER_ASSETS")
	DeferCleanup(environment.Stop)
	Expect(v1alpha1.AddToScheme(scheme.Scheme)).To(Succeed())
	k8s, err = client.New(admin, client.Options{Scheme: scheme.Scheme})
	Expect(err).NotTo(HaveOccurred())

	create(ctx, &corev1.Namespace{Name: cluster.OperatorNamespace})
	for _, file := range []string{"role.yaml", "account.yaml"} {
		createFrom(ctx, configPath("rbac", file))
	}
	account, err := environment.AddUser(envtest.User{Name: "system:serviceaccount:" + cluster.OperatorNamespace + ":leaseguard"}, nil)
	Expect(err).NotTo(HaveOccurred())
	operatorConfig = account.Config()

	startOperator()
	DeferCleanup(stopOperator)
})

// createFrom creates every object in a YAML file.
func createFrom(ctx context.Context, path string) {
	GinkgoHelper()
	file, err := os.Open(path)
	Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	for decoder := yaml.NewYAMLOrJSONDecoder(file, 4096); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return
		}
		Expect(err).NotTo(HaveOccurred())
		if object.Object != nil {
			create(ctx, object)
		}
	}
}

// newNamespace makes a namespace. After the spec its guards are checked, shown if the spec failed, and removed.
func newNamespace(ctx context.Context) string {
	GinkgoHelper()
	namespace := &corev1.Namespace{GenerateName: "spec-"}
	create(ctx, namespace)
	DeferCleanup(func(ctx context.Context) {
		guards := &v1alpha1.LeaseGuardList{}
		Expect(k8s.List(ctx, guards, client.InNamespace(namespace.Name))).To(Succeed())
		for i := range guards.Items {
			guard := &guards.Items[i]
			guard.ManagedFields = nil
			if CurrentSpecReport().Failed() {
				text, _ := sigsyaml.Marshal(guard)
				GinkgoWriter.Printf("%s\n", text)
			}
			Expect(client.IgnoreNotFound(k8s.Delete(ctx, guard))).To(Succeed())
			Expect(client.IgnoreNotFound(k8s.Patch(ctx, guard.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))).To(Succeed())
			expectSoundStatus(&guard.Status)
		}
	})
	return namespace.Name
}

// expectSoundStatus checks what holds for every status that the operator writes.
func expectSoundStatus(status *v1alpha1.LeaseGuardStatus) {
	if status.ObservedGeneration == -1 {
		return
	}
	Expect(status.Conditions).To(And(HaveLen(4), HaveEach(And(
		HaveField("Message", Not(BeEmpty())), HaveField("ObservedGeneration", status.ObservedGeneration)))))
	for _, finding := range status.Findings {
		Expect(finding.Remedy.Summary).NotTo(BeEmpty(), "finding %s has a remedy", finding.Reason)
	}
}

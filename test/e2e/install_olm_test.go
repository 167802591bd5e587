//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"net/http"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/hack/packaging"
	"leaseguard.io/leaseguard/test/cluster"
)

func useClusterWithOLM(ctx context.Context) {
	dir := os.Getenv("E2E_OLM_CLUSTER")
	if dir == "" {
		Skip("set E2E_OLM_CLUSTER to a cluster of `make e2e-cluster` that has OLM and no LeaseGuard")
	}
	useCluster(ctx, must(cluster.Attach(dir)))
}

// subscribe puts the bundle and the catalog on the node, and applies the shipped Subscription.
func subscribe(ctx context.Context, b build) {
	GinkgoHelper()
	const namespace = "--namespace=" + cluster.OperatorNamespace
	bundle := must(testCluster.LoadImage(ctx, b.files.Bundle(), "leaseguard.test/bundle"))
	catalog := must(testCluster.LoadImage(ctx, b.files.Catalog(b.Release, bundle), "leaseguard.test/catalog"))
	paste(ctx, "kubectl apply -f -", string(bytes.ReplaceAll(b.files[packaging.SubscriptionFile], []byte(b.CatalogImage()), []byte(catalog))))
	kubectl(ctx, "patch", namespace, "subscription.operators.coreos.com/leaseguard", "--type=merge",
		`--patch={"spec": {"config": {"env": [{"name": "API_SETTLE_TIME", "value": "1s"}]}}}`)
	// On an upgrade OLM's certificate goes with the old version, and the new one rolls out a second time.
	Eventually(ctx, func(g Gomega) {
		name := "leaseguard.v" + b.Version.String()
		secret := &corev1.Secret{}
		g.Expect(k8s.Get(ctx, client.ObjectKey{Namespace: cluster.OperatorNamespace, Name: "leaseguard-service-cert"}, secret)).To(Succeed())
		g.Expect(secret.OwnerReferences).To(ConsistOf(HaveField("Name", name)))
		g.Expect(testCluster.OperatorPods(ctx)).To(HaveEach(HaveField("Annotations", HaveKeyWithValue("olmcahash", secret.Annotations["olmcahash"]))))
		g.Expect(testCluster.Kubectl(ctx, "get", namespace, "clusterserviceversion/"+name, "--output=jsonpath={.status.phase}")).To(Equal("Succeeded"))
	}).WithTimeout(installTime).Should(Succeed())
}

var _ = Describe("A Subscription to the OLM catalog", Ordered, Label("install", "olm"), func() {
	in := itInstallsAndUpgrades(useClusterWithOLM, subscribe)

	It("takes settings from the Subscription, has no right on Secrets, and serves metrics with OLM's certificate", func(ctx context.Context) {
		Expect(operatorPods(ctx)).To(HaveEach(HaveField("Spec.Containers", ConsistOf(HaveField("Env", ContainElement(HaveField("Name", "API_SETTLE_TIME")))))))
		Expect(operatorMay(ctx, cluster.OperatorNamespace, "list", "secrets", "--namespace", cluster.OperatorNamespace)).To(Equal("no"))
		endpoint := followServiceMonitor(ctx, "monitoring-olm")
		Expect(endpoint.get(ctx, endpoint.token)).To(HaveHTTPStatus(http.StatusOK))
	})

	It("uninstalls before its guards, and leaves a way out", func(ctx context.Context) {
		paste(ctx, documented("clusterserviceversions"), "")
		in.expectWayOut(ctx)
		paste(ctx, documented("delete crd"), "")
		kubectl(ctx, "delete", "--filename", in.newer.path(packaging.SubscriptionFile), "--ignore-not-found")
		paste(ctx, documented("priorityclasses"), "")
		Eventually(ctx, leftovers).ShouldNot(ContainSubstring("leaseguard"))
	})
})

//go:build e2e

// Package e2e tests the operator against real pods. All specs share one cluster, so a spec that
// freezes the API server, stops the kubelet or disables garbage collection must be Serial. So must one that
// boots a cluster of its own, which takes the cores from leaders whose losses other specs count.
// The specs that need several nodes start a cluster of their own.
package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
)

var (
	testCluster *cluster.Cluster
	k8s         client.Client
)

func TestE2E(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(250 * time.Millisecond)
	// Otherwise an Eventually that is given the spec's context waits until the suite times out.
	EnforceDefaultTimeoutsWhenUsingContexts()
	log.SetLogger(GinkgoLogr)
	RunSpecs(t, "LeaseGuard on a real cluster")
}

var _ = SynchronizedBeforeSuite(func(ctx context.Context) []byte {
	if GinkgoLabelFilter() == nodesLabel {
		return nil // No spec would use the shared cluster.
	}
	if dir := os.Getenv("E2E_CLUSTER"); dir != "" {
		return []byte(dir)
	}
	var err error
	testCluster, err = cluster.Start(ctx, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	// Ginkgo runs this once every parallel process has finished.
	DeferCleanup(testCluster.Stop)
	if err := fixture.Install(ctx, testCluster); err != nil {
		dump(ctx, cluster.OperatorNamespace, time.Unix(0, 0))
		Fail(err.Error())
	}
	return []byte(testCluster.Dir())
}, func(dir []byte) {
	if len(dir) == 0 {
		return
	}
	var err error
	testCluster, err = cluster.Attach(string(dir))
	Expect(err).NotTo(HaveOccurred())
	k8s, err = testCluster.Client()
	Expect(err).NotTo(HaveOccurred())
})

// A CI log is often cut to its last lines, where Ginkgo's own summary says only which spec failed.
var _ = ReportAfterSuite("the failures", func(report Report) {
	const maxLength = 600
	for _, spec := range report.SpecReports.WithState(types.SpecStateFailureStates) {
		message := strings.Join(strings.Fields(spec.Failure.Message), " ")
		if len(message) > 2*maxLength {
			message = message[:maxLength] + " ... " + message[len(message)-maxLength:]
		}
		fmt.Printf("%s: %s\n", spec.Failure.Location, message)
	}
})

// newNamespace makes a namespace that is deleted after the spec, and dumped first if the spec failed.
// Call it before causing a fault: cleanups run in reverse, so the fault is then undone before the dump.
func newNamespace(ctx context.Context) string {
	GinkgoHelper()
	namespace := &corev1.Namespace{GenerateName: "e2e-"}
	Expect(k8s.Create(ctx, namespace)).To(Succeed())
	DeferCleanup(func(ctx context.Context) error { return k8s.Delete(ctx, namespace) }, NodeTimeout(time.Minute))
	started := time.Now()
	DeferCleanup(func(ctx context.Context) {
		if CurrentSpecReport().Failed() {
			dump(ctx, namespace.Name, started)
		}
	})
	return namespace.Name
}

// dump prints what is needed to understand a failure in the namespace.
func dump(ctx context.Context, namespace string, since time.Time) {
	logs := []string{"logs", "--prefix", "--timestamps", "--all-containers", "--ignore-errors"}
	for _, args := range [][]string{
		{"get", "--namespace", namespace, "leaseguards", "--output=yaml"},
		{"get", "--namespace", namespace, "pods,leases,configmaps", "--output=wide"},
		{"events", "--namespace", namespace},
		append(logs, "--namespace", namespace, "--selector=app.kubernetes.io/name", "--tail=20"),
		{"get", "--namespace", cluster.OperatorNamespace, "pods"},
		append(logs, "--namespace", cluster.OperatorNamespace, "--selector", cluster.OperatorSelector,
			"--tail=300", "--since-time", since.Format(time.RFC3339)),
	} {
		// A fault that is still in force would make kubectl hang.
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		out, err := testCluster.Kubectl(ctx, args...)
		cancel()
		GinkgoWriter.Printf("\n$ kubectl %s\n%s", strings.Join(args, " "), out)
		if err != nil {
			GinkgoWriter.Println(err)
		}
	}
}

//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/operator"
	"leaseguard.io/leaseguard/internal/operator/podwebhook"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

func operatorPods(ctx context.Context) []corev1.Pod {
	GinkgoHelper()
	pods, err := testCluster.OperatorPods(ctx)
	Expect(err).NotTo(HaveOccurred())
	Expect(pods).To(HaveLen(2))
	return pods
}

func operatorLogs(ctx context.Context) (logs []string) {
	GinkgoHelper()
	for _, pod := range operatorPods(ctx) {
		log, err := testCluster.PodLog(ctx, &pod)
		Expect(err).NotTo(HaveOccurred())
		logs = append(logs, log)
	}
	return logs
}

func expectWebhookOnEveryReplica(ctx context.Context) {
	GinkgoHelper()
	body, err := fixture.StretchReview()
	Expect(err).NotTo(HaveOccurred())
	for _, replica := range operatorPods(ctx) {
		answer, err := kubernetes.NewForConfigOrDie(testCluster.Config).CoreV1().RESTClient().Post().
			Namespace(replica.Namespace).Resource("pods").Name("https:"+replica.Name+":9443").SubResource("proxy").Suffix(podwebhook.Path).
			SetHeader("Content-Type", "application/json").Body(body).DoRaw(ctx)
		Expect(err).NotTo(HaveOccurred())
		var review admissionv1.AdmissionReview
		Expect(json.Unmarshal(answer, &review)).To(Succeed())
		Expect(string(review.Response.Patch)).To(ContainSubstring("lease-duration=137s"))
	}
}

var _ = Describe("The operator", Serial, Label("operator"), func() {
	It("neither asks, writes nor logs anything while a healthy guard's Lease renews", func(ctx context.Context) {
		Eventually(ctx, kubectl).WithArguments("get", "leaseguards", "--all-namespaces", "--output=name").Should(BeEmpty())
		w := fixture.Elector{Election: quick}.Workload(newNamespace(ctx), "healthy")
		guard, started := w.Guard(), time.Now()
		guardLeading(ctx, w, guard, w.Deployment(2))
		requestsSince := func(since time.Time) []cluster.Request {
			requests, err := testCluster.OperatorRequests(ctx, since)
			Expect(err).NotTo(HaveOccurred())
			return slices.DeleteFunc(requests, func(r cluster.Request) bool {
				return r.Verb == "watch" || r.Resource == "leases" && r.Namespace == cluster.OperatorNamespace && r.Name == operator.LeaseName
			})
		}
		Eventually(requestsSince).WithArguments(started).Should(ContainElement(Satisfy(cluster.Request.IsWrite)), "the audit log shows writes")
		kubectl(ctx, "rollout", "status", "--namespace", w.Namespace, "deployment/healthy")
		awaitRenewals(ctx, w)

		since, logs := time.Now(), operatorLogs(ctx)
		By("watching for three lease durations")
		Eventually(ctx, lockOf(w)).Should(HaveField("Record.Renewed", BeTemporally(">", since.Add(3*quick.LeaseDuration))))
		Expect(requestsSince(since)).To(BeEmpty())
		Expect(operatorLogs(ctx)).To(Equal(logs))
	})

	It("sits through a 100 s API outage, as do bridged controllers, counts the loss that it caused, and serves the webhook from every replica", Label("bridge"), func(ctx context.Context) {
		w := fixture.ControllerManager{}.Workload(newNamespace(ctx), "target")
		guard := w.Guard()
		guardLeading(ctx, w, guard, w.Deployment(1))
		bridged := startBridgedFleet(ctx)
		awaitRenewals(ctx, w)
		before := operatorPods(ctx)

		const outage = 100 * time.Second
		began := time.Now()
		stallAPIServer(ctx, outage)

		bridged.expectSatThrough(ctx, began, outage)
		Eventually(ctx, latest(guard)).Should(And(match.Led(), match.Losses(v1alpha1.ReasonAPITimeout), findings(v1alpha1.ReasonControlPlaneStall)))
		expectOneScreen(ctx, guard)
		for i, after := range operatorPods(ctx) {
			Expect(after.Status.ContainerStatuses[0].ContainerID).To(Equal(before[i].Status.ContainerStatuses[0].ContainerID))
		}
		expectWebhookOnEveryReplica(ctx)
	})
})

package integration

import (
	"context"
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/operator"
	"leaseguard.io/leaseguard/internal/rules/timeline"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/match"
	"leaseguard.io/leaseguard/test/plugin"
)

var _ = Describe("kubectl leaseguard history", Label("plugin"), func() {
	var (
		namespace string
		history   plugin.Plugin
	)
	BeforeEach(func(ctx context.Context) {
		namespace = newNamespace(ctx)
		history = (&relay{}).start().With("history", "--namespace", namespace)
	})
	entries := func(ctx context.Context) []timeline.Entry {
		var shown timeline.Timeline
		Expect(json.Unmarshal([]byte(history.Run(ctx, "--output=json").Stdout), &shown)).To(Succeed())
		Expect(shown.Controllers).To(HaveLen(1))
		return shown.Controllers[0].Entries
	}

	It("shows a gap that a leader survived, and the time in which LeaseGuard did not run", func(ctx context.Context) {
		own := &coordinationv1.Lease{Namespace: cluster.OperatorNamespace, Name: operator.LeaseName}
		DeferCleanup(func(ctx context.Context) error { return client.IgnoreNotFound(k8s.Delete(ctx, own)) })
		restartOperator("--leader-elect")
		w := brisk.Workload(namespace, "app")
		guard, pod := w.Guard(), runPod(ctx, w, "", newNode(ctx))
		lease := leaseFor(ctx, w, processIn(pod), 600, time.Now())
		Expect(w.Create(ctx, k8s, w.Deployment(1), guard)).To(Succeed())
		// The holder's clock says how long each gap is, so the spec need not wait for the routine ones.
		renewAfter := func(gap time.Duration) {
			change(ctx, lease, func() { lease.Spec.RenewTime = new(metav1.NewMicroTime(lease.Spec.RenewTime.Add(gap))) })
		}
		Eventually(ctx, latest(guard)).Should(match.Ready())
		for range 5 {
			renewAfter(time.Second)
		}
		Eventually(ctx, latest(guard)).Should(match.Led())

		const gap = 6 * time.Second
		Consistently(ctx, latest(guard)).WithTimeout(gap).Should(match.Ready())
		renewAfter(gap)
		Eventually(ctx, func(ctx context.Context) []timeline.Entry { renewAfter(time.Second); return entries(ctx) }).Should(ContainElements(
			HaveField("Type", timeline.NotRecorded), HaveField("Type", v1alpha1.EpisodeSurvived)))
		Expect(latest(guard)(ctx)).To(HaveField("Status.History.ClosestCall", Not(BeNil())))

		By("stopping LeaseGuard")
		stopping := time.Now()
		stopOperator()
		since := HaveField("From.Time", BeTemporally(">", stopping.Add(-time.Minute)))
		Eventually(ctx, entries).Should(ContainElement(And(HaveField("Type", timeline.Stale), since)))
		startOperator("--leader-elect")
		Eventually(ctx, entries).Should(And(
			ContainElement(And(HaveField("Type", v1alpha1.EpisodeNotObserved), since, HaveField("To.Time", BeTemporally(">", stopping)))),
			Not(ContainElement(HaveField("Type", timeline.Stale)))))
	})

	It("says what is wrong with its command line", func(ctx context.Context) {
		Expect(history.Run(ctx)).To(And(HaveField("Code", 0), HaveField("Stderr", HavePrefix("No guards found"))))
		Expect(history.Run(ctx, "-oyaml").Stdout).To(ContainSubstring("controllers: []"))
		Expect(history.Run(ctx, "nobody")).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring(`no guard is named "nobody"`))))
		Expect(history.Run(ctx, "--since=-1h")).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("--since must be"))))
	})
})

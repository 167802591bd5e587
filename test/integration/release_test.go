package integration

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

var beReleased = HaveField("Spec.HolderIdentity", HaveValue(BeEmpty()))

var _ = Describe("A Lease whose holder's hostname is reused", func() {
	DescribeTable("is released when its pod exits", func(ctx context.Context, predecessorEnded bool) {
		w, node := fixture.Elector{}.Workload(newNamespace(ctx), "app"), newNode(ctx)
		guard := w.Guard()
		Expect(w.Create(ctx, k8s, w.Deployment(1), guard)).To(Succeed())
		predecessor := runPod(ctx, w, "app-0", node)
		Eventually(ctx, latest(guard)).Should(match.Ready())
		if predecessorEnded {
			reportExit(ctx, predecessor, corev1.PodSucceeded)
		}
		forceDelete(ctx, predecessor)
		pod := runPod(ctx, w, "app-0", node)
		lease := leaseFor(ctx, w, "app-0_"+string(uuid.NewUUID()), 137, time.Now().Add(-5*time.Second))
		stop := keepRenewing(lease, 0)
		Eventually(ctx, latest(guard)).Should(match.Led())
		Eventually(ctx, latest(lease)).Should(HaveField("Spec.RenewTime.Time", BeTemporally(">", time.Now().Add(time.Second))))
		stop()

		reportExit(ctx, pod, corev1.PodRunning)
		if predecessorEnded {
			Eventually(ctx, latest(lease)).Should(beReleased)
		} else {
			Consistently(ctx, latest(lease)).ShouldNot(beReleased)
		}
	},
		Entry("if the earlier pod of that name had ended", true),
		Entry("unless the earlier pod of that name was removed while it ran, and may be the holder", false),
	)
})

var _ = Describe("With a slow API server", func() {
	var forLife fixture.Workload
	var node *corev1.Node
	BeforeEach(func(ctx context.Context) {
		forLife, node = fixture.LeaderForLife{}.Workload(newNamespace(ctx), "for-life"), newNode(ctx)
		Expect(forLife.Create(ctx, k8s, forLife.Deployment(1))).To(Succeed())
	})

	It("a Lease is still released and an orphan deleted", func(ctx context.Context) {
		w := fixture.Elector{}.Workload(forLife.Namespace, "app")
		Expect(w.Create(ctx, k8s, w.Deployment(1))).To(Succeed())
		leader, holder := runPod(ctx, w, "leader", node), runPod(ctx, forLife, "holder", node)
		lease, held := leaseFor(ctx, w, leader.Name, 137, time.Now().Add(-5*time.Second)), lockFor(ctx, forLife, holder)
		create(ctx, w.Guard(), forLife.Guard())
		Eventually(ctx, latest(w.Guard())).Should(match.Led())
		Eventually(ctx, latest(forLife.Guard())).Should(match.Led())
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			time.Sleep(450 * time.Millisecond)
			return next.RoundTrip(request)
		})
		reportExit(ctx, leader, corev1.PodRunning)
		reportExit(ctx, holder, corev1.PodFailed)
		Eventually(ctx, latest(lease)).Should(beReleased)
		Eventually(ctx, exists(held)).Should(BeFalse())
	})

	It("an orphan is not deleted on old news of its holder", func(ctx context.Context) {
		holder := runPod(ctx, forLife, "holder", node)
		held := lockFor(ctx, forLife, holder)
		create(ctx, forLife.Guard())
		Eventually(ctx, latest(forLife.Guard())).Should(match.Led())
		var answeredLate atomic.Bool
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if !strings.HasSuffix(request.URL.Path, "/pods/holder") {
				return next.RoundTrip(request)
			}
			defer answeredLate.Store(true)
			defer time.Sleep(2100 * time.Millisecond)
			return next.RoundTrip(request)
		})
		reportExit(ctx, holder, corev1.PodFailed)
		Eventually(answeredLate.Load).Should(BeTrue())
		Consistently(ctx, exists(held)).Should(BeTrue())
	})
})

var _ = Describe("A Lease whose holder bears its pod's random name", func() {
	It("is released only after a live read of that pod, and with no list", func(ctx context.Context) {
		w := fixture.Elector{}.Workload(newNamespace(ctx), "app")
		pod := w.Pod("")
		pod.GenerateName, pod.Spec.NodeName = "app-", newNode(ctx).Name
		create(ctx, pod)
		reportRunning(ctx, pod, time.Now().Add(-time.Minute))
		lease := leaseFor(ctx, w, pod.Name+"_"+string(uuid.NewUUID()), 137, time.Now().Add(-5*time.Second))
		create(ctx, w.Deployment(1), w.Guard())
		Eventually(ctx, latest(w.Guard())).Should(match.Led())

		var readable, asked, listed atomic.Bool
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			switch path := request.URL.Path; {
			case strings.HasSuffix(path, w.Namespace+"/pods") && !request.URL.Query().Has("watch"):
				listed.Store(true)
			case strings.HasSuffix(path, "/pods/"+pod.Name) && !readable.Load():
				asked.Store(true)
				return nil, errors.New("no answer")
			}
			return next.RoundTrip(request)
		})
		reportExit(ctx, pod, corev1.PodRunning)
		Eventually(asked.Load).Should(BeTrue())
		Consistently(ctx, latest(lease)).ShouldNot(beReleased)
		readable.Store(true)
		Eventually(ctx, latest(lease)).Should(beReleased)
		Expect(listed.Load()).To(BeFalse())
	})
})

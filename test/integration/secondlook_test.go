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

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/kube"
	"leaseguard.io/leaseguard/test/match"
)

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
		leader, holder := runPod(ctx, w, "", node), runPod(ctx, forLife, "holder", node)
		lease, held := leaseFor(ctx, w, processIn(leader), 137, time.Now().Add(-5*time.Second)), lockFor(ctx, forLife, holder)
		create(ctx, w.Guard(), forLife.Guard())
		Eventually(ctx, latest(w.Guard())).Should(haveSeenHolder)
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
		var answeredLate, prompt atomic.Bool
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if !strings.HasSuffix(request.URL.Path, "/pods/holder") || prompt.Load() {
				return next.RoundTrip(request)
			}
			defer answeredLate.Store(true)
			defer time.Sleep(2100 * time.Millisecond)
			return next.RoundTrip(request)
		})
		reportExit(ctx, holder, corev1.PodFailed)
		Eventually(answeredLate.Load).Should(BeTrue())
		Consistently(ctx, exists(held)).Should(BeTrue())
		prompt.Store(true)
		Eventually(ctx, exists(held)).Should(BeFalse())
	})
})

var _ = Describe("A Lease whose holder bears its pod's random name", func() {
	It("is released only after a live read of that pod, and with no list", func(ctx context.Context) {
		w := fixture.Elector{}.Workload(newNamespace(ctx), "app")
		pod := runPod(ctx, w, "", newNode(ctx))
		lease := leaseFor(ctx, w, processIn(pod), 137, time.Now().Add(-5*time.Second))
		create(ctx, w.Deployment(1), w.Guard())
		Eventually(ctx, latest(w.Guard())).Should(haveSeenHolder)

		var readable, asked, listed atomic.Bool
		holderPath := "/pods/" + pod.Name
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			switch path := request.URL.Path; {
			case strings.HasSuffix(path, w.Namespace+"/pods") && !request.URL.Query().Has("watch"):
				listed.Store(true)
			case strings.HasSuffix(path, holderPath) && !readable.Load():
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

var _ = Describe("A pod that the watch has yet to show", func() {
	var node *corev1.Node
	BeforeEach(func(ctx context.Context) { node = newNode(ctx) })

	// hideAllBut keeps the operator's watches of the namespace's pods from showing any other. Its live reads show them all.
	hideAllBut := func(pod *corev1.Pod) {
		pod = pod.DeepCopy()
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if query := request.URL.Query(); strings.HasSuffix(request.URL.Path, pod.Namespace+"/pods") && query.Has("resourceVersion") && query.Has("labelSelector") {
				query.Set("fieldSelector", "metadata.name="+pod.Name)
				request = request.Clone(request.Context())
				request.URL.RawQuery = query.Encode()
			}
			return next.RoundTrip(request)
		})
	}

	It("keeps a Lease from being released whose identity it could have", func(ctx context.Context) {
		w := brisk.Workload(newNamespace(ctx), "app")
		leader, namesake := runPod(ctx, w, "app-0", node), w.Pod("other")
		namesake.Spec.Hostname, namesake.Spec.NodeName = leader.Name, node.Name
		lease := leaseFor(ctx, w, leader.Name, 137, time.Now().Add(-5*time.Second))
		hideAllBut(leader)
		create(ctx, namesake, w.Deployment(1), w.Guard())
		Eventually(ctx, latest(w.Guard())).Should(haveSeenHolder)
		reportExit(ctx, leader, corev1.PodRunning)
		Consistently(ctx, latest(lease)).WithTimeout(pastSilence).ShouldNot(beReleased)
		forceDelete(ctx, namesake)
		Eventually(ctx, latest(lease)).Should(beReleased)
	})

	It("keeps a lock with no owner that it is old enough to have made", func(ctx context.Context) {
		w := fixture.LeaderForLife{}.Workload(newNamespace(ctx), "app")
		older := runPod(ctx, w, "older", node)
		held := &corev1.ConfigMap{Namespace: w.Lock.Namespace, Name: w.Lock.Name}
		create(ctx, held)
		kube.AwaitLaterSecond(held)
		hideAllBut(runPod(ctx, w, "younger", node))
		create(ctx, w.Deployment(1), w.Guard())
		Eventually(ctx, latest(w.Guard())).Should(match.Finding(v1alpha1.ReasonOrphanedLock))
		Consistently(ctx, exists(held)).Should(BeTrue())
		forceDelete(ctx, older)
		Eventually(ctx, exists(held)).Should(BeFalse())
	})
})

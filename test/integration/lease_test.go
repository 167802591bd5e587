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
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// shortLease, in seconds, spans thirty of keepRenewing's renewals.
const shortLease = 9

// muffled is a watch whose events stop arriving, with no error, once muted is set.
type muffled struct {
	io.ReadCloser
	muted *atomic.Bool
	done  <-chan struct{}
}

func (m muffled) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	if m.muted.Load() {
		<-m.done
	}
	return n, err
}

var _ = Describe("An expiring lock", func() {
	var (
		w     fixture.Workload
		guard *v1alpha1.LeaseGuard
		pod   *corev1.Pod
	)
	BeforeEach(func(ctx context.Context) {
		w = brisk.Workload(newNamespace(ctx), "app")
		Expect(w.Create(ctx, k8s, w.Deployment(1))).To(Succeed())
		guard, pod = w.Guard(), runPod(ctx, w, "leader", newNode(ctx))
	})

	DescribeTable("is led while it changes and expires when it stops, whatever the holder's clock says", func(ctx context.Context, skew time.Duration) {
		reportRunning(ctx, pod, time.Now().Add(skew-time.Minute))
		stop := keepRenewing(leaseFor(ctx, w, pod.Name, shortLease, time.Now().Add(skew)), skew)
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(match.Led())
		Consistently(ctx, latest(guard)).WithTimeout((shortLease + 1) * time.Second).Should(match.Led())
		stop()
		Eventually(ctx, latest(guard)).Should(And(match.NotLed(v1alpha1.ElectionElecting), match.Ready()))
	},
		Entry("an hour behind", -time.Hour),
		Entry("an hour ahead", time.Hour),
	)

	It("is neither vacant nor released while a holder whose clock is behind its kubelet's renews", func(ctx context.Context) {
		reportRunning(ctx, pod, time.Now().Add(-2*time.Hour))
		reportExit(ctx, pod, corev1.PodRunning)
		stop := keepRenewing(leaseFor(ctx, w, pod.Name, shortLease, time.Now().Add(-time.Hour)), -time.Hour)
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(match.Led())
		Consistently(ctx, latest(guard)).Should(And(match.Led(), match.DidNothing()))
		stop()
		Eventually(ctx, latest(guard)).Should(match.NotLed(v1alpha1.ElectionNoCandidates))
		Expect(latest(guard)(ctx)).To(match.DidNothing())
	})

	It("is not made stale by LeaseGuard's own stalled watch", func(ctx context.Context) {
		var muted atomic.Bool
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			if err == nil && strings.HasSuffix(request.URL.Path, "/leases") && request.URL.Query().Has("watch") {
				response.Body = muffled{response.Body, &muted, request.Context().Done()}
			}
			return response, err
		})
		stop := keepRenewing(leaseFor(ctx, w, pod.Name, shortLease, time.Now()), 0)
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(match.Led())
		muted.Store(true)
		Consistently(ctx, latest(guard)).WithTimeout((shortLease + 2) * time.Second).Should(match.Led())
		stop()
		Eventually(ctx, latest(guard)).Should(match.NotLed(v1alpha1.ElectionElecting))
	})

	It("is read from a ConfigMap's annotation too, and every lock of a guard must be led", func(ctx context.Context) {
		guard.Spec.Locks = append(guard.Spec.Locks, v1alpha1.LockReference{Kind: v1alpha1.KindConfigMap, Name: "old"})
		keepRenewing(leaseFor(ctx, w, pod.Name, 15, time.Now()), 0)
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(match.NotLed(v1alpha1.ReasonForbidden, "ConfigMap/"+w.Namespace+"/old"))

		now := time.Now().UTC().Format(time.RFC3339)
		create(ctx, &corev1.ConfigMap{Namespace: w.Namespace, Name: "old", Annotations: map[string]string{
			resourcelock.LeaderElectionRecordAnnotationKey: fmt.Sprintf(
				`{"holderIdentity":"leader","leaseDurationSeconds":30,"acquireTime":%q,"renewTime":%q,"leaderTransitions":4}`, now, now),
		}})
		Eventually(ctx, latest(guard)).Should(And(match.Led(), HaveField("Status.Locks", HaveExactElements(
			HaveField("LeaseDurationSeconds", BeEquivalentTo(15)),
			And(HaveField("Holder", "leader"), HaveField("Transitions", BeEquivalentTo(4)))))))
	})

	It("keeps a hostile holder's name short and free of escapes", func(ctx context.Context) {
		leaseFor(ctx, w, "\x1b[2Jevil\n"+strings.Repeat("x", 100_000), 15, time.Now())
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(HaveField("Status.Locks", ConsistOf(HaveField("Holder", MatchRegexp(`^evil.{1,300}$`)))))
	})

	It("causes no write when the operator restarts", func(ctx context.Context) {
		keepRenewing(leaseFor(ctx, w, pod.Name, 15, time.Now()), 0)
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(match.Led())
		before, err := latest(guard)(ctx)
		Expect(err).NotTo(HaveOccurred())
		restartOperator()
		Eventually(scrape).Should(ContainSubstring(`leaseguard_lock_holder{guard="app",guard_namespace=%q`, w.Namespace))
		Consistently(ctx, latest(guard)).Should(HaveField("ResourceVersion", before.ResourceVersion))
	})

	It("in another namespace is released only if the target itself may write it", func(ctx context.Context) {
		w.Lock.Namespace = newNamespace(ctx)
		guard = w.Guard()
		lease := leaseFor(ctx, w, pod.Name, 137, time.Now().Add(-5*time.Second))
		reportExit(ctx, pod, corev1.PodRunning)
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(match.NotLed(v1alpha1.ReasonForbidden))
		Consistently(ctx, latest(lease)).WithTimeout(pastSilence).ShouldNot(beReleased)

		create(ctx, w.Role(), w.RoleBinding())
		Eventually(ctx, latest(lease)).Should(And(
			HaveField("Spec.HolderIdentity", HaveValue(BeEmpty())), HaveField("Spec.LeaseDurationSeconds", HaveValue(BeEquivalentTo(1)))))
	})

	It("is not released on the exit of one of two sidecars that could each hold it, until the guard names the container", func(ctx context.Context) {
		w = fixture.Elector{}.Workload(w.Namespace, "drivers")
		w.Container.Image, w.Container.Args = "example.com/sig-storage/csi-resizer:v1.13.0", []string{"--leader-election"}
		w.Lock.Name = "external-resizer-a"
		deployment, sidecars := w.Deployment(1), w.Pod("sidecars")
		for _, spec := range []*corev1.PodSpec{&deployment.Spec.Template.Spec, &sidecars.Spec} {
			spec.Containers = append(spec.Containers, corev1.Container{Name: "second", Image: w.Container.Image, Args: w.Container.Args})
		}
		Expect(w.Create(ctx, k8s, deployment, sidecars)).To(Succeed())
		reportRunning(ctx, sidecars, time.Now().Add(-time.Minute))
		lease := leaseFor(ctx, w, sidecars.Name, 137, time.Now().Add(-5*time.Second))
		reportExit(ctx, sidecars, corev1.PodRunning)
		guard = w.Guard()
		guard.Spec.Locks = nil
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(HaveField("Status.Locks", ConsistOf(HaveField("Name", lease.Name))))
		Consistently(ctx, latest(guard)).WithTimeout(pastSilence).Should(match.DidNothing())

		change(ctx, guard, func() {
			guard.Spec.Locks = []v1alpha1.LockReference{{Kind: v1alpha1.KindLease, Name: lease.Name, Container: fixture.ContainerName}}
		})
		Eventually(ctx, latest(guard)).Should(match.Did(v1alpha1.ActionLeaseReleased))
	})

	It("is not released when it is renewed between the decision and the write", func(ctx context.Context) {
		lease := leaseFor(ctx, w, pod.Name, 137, time.Now().Add(-5*time.Second))
		var answer atomic.Int32
		renewed := lease.DeepCopy()
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			defer GinkgoRecover()
			if request.Method != http.MethodPatch || !strings.Contains(request.URL.Path, "/leases/") {
				return next.RoundTrip(request)
			}
			change(ctx, renewed, func() { renewed.Spec.RenewTime = new(metav1.NewMicroTime(time.Now().Add(2 * time.Second))) })
			response, err := next.RoundTrip(request)
			Expect(err).NotTo(HaveOccurred())
			answer.Store(int32(response.StatusCode))
			return response, nil
		})
		reportExit(ctx, pod, corev1.PodRunning)
		create(ctx, guard)
		Eventually(answer.Load).Should(BeEquivalentTo(http.StatusConflict))
		Consistently(ctx, latest(lease)).Should(HaveField("Spec.HolderIdentity", HaveValue(Equal(pod.Name))))
	})
})

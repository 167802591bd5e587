package integration

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

var beReleased = HaveField("Spec.HolderIdentity", HaveValue(BeEmpty()))

// brisk has a retry period in its flags, so that five seconds of silence are enough even before it has been seen to renew.
var brisk = fixture.Elector{RetryPeriod: time.Second}

// pastSilence outlasts the silence that a doubtful release waits for.
const pastSilence = 7 * time.Second

func processIn(pod *corev1.Pod) string { return pod.Name + "_" + string(uuid.NewUUID()) }

var _ = Describe("A Lease", func() {
	var (
		w     fixture.Workload
		guard *v1alpha1.LeaseGuard
		node  *corev1.Node
		lease *coordinationv1.Lease
		// lateLog leaves the next read of a log empty.
		lateLog atomic.Bool
	)
	BeforeEach(func(ctx context.Context) {
		w, node = brisk.Workload(newNamespace(ctx), "app"), newNode(ctx)
		guard = w.Guard()
		Expect(w.Create(ctx, k8s, w.Deployment(1), guard)).To(Succeed())
		Eventually(ctx, latest(guard)).Should(match.Ready())
	})
	lastSeen := func(matcher OmegaMatcher) OmegaMatcher {
		return HaveField("Status.Locks", ConsistOf(HaveField("LastSeen", And(Not(BeNil()), matcher))))
	}
	// lead has a process with the pod's hostname renew, until stop. The pod's log says that it acquired the Lease.
	lead := func(ctx context.Context, pod *corev1.Pod) (stop func()) {
		GinkgoHelper()
		path, acquired := "/pods/"+pod.Name+"/log", "successfully acquired lease "+w.Lock.String()
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if !strings.HasSuffix(request.URL.Path, path) {
				return next.RoundTrip(request)
			}
			answer := httptest.NewRecorder()
			if !lateLog.Swap(false) {
				fmt.Fprintln(answer, time.Now().UTC().Format(time.RFC3339Nano), acquired)
			}
			return answer.Result(), nil
		})
		lease = leaseFor(ctx, w, processIn(pod), 137, time.Now().Add(-5*time.Second))
		stop = keepRenewing(lease, 0)
		Eventually(ctx, latest(guard)).Should(match.Led())
		Eventually(ctx, latest(lease)).Should(HaveField("Spec.RenewTime.Time", BeTemporally(">", time.Now().Add(time.Second))))
		return stop
	}
	expectKept := func(ctx context.Context) {
		GinkgoHelper()
		Consistently(ctx, latest(lease)).WithTimeout(pastSilence).ShouldNot(beReleased)
	}

	DescribeTable("whose holder's hostname is reused is released when its pod exits", func(ctx context.Context, end func(context.Context, *corev1.Pod), released bool) {
		predecessor := runPod(ctx, w, "app-0", node)
		end(ctx, predecessor)
		pod := runPod(ctx, w, "app-0", node)
		stop := lead(ctx, pod)
		if released {
			Eventually(ctx, latest(guard)).Should(lastSeen(HaveField("LoggedAcquisition", true)))
		}
		stop()

		if reportExit(ctx, pod, corev1.PodRunning); released {
			Eventually(ctx, latest(lease)).Should(beReleased)
		} else {
			expectKept(ctx)
		}
	},
		Entry("if the earlier pod of that name had ended", stopAndRemove, true),
		Entry("if its log shows the acquisition only at a second look", func(ctx context.Context, predecessor *corev1.Pod) {
			stopAndRemove(ctx, predecessor)
			lateLog.Store(true)
		}, true),
		Entry("unless the earlier pod of that name was removed while it ran, and may be the holder", forceDelete, false),
	)

	It("is kept for a namesake that renews after the target's standby has exited, also once it is cut off", func(ctx context.Context) {
		standby := runPod(ctx, w, "app-0", node)
		stop := lead(ctx, standby)
		reportExit(ctx, standby, corev1.PodRunning)
		Eventually(ctx, latest(guard)).Should(lastSeen(HaveField("OutlivedExits", BeEquivalentTo(1))))
		stop()
		expectKept(ctx)
	})

	It("is kept for a holder whose node's clock was ahead at the exit before, and released at its own", func(ctx context.Context) {
		pod, ahead := runPod(ctx, w, "", node), metav1.NewTime(time.Now().Add(time.Hour))
		changeStatus(ctx, pod, func() {
			status := &pod.Status.ContainerStatuses[0]
			status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, StartedAt: status.State.Running.StartedAt, FinishedAt: ahead}
			status.RestartCount, status.State.Running.StartedAt = 1, ahead
		})
		stop := lead(ctx, pod)
		Eventually(ctx, latest(guard)).Should(And(match.Led(), lastSeen(HaveField("OutlivedExits", BeEquivalentTo(1)))))

		By("cutting it off, and giving the operator a fresh start")
		stop()
		stopOperator()
		startOperator()
		expectKept(ctx)

		reportExit(ctx, pod, corev1.PodRunning)
		Eventually(ctx, latest(lease)).Should(beReleased)
	})

	DescribeTable("of a pod that vanished while it ran is kept until", func(ctx context.Context, prove func(context.Context, *corev1.Node)) {
		pod := runPod(ctx, w, "", node)
		lead(ctx, pod)()
		Eventually(ctx, latest(guard)).Should(lastSeen(HaveField("PodUID", pod.UID)))
		forceDelete(ctx, pod)
		Eventually(ctx, latest(guard)).Should(lastSeen(HaveField("BootID", Not(BeEmpty()))))
		expectKept(ctx)
		prove(ctx, node)
		Eventually(ctx, latest(lease)).Should(beReleased)
	},
		Entry("its node has rebooted", reboot),
		Entry("its node is out of service", func(ctx context.Context, node *corev1.Node) {
			setReady(ctx, node, corev1.ConditionUnknown)
			markOutOfService(ctx, node)
		}),
	)

	It("is kept for a pod that has only left the selector, whatever its node does", func(ctx context.Context) {
		pod := runPod(ctx, w, "", node)
		lead(ctx, pod)()
		Eventually(ctx, latest(guard)).Should(lastSeen(HaveField("PodUID", pod.UID)))
		change(ctx, pod, func() { pod.Labels = nil })
		Eventually(ctx, latest(guard)).ShouldNot(match.Led())
		reboot(ctx, node)
		expectKept(ctx)
	})
})

package integration

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// led is a guarded target whose one pod holds its Lease.
type led struct {
	guard  *v1alpha1.LeaseGuard
	leader *corev1.Pod
	lease  *coordinationv1.Lease
}

func newLed(ctx context.Context, namespace, name string, node *corev1.Node) led {
	GinkgoHelper()
	w := fixture.Elector{}.Workload(namespace, name)
	target := led{guard: w.Guard(), leader: runPod(ctx, w, "", node)}
	target.lease = leaseFor(ctx, w, processIn(target.leader), 137, time.Now().Add(-5*time.Second))
	create(ctx, w.Deployment(1), target.guard)
	Eventually(ctx, latest(target.guard)).Should(haveSeenHolder)
	return target
}

// newCrowd makes led targets in one namespace.
func newCrowd(ctx context.Context, size int) (namespace string, crowd []led) {
	GinkgoHelper()
	namespace, node := newNamespace(ctx), newNode(ctx)
	for i := range size {
		crowd = append(crowd, newLed(ctx, namespace, fmt.Sprint("app-", i), node))
	}
	return namespace, crowd
}

var _ = Describe("One guard's trouble", func() {
	// The calls hang until the spec ends, whatever their own deadlines, so a bystander that waited for one would never be served.
	DescribeTable("delays neither another's repair nor its status, when fifty guards hang", func(ctx context.Context, method, resource string) {
		const troubled = 50
		namespace, crowd := newCrowd(ctx, troubled)
		bystander := newLed(ctx, newNamespace(ctx), "app", newNode(ctx))

		var hung sync.Map
		var count atomic.Int32
		hanging, end := context.WithCancel(ctx)
		defer end()
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if request.Method == method && strings.Contains(request.URL.Path, "/"+namespace+"/"+resource+"/") {
				if _, again := hung.LoadOrStore(request.URL.Path, true); !again {
					count.Add(1)
				}
				<-hanging.Done()
			}
			return next.RoundTrip(request)
		})
		for _, target := range crowd {
			reportExit(ctx, target.leader, corev1.PodRunning)
		}
		Eventually(count.Load).Should(BeEquivalentTo(troubled))

		reportExit(ctx, bystander.leader, corev1.PodRunning)
		Eventually(ctx, latest(bystander.lease)).Should(beReleased)
		Eventually(ctx, latest(bystander.guard)).Should(match.Did(v1alpha1.ActionLeaseReleased))
	},
		Entry("on their releases", http.MethodPatch, "leases"),
		Entry("on their status", http.MethodPut, "leaseguards"),
	)

	It("does not keep another from its log, when a node's kubelet does not answer", func(ctx context.Context) {
		const troubled = 12
		namespace, lost := newNamespace(ctx), newNode(ctx)
		bystander := newLed(ctx, namespace, "bystander", newNode(ctx))
		leader, lease := bystander.leader.Name, namespace+"/"+bystander.lease.Name
		var hung atomic.Int32
		hanging, end := context.WithCancel(ctx)
		defer end()
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			switch path := request.URL.Path; {
			case strings.HasSuffix(path, "/"+leader+"/log"):
				stamp, answer := time.Now().Add(-10*time.Second).UTC().Format(time.RFC3339Nano), httptest.NewRecorder()
				fmt.Fprintln(answer, stamp, "error retrieving resource lock", lease+": etcdserver: request timed out")
				fmt.Fprintln(answer, stamp, "leader election lost")
				return answer.Result(), nil
			case strings.HasSuffix(path, "/log"):
				hung.Add(1)
				<-hanging.Done()
			}
			return next.RoundTrip(request)
		})
		for i := range troubled {
			reportExit(ctx, newLed(ctx, namespace, fmt.Sprint("app-", i), lost).leader, corev1.PodRunning)
		}
		Eventually(hung.Load).Should(BeNumerically(">=", 8))

		reportExit(ctx, bystander.leader, corev1.PodRunning)
		Eventually(ctx, latest(bystander.guard)).Should(
			HaveField("Status.Losses", ContainElement(HaveField("Evidence", ContainElement(ContainSubstring("etcdserver"))))))
	})

	It("does not record an action twice when the reply to a status write is lost", func(ctx context.Context) {
		target := newLed(ctx, newNamespace(ctx), "app", newNode(ctx))
		var released, lost atomic.Bool
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			released.CompareAndSwap(false, request.Method == http.MethodPatch && strings.HasSuffix(request.URL.Path, "/leases/app"))
			if err == nil && released.Load() && strings.HasSuffix(request.URL.Path, "/app/status") && response.StatusCode == http.StatusOK && lost.CompareAndSwap(false, true) {
				return nil, errors.Join(io.ErrUnexpectedEOF, response.Body.Close())
			}
			return response, err
		})
		reportExit(ctx, target.leader, corev1.PodRunning)
		Eventually(ctx, latest(target.guard)).Should(HaveField("Status.Locks", ConsistOf(HaveField("Holder", ""))))
		Expect(lost.Load()).To(BeTrue())
		Expect(latest(target.guard)(ctx)).To(HaveField("Status.Actions", HaveLen(1)))
	})

	It("is not retried every second when its namespace was removed before it", func(ctx context.Context) {
		namespace := &corev1.Namespace{GenerateName: "gone-"}
		create(ctx, namespace)
		guard := fixture.Elector{}.Workload(namespace.Name, "app").Guard()
		stopOperator()
		create(ctx, guard)
		DeferCleanup(k8s.Delete, guard)
		Expect(k8s.Delete(ctx, namespace)).To(Succeed())
		Expect(k8s.Get(ctx, client.ObjectKeyFromObject(namespace), namespace)).To(Succeed())
		namespace.Spec.Finalizers = nil
		Expect(k8s.SubResource("finalize").Update(ctx, namespace)).To(Succeed())
		Eventually(func() error { return k8s.Update(ctx, guard.DeepCopy()) }).Should(MatchError(ContainSubstring(`namespaces "%s" not found`, namespace.Name)))

		var writes atomic.Int32
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if request.Method == http.MethodPut && strings.Contains(request.URL.Path, namespace.Name) {
				writes.Add(1)
			}
			return next.RoundTrip(request)
		})
		startOperator()
		Eventually(writes.Load).Should(BeNumerically(">", 0))
		Consistently(writes.Load).WithTimeout(3500 * time.Millisecond).Should(BeNumerically("<=", 2))
	})
})

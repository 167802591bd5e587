package integration

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// serveLogs answers for every kubelet. Each log is one line, by "pod/container", stamped at the given time.
func serveLogs(at time.Time, lines map[string]string) {
	intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		pod, isLog := strings.CutSuffix(request.URL.Path, "/log")
		if !isLog {
			return next.RoundTrip(request)
		}
		answer := httptest.NewRecorder()
		if line := lines[path.Base(pod)+"/"+request.URL.Query().Get("container")]; line != "" {
			fmt.Fprintln(answer, at.UTC().Format(time.RFC3339Nano), line)
		}
		return answer.Result(), nil
	})
}

var _ = Describe("A Lease's holder", func() {
	var (
		w     fixture.Workload
		guard *v1alpha1.LeaseGuard
		began time.Time
	)
	BeforeEach(func(ctx context.Context) {
		w, began = brisk.Workload(newNamespace(ctx), "app"), time.Now().Add(-5*time.Second)
		guard = w.Guard()
	})
	cannotRelease := match.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReadyGuarding, "cannot release")

	DescribeTable("is tied to no pod", func(ctx context.Context, suffixed bool, line string, age time.Duration) {
		pod, holder := runPod(ctx, w, "", newNode(ctx)), "1700000000000-8081-driver"
		if suffixed {
			holder = pod.Name + "-worker-x7k2p"
		}
		serveLogs(began.Add(-age), map[string]string{pod.Name + "/manager": strings.ReplaceAll(line, "LOCK", w.Lock.String())})
		keepRenewing(leaseFor(ctx, w, holder, 137, began), 0)
		Expect(w.Create(ctx, k8s, w.Deployment(1), guard)).To(Succeed())
		Eventually(ctx, latest(guard)).Should(And(cannotRelease, HaveField("Status.Locks", ConsistOf(HaveField("LastSeen", BeNil())))))
	},
		Entry("by a line from before its term", false, "successfully acquired lease LOCK", 3*time.Second),
		Entry("by a line from long after its term began", false, "successfully acquired lease LOCK", -time.Minute),
		Entry("by a line about another Lease", false, "successfully acquired lease LOCK-2", time.Duration(0)),
		Entry("by the name of a pod whose log shows that it still waits", true, "attempting to acquire leader lease LOCK...", 3*time.Second),
	)

	It("is released beside a proxy that was injected into its pod, with no log", func(ctx context.Context) {
		pod := w.Pod("")
		pod.GenerateName = "app-"
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "mesh-proxy", Image: "example.com/proxy"})
		Expect(w.Create(ctx, k8s, w.Deployment(1), pod)).To(Succeed())
		reportRunning(ctx, pod, began.Add(-time.Minute))
		lease := leaseFor(ctx, w, processIn(pod), 137, began)
		reportExit(ctx, pod, corev1.PodRunning)
		create(ctx, guard)
		Eventually(ctx, latest(lease)).Should(beReleased)
	})

	It("is released once its whole pod has stopped, although no log tells it from its sidecar", func(ctx context.Context) {
		deployment, pod := w.Deployment(1), w.Pod("")
		pod.GenerateName = "app-"
		fixture.AddSidecar(&deployment.Spec.Template.Spec)
		fixture.AddSidecar(&pod.Spec)
		Expect(w.Create(ctx, k8s, deployment, pod, guard)).To(Succeed())
		reportRunning(ctx, pod, began.Add(-time.Minute))
		lease := leaseFor(ctx, w, processIn(pod), 137, began)
		Eventually(ctx, latest(guard)).Should(cannotRelease)

		changeStatus(ctx, pod, func() {
			pod.Status.Phase = corev1.PodSucceeded
			for i := range pod.Status.ContainerStatuses {
				pod.Status.ContainerStatuses[i].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: metav1.Now()}}
			}
		})
		Eventually(ctx, latest(lease)).Should(beReleased)
	})

	It("is shown only once the target may read the Lease, where its flags point at another namespace", func(ctx context.Context) {
		const secret = "another-tenants-pod"
		w.Lock.Namespace = newNamespace(ctx)
		guard.Spec.Locks = nil
		w.Container.Image = "public.ecr.aws/eks/aws-load-balancer-controller:v2.9.0"
		w.Container.Args = []string{"--leader-election-namespace=" + w.Lock.Namespace, "--leader-election-id=" + w.Lock.Name}
		runPod(ctx, w, "", newNode(ctx))
		keepRenewing(leaseFor(ctx, w, secret, 137, began), 0)
		create(ctx, w.ServiceAccount(), w.Deployment(1), guard)
		Eventually(ctx, latest(guard)).Should(Or(match.NotLed(v1alpha1.ReasonForbidden), match.Led()))
		stored, err := latest(guard)(ctx)
		Expect(err).NotTo(HaveOccurred())
		Expect(yaml.Marshal(stored.Status)).NotTo(ContainSubstring(secret))

		create(ctx, w.Role(), w.RoleBinding())
		Eventually(ctx, latest(guard)).Should(HaveField("Status.Locks", ConsistOf(HaveField("Holder", secret))))
	})
})
